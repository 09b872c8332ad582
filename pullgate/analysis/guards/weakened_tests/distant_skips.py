"""Tells whether a decorator skips a pytest test, by what other files say of it."""

import re
from functools import cached_property

from pullgate.analysis import paths
from pullgate.analysis.guards.weakened_checks.configuration import FACTS
from pullgate.analysis.guards.weakened_tests.model import SkipKind
from pullgate.change.snapshot import Snapshot

_SETTINGS_FILES = ("pyproject.toml", "pytest.ini", "setup.cfg", "tox.ini")
_KINDS: dict[str, SkipKind] = {
    "skip": "skipped",
    "skipif": "skipped on a condition",
    "skipIf": "skipped on a condition",
    "skipUnless": "skipped on a condition",
    "xfail": "expected to fail",
}
# Each name costs a search of the repository.
_MAX_SEARCHES = 20


class DistantSkips:
    """Looks up decorators in the head of a change, and remembers the answers."""

    def __init__(self, head: Snapshot | None) -> None:
        self._head = head
        self._kinds: dict[str, SkipKind | None] = {}

    def kind_of(self, decorator: str) -> SkipKind | None:
        """Return how a decorator leaves its test out, if it does."""
        if self._head and decorator not in self._kinds and len(self._kinds) < _MAX_SEARCHES:
            owner, _, name = decorator.rpartition(".")
            if owner.endswith("mark"):
                self._kinds[decorator] = self._deselection(self._head, name)
            else:
                self._kinds[decorator] = _alias(self._head, name)
        return self._kinds.get(decorator)

    def _deselection(self, head: Snapshot, marker: str) -> SkipKind | None:
        if f"without not {marker}" not in self._settings:
            return None
        selects_it = rf"""-m[ =]["']?(?:[\w ]* or )?{re.escape(marker)}\b"""
        if next(head.search(selects_it, filter(paths.is_workflow, head.files), regex=True), None):
            return None
        return "left out by a marker that the settings deselect"

    @cached_property
    def _settings(self) -> set[str]:
        files = FACTS.run_on(self._head, _SETTINGS_FILES) if self._head else {}
        return {setting.name for facts in files.values() for setting in facts.settings}


def _alias(head: Snapshot, name: str) -> SkipKind | None:
    sources = [path for path in head.files if path.endswith(".py") and "test" in path]
    for match in head.search(rf"^{re.escape(name)} = [\w.]*(?:mark|unittest)\.", sources, regex=True):
        if definition := re.search(r"(?:mark|unittest)\.(\w+)", match.text.decode(errors="replace")):
            return _KINDS.get(definition[1])
    return None
