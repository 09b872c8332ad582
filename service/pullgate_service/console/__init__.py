"""The web console."""

from starlette.routing import BaseRoute

from pullgate.runtime import Runtime


def routes(runtime: Runtime) -> list[BaseRoute]:
    # Imported here, so that a command which only prints a link loads no pages.
    from pullgate_service.console.site import site_routes

    return site_routes(runtime)
