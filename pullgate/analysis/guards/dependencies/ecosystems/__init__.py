"""Tells which package manager a file belongs to. Each is loaded only when a change needs it."""

import re
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pullgate.analysis.guards.dependencies.ecosystem import Ecosystem

# Each group is named after the module that describes the manifest's package manager.
_MANIFEST = re.compile(
    r"""
    (?: ^ | / )
    (?: (?P<python> pyproject\.toml | Pipfile | setup\. (?: py | cfg )
                  | (?: [\w.-]*requirements[\w.-]* | requirements/[\w.-]+ ) \. (?: txt | in ) )
      | (?P<npm> package\.json )
      | (?P<go> go\.mod )
      | (?P<cargo> Cargo\.toml )
      | (?P<bundler> Gemfile | [^/]*\.gemspec )
    ) $
    """,
    re.VERBOSE,
)
_MODULE_BY_LANGUAGE = {
    "python": "python",
    "javascript": "npm",
    "typescript": "npm",
    "tsx": "npm",
    "vue": "npm",
    "svelte": "npm",
    "go": "go",
    "rust": "cargo",
    "ruby": "bundler",
}


def ecosystem_of_manifest(path: str) -> "Ecosystem | None":
    """Return the package manager that reads this file, if it is a manifest."""
    match = _MANIFEST.search(path)
    return _load(match.lastgroup) if match and match.lastgroup else None


def ecosystem_of_language(language: str | None) -> "Ecosystem | None":
    """Return the package manager that provides this language's imports."""
    module = _MODULE_BY_LANGUAGE.get(language or "")
    return _load(module) if module else None


def manifest_of_lock(name: str) -> tuple[str, tuple[str, ...]]:
    """Return the manifest that a lock file goes with and all the lock files that it may have, by name."""
    for ecosystem in map(_load, _MANIFEST.groupindex):
        for manifest, lock_names in ecosystem.lock_names.items():
            if name in lock_names:
                return manifest, lock_names
    return "", ()


def _load(module: str) -> "Ecosystem":
    ecosystem: Ecosystem = import_module(f"{__name__}.{module}").ECOSYSTEM
    return ecosystem
