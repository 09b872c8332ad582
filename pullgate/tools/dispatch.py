"""From a name and raw arguments to a reply. Every transport comes through here."""

import asyncio
import difflib
from typing import Any

import msgspec

from pullgate.approvals import outgoing
from pullgate.approvals.executor import unless_stale
from pullgate.approvals.model import Approval, Conflict, fingerprint
from pullgate.approvals.policy import check_actions
from pullgate.approvals.restore import void_if_restored
from pullgate.approvals.submission import Asking, submit
from pullgate.errors import PullgateError
from pullgate.rules.secrets import mask
from pullgate.store import approvals
from pullgate.tools.call import BadArguments, Call, visibility_of
from pullgate.tools.catalogue import REMOTE
from pullgate.tools.declaration import Tool, Write
from pullgate.tools.paging import masked
from pullgate.tools.reader import Moved
from pullgate.tools.replies import Reply, abridged, failure, success

_UNSETTLED = ("pending", "approved", "unknown")
_INCIDENTAL = ("repo", "pr", "reason", "idempotency_key")


class NoSuchTool(PullgateError):
    code = "not_found"

    def __init__(self, name: str) -> None:
        close = difflib.get_close_matches(name[:100], REMOTE, 1)
        hint = f"Did you mean {close[0]}?" if close else "GET /api/tools lists them."
        super().__init__(f"There is no tool named {name[:100]!r}.", hint)


async def call_tool(call: Call, name: str, raw: bytes) -> Reply:
    try:
        if (tool := REMOTE.get(name)) is None:
            raise NoSuchTool(name)
        if tool.write:
            check_actions(call.settings, call.key, [tool.write.action])
            result: Any = await _ask(call, tool, tool.write, read_arguments(tool, raw))
        else:
            result = await _read(call, tool, read_arguments(tool, raw))
    except Exception as error:
        return failure(error, call.quota)
    if isinstance(result, Approval):
        return success(abridged(result) if call.compact else result, call.quota, 202 if tool.write else 200)
    return success(masked(msgspec.to_builtins(result)), call.quota)


def read_arguments(tool: Tool[Any], raw: bytes) -> Any:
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


async def _ask(call: Call, tool: Tool[Any], write: Write[Any, Any], arguments: Any) -> Approval:
    given = msgspec.json.decode(msgspec.json.encode(arguments))
    await asyncio.to_thread(_refuse_unsafe, given, write.checks_itself)
    name = await write.repo_of(call, arguments) if write.repo_of else arguments.repo
    repo, number = call.locate(name, given.get("pr"))
    repeat = fingerprint(
        call.key.id, arguments.idempotency_key or _essence(tool.name, str(repo), number, given)
    )
    await void_if_restored(call.runtime)
    call.start_afresh()
    proposal = None
    while True:
        replacing, earlier = await approvals.repeated(call.runtime, repeat)
        if earlier and not arguments.idempotency_key:
            # After a push, asking again means the new head.
            earlier = await unless_stale(call.runtime, earlier)
        if earlier and (arguments.idempotency_key or earlier.state in _UNSETTLED):
            if arguments.idempotency_key:
                await _check_same(call, earlier, tool.name, str(repo), number, given)
            return earlier
        site = await call.site(str(repo))
        if proposal is None:
            proposal = await write.prepare(call, msgspec.structs.replace(arguments, repo=str(repo)))
            check_actions(call.settings, call.key, proposal.further_actions)
            if earlier and earlier.state in ("done", "denied"):
                past = "carried out" if earlier.state == "done" else "denied"
                proposal.warnings.append(f"The same request was {past} before ({earlier.id}).")
        asking = Asking(
            key=call.key,
            tool=tool.name,
            action=write.action,
            risk=write.risk,
            place=site.place,
            visibility=visibility_of(site.details),
            arguments=given,
            repeat=repeat,
            replacing=replacing,
        )
        if approval := await submit(call.runtime, asking, proposal):
            return approval


def _refuse_unsafe(given: dict[str, Any], checked_later: tuple[str, ...]) -> None:
    for name, value in given.items():
        for text in outgoing.strings_in(value):
            outgoing.refuse_secrets(f"`{name}`", text)
            if name not in checked_later:
                outgoing.refuse_directives(f"`{name}`", text)


def _essence(tool: str, repo: str, number: int, given: dict[str, Any]) -> tuple[object, ...]:
    return (
        tool,
        repo.lower(),
        number,
        {name: value for name, value in given.items() if name not in _INCIDENTAL},
    )


async def _check_same(call: Call, earlier: Approval, tool: str, repo: str, number: int, given: Any) -> None:
    earlier_number = call.locate(earlier.arguments.get("repo") or repo, earlier.arguments.get("pr"))[1]
    is_same = _essence(earlier.tool, "", earlier_number, earlier.arguments) == _essence(
        tool, "", number, given
    )
    if is_same and earlier.repo.lower() != repo.lower():
        is_same = (await call.site(repo)).place.repo_id == earlier.repo_id
    if not is_same:
        raise Conflict(f"That idempotency key belongs to another request ({earlier.id}).", "Use a new one.")
