"""Records which functions are given which values, to tell which of another file's functions matter."""

from collections.abc import Iterable

from pullgate.analysis.flow.dialect import Arguments
from pullgate.analysis.flow.values import Origin, Taint

A_REQUEST = "<request>"


class Passing:
    """Holds a graph from the givers of values to their receivers.

    A giver is `A_REQUEST`, or a function whose parameter the value is. The file's own functions go by their
    identities, and others by their resolved names.
    """

    def __init__(self) -> None:
        self._receivers: dict[str, set[str]] = {}
        self._givers: dict[str, set[str]] = {}
        self._uses: dict[str, list[tuple[Taint, str]]] = {}

    def note_call(self, receiver: str, name: str, arguments: Arguments) -> None:
        """Record what a function, which is called by this name, is given."""
        for place, value in (*enumerate(arguments.positional), *arguments.keywords.items()):
            destination = f"{name} {place}"
            for taint in value.taints:
                self.note_result(taint, destination)
                giver = A_REQUEST if taint.origin is Origin.REQUEST else taint.function
                if giver:
                    self._receivers.setdefault(giver, set()).add(receiver)
                    self._givers.setdefault(receiver, set()).add(giver)
                    self._uses.setdefault(receiver, []).append((taint, destination))

    def note_result(self, taint: Taint, destination: str) -> None:
        """Record where a value goes, if it is the result of another file's function."""
        if taint.made_by:
            self._uses.setdefault(taint.made_by, []).append((taint, destination))

    def receivers_from(self, givers: Iterable[str]) -> set[str]:
        """Return the functions that get the values of these, directly or through others."""
        return _reachable(self._receivers, givers)

    def uses_of(self, function: str) -> list[str]:
        """Describe how values get to a function and where its results go, alike in any version."""
        on_the_way = {function, *_reachable(self._givers, [function])}
        return [_described(*use) for each in on_the_way for use in self._uses.get(each, ())]


def _reachable(edges: dict[str, set[str]], starts: Iterable[str]) -> set[str]:
    waiting = list(starts)
    reached: set[str] = set()
    while waiting:
        further = edges.get(waiting.pop(), set()) - reached
        reached |= further
        waiting += further
    return reached


def _described(taint: Taint, destination: str) -> str:
    source = taint.key[0] if taint.origin > Origin.CALLER else taint.position
    return f"{source} {taint.field} {sorted(taint.cleared)} {taint.before[-40:]!r} {destination}"
