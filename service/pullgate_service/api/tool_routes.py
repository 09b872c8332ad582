"""Serves /api/tools."""

from typing import Annotated

from msgspec import Meta, Struct
from starlette.requests import Request

from pullgate.agents.keys import Key
from pullgate.agents.tools.call import ORIGIN_HEADER, Call
from pullgate.agents.tools.dispatch import call_tool, tool_named, tools_for
from pullgate.agents.tools.replies import Reply, success
from pullgate.agents.tools.schemas import describe
from pullgate.runtime import Runtime
from pullgate_service.api.exchange import body_of, query_of, while_connected


class ToolQuery(Struct, frozen=True):
    """Filters the list of tools."""

    name: Annotated[str, Meta(description="Only this tool, or the reason why the key can't use it")] = ""


async def catalogue(runtime: Runtime, key: Key, request: Request) -> Reply:
    """List the tools that the key may use, with their schemas."""
    name = query_of(request, ToolQuery).name
    if name:
        return success([describe(tool_named(runtime.settings, key, name))])
    return success([describe(tool) for tool in tools_for(runtime.settings, key)])


async def call(runtime: Runtime, key: Key, request: Request) -> Reply:
    """Run the named tool, and stop if the caller disconnects."""
    context = Call(
        runtime, key, request.headers.get(ORIGIN_HEADER, ""), compact="compact" in request.query_params
    )
    return await while_connected(
        request, call_tool(context, request.path_params["name"], await body_of(request))
    )
