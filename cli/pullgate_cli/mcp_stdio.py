"""Serves MCP over stdio: local tools run here, and every other call goes on to the service."""

import asyncio
import contextlib
import sys
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

import httpx
import mcp_types as types
from mcp.server.stdio import stdio_server
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from pullgate.agents.tools.catalogue import LOCAL, REMOTE
from pullgate.agents.tools.declaration import Tool, Workspace
from pullgate.agents.tools.dispatch import NoSuchTool, read_arguments, run_local
from pullgate.agents.tools.prompts import PromptContext
from pullgate.agents.tools.replies import Reply, failure, success
from pullgate.change.process import GitError
from pullgate.discipline.life_cycle import FOR_TOOLS
from pullgate.errors import PullgateError
from pullgate.settings_source import load_settings
from pullgate_cli.local_branch import LocalBranch, origin_of
from pullgate_cli.service_client import client_options, envelope_of, unreachable
from pullgate_service.api.mcp_deadline import ANSWER_SECONDS, answer_in_time
from pullgate_service.api.mcp_server import INSTRUCTIONS, Context, build_server, raw_arguments

_LISTING_SECONDS = 5


class _Bridge:
    """Routes each MCP call to a local tool or to the service."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.settings = load_settings()
        self.http: httpx.AsyncClient | None = None

    async def call(
        self, context: Context, params: types.CallToolRequestParams
    ) -> dict[str, Any] | types.InputRequiredResult:
        """Run a tool and return its reply's envelope."""
        try:
            if tool := LOCAL.get(params.name):
                return await self._run_here(tool, context, params)
            if params.name not in REMOTE:
                raise NoSuchTool(params.name)
            return (await answer_in_time(self._forward(params), ANSWER_SECONDS)).body
        except Exception as error:
            return failure(error).body

    async def usable(self, _: Context) -> list[str]:
        """Name the key's tools. If the service doesn't answer, name all, so that a call says why."""
        with contextlib.suppress(httpx.HTTPError, PullgateError):
            reply = envelope_of(await self._client().get("/api/tools", timeout=_LISTING_SECONDS))
            if reply["ok"]:
                return [*LOCAL, *(tool["name"] for tool in reply["result"])]
        return [*LOCAL, *REMOTE]

    async def prompt_context(self, prompt: str) -> PromptContext:
        """Gather what a prompt needs to know about the checkout."""
        summary = ""
        if prompt == "pr-create":
            with contextlib.suppress(GitError):
                summary = await asyncio.to_thread(lambda: LocalBranch(self.directory).summary())
        return PromptContext(self.settings.auto_commit, summary)

    def _client(self) -> httpx.AsyncClient:
        self.http = self.http or httpx.AsyncClient(**client_options(self.settings, origin_of(self.directory)))
        return self.http

    async def _forward(self, params: types.CallToolRequestParams) -> Reply:
        """Call the service. A failure is a reply too, since nobody may be waiting for it any more."""
        try:
            response = await self._client().post(
                f"/api/tools/{params.name}?compact", content=raw_arguments(params)
            )
            return Reply(response.status_code, envelope_of(response))
        except httpx.HTTPError as error:
            return failure(unreachable(self.settings, error))
        except PullgateError as error:
            return failure(error)

    async def _run_here(
        self, tool: Tool[Any], context: Context, params: types.CallToolRequestParams
    ) -> dict[str, Any] | types.InputRequiredResult:
        arguments = read_arguments(tool, raw_arguments(params))
        answer = (params.input_responses or {}).get("roots")
        capabilities = context.session.client_capabilities
        if answer is None and capabilities and capabilities.roots is not None:
            # Since 2026-07-28 a server can't send a request; the client repeats the call with the answer.
            if context.protocol_version in MODERN_PROTOCOL_VERSIONS:
                return types.InputRequiredResult(input_requests={"roots": types.ListRootsRequest()})
            answer = await context.session.send_request(types.ListRootsRequest(), types.ListRootsResult)
        uris = (
            [urlsplit(str(root.uri)) for root in answer.roots]
            if isinstance(answer, types.ListRootsResult)
            else []
        )
        workspace = Workspace(self.directory, tuple(Path(url2pathname(uri.path)) for uri in uris))
        return success(await asyncio.to_thread(run_local, tool, workspace, arguments)).body


async def serve(directory: Path) -> None:
    """Serve until the client closes standard input."""
    bridge = _Bridge(directory)
    if not bridge.settings.key:
        print("PULLGATE_KEY is not set, so only the local tools are offered.", file=sys.stderr)
    tools = (REMOTE if bridge.settings.key else {}) | LOCAL
    server = build_server(
        tools.values(), bridge.usable, bridge.call, bridge.prompt_context, f"{INSTRUCTIONS}\n\n{FOR_TOOLS}"
    )
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())
    if bridge.http:
        await bridge.http.aclose()
