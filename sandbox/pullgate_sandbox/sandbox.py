"""Serves the sandbox to tests, benchmarks and the demo."""

import socket
import time
from collections.abc import Callable
from pathlib import Path
from typing import Self, TypeVar

from starlette.applications import Starlette
from starlette.routing import Route

from pullgate_sandbox.model.world import World
from pullgate_sandbox.server.gateway import Gateway
from pullgate_sandbox.server.log import Observer
from pullgate_sandbox.server.loopback import Loopback
from pullgate_sandbox.smart_http import endpoint as git_endpoint
from pullgate_sandbox.web import browsing, registration, sign_in  # noqa: F401  (declare the pages)
from pullgate_sandbox.web.rendering import pages

T = TypeVar("T")
METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE"]


class Sandbox(World):
    """Serves a GitHub on a loopback port, while the `with` block lasts.

    A repository's `html_url` with `.git` speaks git's smart HTTP protocol, with any token as the password.
    """

    def __init__(self, directory: Path | str, *, observer: Observer | None = None, port: int = 0) -> None:
        listener = socket.create_server(("127.0.0.1", port), backlog=2048)
        super().__init__(Path(directory), f"http://127.0.0.1:{listener.getsockname()[1]}")
        gateway = Gateway(self, observer, lambda client: self._server.hang_up(client))
        self.requests, self.faults, self.limits = gateway.log, gateway.faults, gateway.limits
        if observer:
            self.webhooks.watchers.append(observer.webhook)
        api = Route("/api/{path:path}", gateway.serve, methods=METHODS)
        git = [Route(path, gateway.serve, methods=[method]) for method, path in git_endpoint.ROUTES]
        application = Starlette(routes=[api, *git, *pages()])
        application.state.world = self
        self._server: Loopback = Loopback(application, listener)

    def __enter__(self) -> Self:
        self._server.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._server.stop()
        self.webhooks.close()
        self.store.close()

    def wait_until(self, condition: Callable[[], T | None], timeout: float = 30) -> T:
        """Poll until `condition` gives something true, and return that."""
        deadline = time.monotonic() + timeout
        while not (result := condition()):
            if time.monotonic() > deadline:
                requests, deliveries = list(self.requests)[-15:], self.webhooks.deliveries[-5:]
                raise TimeoutError(
                    f"Not true after {timeout} s. Last requests: {requests}; webhooks: {deliveries}"
                )
            time.sleep(0.01)
        return result
