"""Describes what one file contributes to the flows between files."""

from msgspec import Struct

from pullgate.analysis.finding import Related
from pullgate.analysis.flow.summaries import Summary


class Flow(Struct, frozen=True):
    """Describes a request's way to a sink."""

    rule: str
    identity: str
    message: str | None
    trace: tuple[Related, ...]
    silenced_on: int | None
    """The line of a linter's ignore comment at the sink."""

    @property
    def sink(self) -> tuple[str, str, int]:
        """Return the rule, and the path and line of the sink."""
        return self.rule, self.trace[-1].path, self.trace[-1].line


class ImportedCall(Struct, frozen=True):
    """Names a function of another file whose summary would tell more."""

    name: str
    """The resolved name under which the file calls it."""
    module: str
    """This is empty where no import says where the function comes from."""
    members: tuple[str, ...]
    """The names that lead from the module to the function."""
    is_starred: bool = False
    """The module is only one of those whose names are all taken over."""
    uses: tuple[str, ...] = ()
    """Where the focus is on lines, describes each value that it is given and each use of its result."""


class Focus(Struct, frozen=True):
    """Says which of a file's functions to run."""

    lines: tuple[tuple[int, int], ...] = ()
    """Run the functions around these lines, each range given by its first line and its length."""
    spares_callers: bool = False
    """Don't go on to the functions of the same file that call these."""
    is_new: bool = False
    """Run the functions with a request or a sink. In a new file, others matter only if these call them."""
    leading: tuple[str, ...] = ()
    """Run the functions that mention these imported functions, which may lead to a sink."""
    wanted: tuple[str, ...] = ()
    """Run the functions that another file calls by these dotted names."""


class Guard(Struct, frozen=True):
    """Describes how a function protects its callers, alike in any version of its file."""

    protections: frozenset[str]
    """Each says that a parameter is checked for a rule, or is harmless for it in the result."""
    delegates: frozenset[str]
    """The unknown functions that get its parameters, and may do the checking instead."""

    def is_weaker_than(self, old: "Guard") -> bool:
        """Tell whether it has lost a protection that no newly called function may have taken over."""
        return bool(old.protections - self.protections) and self.delegates <= old.delegates


class Outline(Struct, frozen=True):
    """Holds the result of running one file with the summaries that were known."""

    flows: list[Flow] = []
    calls: list[ImportedCall] = []
    summaries: dict[str, Summary] = {}
    """The summaries of the wanted functions, by their dotted names."""
    leads: dict[str, list[str]] = {}
    """For each function, the sinks that it leads to and the inputs that it returns."""
    guards: dict[str, Guard] = {}
    """Where the focus is on lines, how each named function protects its callers."""
    is_cut_short: bool = False
    """Some calls were not followed, because the file has too much code."""
