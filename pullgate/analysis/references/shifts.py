"""Finds the untouched calls whose arguments go to other parameters, now that one was inserted or removed."""

from collections.abc import Iterator

from pullgate.analysis.references.breakage import Breakage, Edits
from pullgate.analysis.references.calls import shifted_argument
from pullgate.analysis.references.facts import Use
from pullgate.analysis.references.interface import Alteration
from pullgate.analysis.references.outcomes import Value


class Shifts:
    """Knows the functions whose parameters a change alters, by where they are in the head."""

    def __init__(self, altered: list[Alteration], edits: Edits) -> None:
        self._edits = edits
        self._functions = {
            (edits.by_old_path[each.old_path].path, each.new.line): each
            for each in altered
            if each.new and each.new.signature
        }

    def breakages(self, path: str, use: Use, callee: Value | None) -> Iterator[Breakage]:
        """Yield a warning if the use is such a call. Its count of arguments may well still fit."""
        altered = self._functions.get((callee.path, callee.definition.line)) if callee else None
        if callee is None or altered is None or use.arguments is None:
            return
        old, new = altered.old, callee.definition
        if old is None or old.signature is None or new.signature is None or old.receiver != new.receiver:
            return
        # A generated constructor also has the fields of the bases, which the old definition doesn't show.
        if (
            altered.new is None
            or new.signature.parameters != (altered.new.signature or old.signature).parameters
        ):
            return
        has_receiver = callee.is_bound and old.receiver != "none"
        shifted = shifted_argument(old.signature, new.signature, use.arguments.count + has_receiver)
        if shifted and not self._edits.touches(path, use.line, use.last_line):
            message = f"`{altered.word}` now takes the argument for `{shifted[0]}` as `{shifted[1]}`."
            cause = self._edits.header_edit(altered.old_path, old, altered.new)
            yield Breakage(path, use.line, altered.word, message, False, cause)
