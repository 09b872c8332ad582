"""Holds what the engine records about a function: where it is defined, and how one run of it ends."""

from msgspec import Struct

from pullgate.analysis.flow import form
from pullgate.analysis.flow.dialect import Setting
from pullgate.analysis.flow.scope import Checks, Scope
from pullgate.analysis.flow.values import Value, collection


class Definition(Struct):
    """Holds a function of the file, with what has been learnt about its uses."""

    setting: Setting
    scope: Scope
    owner: Value | None = None
    """For a method, its class."""
    is_called: bool = False
    is_exported: bool = False
    """It is stored where other files may reach it."""


class Frame(Struct):
    """Collects how the function that is being run ends."""

    function: form.Function | None
    results: list[Value] = []
    exits: list[Scope] = []
    outcomes: dict[bool, list[Checks]] = {}
    """What has been checked wherever it may return true, and wherever it may return false."""
    inner: list[str] = []
    """The functions that it defines, which are run after it."""

    def checks_when(self, outcome: bool) -> Checks:
        """Return what has been checked on every way to this result."""
        first, *others = self.outcomes.get(outcome, [{}])
        return {
            key: rules.intersection(*(other.get(key, ()) for other in others)) for key, rules in first.items()
        }

    def kept(self, item: Value) -> Value:
        """Return an item for which the function, as a filter, has returned true. It may be a pair."""
        if item.is_collection and item.fields:
            return collection({name: self.kept(part) for name, part in item.fields.items()})
        scope = Scope()
        scope.checks = self.checks_when(True)
        return scope.with_checks(item)
