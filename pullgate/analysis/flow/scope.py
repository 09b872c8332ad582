"""Holds the state of one function at one point: its variables, and which inputs it has checked."""

from operator import is_

from msgspec.structs import replace

from pullgate.analysis.flow.values import Taint, Value, is_item, join

Checks = dict[tuple[str, ...], frozenset[str]]
"""Maps the key of a taint to the rules for which a condition has ruled out harm."""


class Scope:
    """Maps names to values, and looks up the others in the scope around it."""

    def __init__(self, parent: "Scope | None" = None) -> None:
        self.parent = parent
        self.variables: dict[str, Value] = {}
        self.checks: Checks = dict(parent.checks) if parent else {}
        self.is_reached = True

    def look_up(self, name: str) -> Value | None:
        """Return the value of a name, or None if nothing declares it."""
        scope: Scope | None = self
        while scope:
            if name in scope.variables:
                return scope.variables[name]
            scope = scope.parent
        return None

    def copy(self) -> "Scope":
        """Return the present state, which later changes leave alone."""
        other = Scope(self.parent)
        other.variables, other.checks = dict(self.variables), dict(self.checks)
        other.is_reached = self.is_reached
        return other

    def become(self, *ways: "Scope") -> None:
        """Take on the state that holds where all these ways meet."""
        reached = [way for way in ways if way.is_reached]
        ways = tuple(reached) or ways
        first, *others = ways
        variables, checks = dict(first.variables), dict(first.checks)
        differing: dict[str, None] = {}
        for other in others:
            differing |= {
                name: None for name, value in other.variables.items() if variables.get(name) is not value
            }
            if checks != other.checks:
                checks = {key: checks[key] & other.checks[key] for key in checks if key in other.checks}
        for name in differing:
            # A value that one way has checked and another has replaced is harmless on both.
            variables[name] = join(
                way.with_checks(way.variables[name]) for way in ways if name in way.variables
            )
        self.variables, self.checks, self.is_reached = variables, checks, bool(reached)

    def note_check(self, value: Value, rules: frozenset[str]) -> None:
        """Record that the inputs in this value are harmless from here on, wherever else they are held."""
        for taint in value.taints:
            if taint.key:
                self.checks[taint.key] = self.checks.get(taint.key, frozenset()) | rules

    def checks_of_items(self) -> Checks:
        """Return the checks of items and keys, which after a loop hold for the whole collection."""
        return {key: rules for key, rules in self.checks.items() if any(map(is_item, key))}

    def with_checks(self, value: Value) -> Value:
        """Return the value with its checked inputs cleared."""
        if not self.checks or not value.taints:
            return value
        taints = tuple(map(self._with_checks, value.taints))
        # A value that stays the same object needs no joining where branches meet.
        return value if all(map(is_, taints, value.taints)) else replace(value, taints=taints)

    def _with_checks(self, taint: Taint) -> Taint:
        # A check of an object covers its members.
        for length in range(1, len(taint.key) + 1):
            rules = self.checks.get(taint.key[:length])
            if rules and not rules <= taint.cleared:
                taint = replace(taint, cleared=taint.cleared | rules)
        return taint
