"""Runs a tool from its name and raw arguments. Every transport comes through here."""

import contextlib
import difflib
from typing import Any

import msgspec
from msgspec.structs import replace

from pullgate.agents.approvals.model import Approval
from pullgate.agents.approvals.policy import NotAllowed, check_actions
from pullgate.agents.approvals.store.approvals import without_body
from pullgate.agents.keys import Key
from pullgate.agents.tools.asking import ask
from pullgate.agents.tools.brief import BriefRequest, brief
from pullgate.agents.tools.call import BadArguments, Call
from pullgate.agents.tools.catalogue import REMOTE
from pullgate.agents.tools.declaration import Tool, Workspace
from pullgate.agents.tools.paging import masked
from pullgate.agents.tools.replies import Reply, failure, success
from pullgate.analysis.secrets import mask
from pullgate.errors import PullgateError
from pullgate.github.reader import Moved
from pullgate.settings import Settings


class NoSuchTool(PullgateError):
    """The call names a tool that doesn't exist."""

    code = "not_found"

    def __init__(self, name: str) -> None:
        close = difflib.get_close_matches(name[:100], REMOTE, 1)
        hint = f"Did you mean {close[0]}?" if close else "GET /api/tools lists them."
        super().__init__(f"There is no tool named {name[:100]!r}.", hint)


async def call_tool(call: Call, name: str, raw: bytes) -> Reply:
    """Run a read or ask for a write, and wrap the result or the error in a reply."""
    try:
        tool = tool_named(call.settings, call.key, name)
        if tool.write:
            result: Any = await ask(call, tool, read_arguments(tool, raw))
        else:
            result = await _read(call, tool, read_arguments(tool, raw))
    except Exception as error:
        return failure(error, call.quota)
    if isinstance(result, Approval):
        return success(_view_for_reply(call, tool, result), call.quota, 202 if tool.write else 200)
    return success(masked(msgspec.to_builtins(result)), call.quota)


def run_local(tool: Tool[Any], workspace: Workspace, arguments: Any) -> Any:
    """Run a tool on this machine, and return its masked result. Blocks."""
    assert tool.local
    return masked(msgspec.to_builtins(tool.local(workspace, arguments)))


def tool_named(settings: Settings, key: Key, name: str) -> Tool[Any]:
    """Return one of the service's tools, or raise `NoSuchTool` or `NotAllowed`."""
    tool = REMOTE.get(name)
    if tool is None:
        raise NoSuchTool(name)
    if tool.write:
        check_actions(settings, key, [tool.write.action])
    return tool


def tools_for(settings: Settings, key: Key) -> list[Tool[Any]]:
    """List the service's tools that this key may use."""
    allowed = []
    for tool in REMOTE.values():
        with contextlib.suppress(NotAllowed):
            check_actions(settings, key, [tool.write.action] if tool.write else [])
            allowed.append(tool)
    return allowed


def _view_for_reply(call: Call, tool: Tool[Any], approval: Approval) -> Approval | BriefRequest:
    """Choose how much of a request a reply shows. Only the call that asks gets the whole preview."""
    if call.compact:
        return brief(approval, is_new=tool.write is not None)
    if tool.write:
        return approval
    return replace(without_body(approval, approval.preview.warnings), edit=approval.edit)


def read_arguments(tool: Tool[Any], raw: bytes) -> Any:
    """Decode and validate a call's JSON arguments."""
    try:
        given = msgspec.json.decode(raw or b"{}", type=dict[str, Any])
        # Many clients send null for an argument that they leave out.
        return msgspec.convert(
            {name: value for name, value in given.items() if value is not None}, tool.arguments
        )
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        names = ", ".join(tool.arguments.__struct_fields__)
        raise BadArguments(f"{mask(str(error))[:300]}.", f"{tool.name} takes {names or 'nothing'}.") from None


async def _read(call: Call, tool: Tool[Any], arguments: Any) -> Any:
    assert tool.run
    try:
        return await tool.run(call, arguments)
    except Moved:
        # The repository may have been renamed since this key last asked about it.
        call.start_afresh()
        return await tool.run(call, arguments)
