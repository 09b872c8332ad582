"""The HTTP API and MCP."""

import contextlib
from collections.abc import AsyncIterator

from starlette.applications import Starlette
from starlette.routing import BaseRoute

from pullgate.runtime import Runtime


def routes(runtime: Runtime) -> list[BaseRoute]:
    return []


@contextlib.asynccontextmanager
async def lifespan(app: Starlette) -> AsyncIterator[None]:
    yield
