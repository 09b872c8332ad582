"""The web console. A command that only prints one of its links loads neither pages nor Starlette."""

from typing import TYPE_CHECKING

from pullgate.runtime import Runtime

if TYPE_CHECKING:
    from starlette.routing import BaseRoute


def routes(runtime: Runtime) -> "list[BaseRoute]":
    from pullgate_service.console.routing import page_routes

    return page_routes(runtime)
