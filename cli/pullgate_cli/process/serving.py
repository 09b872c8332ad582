"""Runs the web service, with a supervised worker beside it."""

import asyncio
import contextlib
import socket
import sys
from collections.abc import Iterator

import uvicorn

from pullgate.errors import PullgateError
from pullgate.runtime import Runtime
from pullgate_cli.process.http_protocol import TimeLimitedProtocol, reporting_answers
from pullgate_cli.process.supervisor import run_child, supervised
from pullgate_service.app import create_app


class _Server(uvicorn.Server):
    """Runs uvicorn, and leaves the handling of signals to us."""

    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Do nothing. uvicorn would raise the signal again as it ends, before the children are stopped."""
        yield


def listen(host: str, port: int) -> socket.socket:
    """Open the service's socket, or say why the address can't be used."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise PullgateError(
            f"Can't listen on {host}:{port}: {error}.", "Choose another with --port."
        ) from None


def address_of(listener: socket.socket) -> str:
    """Return the URL at which this machine reaches the socket."""
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


async def serve(runtime: Runtime, listener: socket.socket, stop: asyncio.Event, *, with_worker: bool) -> None:
    """Answer requests until `stop` is set."""
    config = uvicorn.Config(
        reporting_answers(create_app(runtime)),
        http=TimeLimitedProtocol,
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        ws="none",
        timeout_graceful_shutdown=5,
    )
    server = _Server(config)

    async def await_stop() -> None:
        await stop.wait()
        server.should_exit = True

    async def run_worker() -> int:
        command = [sys.executable, "-m", "pullgate_cli", "worker", "--supervised"]
        return await run_child(command, env=runtime.source.environ)

    async with contextlib.AsyncExitStack() as children:
        if with_worker:
            await children.enter_async_context(supervised("The worker", run_worker))
        stopper = asyncio.create_task(await_stop())
        await server.serve([listener])
        stopper.cancel()
