"""Runs uvicorn on a background thread, so that it is quick to start and to stop."""

import asyncio
import socket
import threading
from concurrent.futures import Future

import uvicorn
import uvloop
from starlette.types import ASGIApp


class Loopback(uvicorn.Server):
    def __init__(self, app: ASGIApp, listener: socket.socket) -> None:
        config = uvicorn.Config(
            app,
            log_config=None,
            access_log=False,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            timeout_keep_alive=600,
        )
        super().__init__(config)
        self._stopped: Future[None] = Future()
        self._thread = threading.Thread(
            target=lambda: uvloop.run(self.serve([listener])), name="sandbox", daemon=True
        )

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set_result(None)
        self._thread.join()

    def hang_up(self, client: object) -> None:
        for connection in list(self.server_state.connections):
            if connection.transport.get_extra_info("peername") == client:
                connection.transport.abort()

    # uvicorn's own versions of these two poll and sleep, which would cost each test 0.2 s.
    async def main_loop(self) -> None:
        await asyncio.wrap_future(self._stopped)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        for server in self.servers:
            server.close()
        for connection in list(self.server_state.connections):
            connection.transport.abort()
