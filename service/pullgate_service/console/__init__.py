"""The web console."""

from starlette.routing import BaseRoute

from pullgate.runtime import Runtime


def routes(runtime: Runtime) -> list[BaseRoute]:
    return []
