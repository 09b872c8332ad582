"""Finds the untouched uses that still lead to their definition, but whose meaning its edit has shifted."""

from collections.abc import Iterator

from msgspec.structs import replace

from pullgate.analysis.references.breakage import Breakage, Edits
from pullgate.analysis.references.calls import shifted_argument
from pullgate.analysis.references.facts import CALL, Arguments, Definition, Use
from pullgate.analysis.references.index import PYTHON_SUFFIXES
from pullgate.analysis.references.interface import Alteration
from pullgate.analysis.references.outcomes import Outcome, Value


class Shifts:
    """Knows the functions and properties that a change alters, by where they are in the head."""

    def __init__(self, altered: list[Alteration], edits: Edits) -> None:
        self._edits = edits
        self._altered = {
            (edits.by_old_path[each.old_path].path, each.new.line): each
            for each in altered
            if each.new and (each.new.signature or each.new.is_property)
        }

    def breakages(self, path: str, use: Use, outcome: Outcome) -> Iterator[Breakage]:
        """Yield a warning if the use is one of these. Nothing would be wrong with it, were it new."""
        callee = outcome.callee
        for place in outcome.trail if self._altered else ():
            altered = self._altered.get((place.path, place.line))
            if altered is None or altered.old is None or altered.new is None:
                continue
            old, new = altered.old, altered.new
            fault = None if outcome.problem else _shifted_access(old, new, altered.word, use)
            if callee and use.arguments and (callee.path, callee.definition.line) == (place.path, place.line):
                fault = fault or _shifted_call(old, new, callee, use.arguments)
                if not fault and not outcome.problem and path.endswith(PYTHON_SUFFIXES):
                    fault = _shifted_await(old, new, use)
            if fault and not self._edits.touches(path, use.line, use.last_line):
                cause = self._edits.header_edit(altered.old_path, old, new)
                cause = cause or self._edits.header_edit(altered.old_path, _line_above(old), _line_above(new))
                yield Breakage(path, use.line, altered.word, f"`{altered.word}` {fault}.", False, cause)


def _shifted_access(old: Definition, new: Definition, name: str, use: Use) -> str | None:
    """Say what is wrong with a use of a method that has become a property, or the other way round."""
    steps = use.reference.steps[max(0, use.reference.borrowed) :]
    if name not in steps or use.context != "plain":
        return None
    is_called = steps[steps.index(name) :][1:2] == (CALL,)
    if old.kind == "function" and new.is_property and is_called:
        return "is now a property, but is still called"
    if old.is_property and new.kind == "function" and not new.is_wrapped and not is_called:
        return "is now a method, but is still read as a property"
    return None


def _shifted_call(old: Definition, new: Definition, callee: Value, arguments: Arguments) -> str | None:
    """Say which argument goes to another parameter, now that one was inserted or removed."""
    called = callee.definition.signature
    if old.signature is None or new.signature is None or called is None or old.receiver != new.receiver:
        return None
    # A generated constructor also has the fields of the bases, which the old definition doesn't show.
    if called.parameters != new.signature.parameters:
        return None
    has_receiver = callee.is_bound and old.receiver != "none"
    shifted = shifted_argument(old.signature, called, arguments.count + has_receiver)
    return f"now takes the argument for `{shifted[0]}` as `{shifted[1]}`" if shifted else None


def _shifted_await(old: Definition, new: Definition, use: Use) -> str | None:
    """Say what is wrong with a Python call of a function that has become async, or stopped being so."""
    if old.is_async == new.is_async or new.is_wrapped or old.handles_awaitables or use.arguments is None:
        return None
    if old.is_async and use.arguments.is_awaited and not new.handles_awaitables:
        return "is no longer async, so its result can't be awaited"
    if new.is_async and not use.arguments.is_awaited and (old.has_plain_result or old.returns_nothing):
        return "is now async, but is still called without `await`"
    return None


def _line_above(definition: Definition) -> Definition:
    """Return the place of the decorator that makes a method a property."""
    return replace(definition, line=definition.line - 1, last_line=0)
