"""Compares the two versions of a manifest: what it adds, how loosely, and whether its lock file follows."""

import re
from collections.abc import Collection, Iterator

from pullgate.analysis import paths
from pullgate.analysis.guards.dependencies.ecosystem import Dependency, Ecosystem, Manifest
from pullgate.analysis.guards.dependencies.projects import Projects
from pullgate.analysis.guards.dependencies.slips import meant_name
from pullgate.analysis.guards.inspection import Concern
from pullgate.change.model import FileChange
from pullgate.wording import listed

_ANY_VERSION = ("*", "latest", "x", ">=0", ">=0.0.0", "*.*.*")
_NUMBERS = re.compile(r"\d+(?:\.\d+)*")


class ManifestEdit:
    """Holds the dependencies that a change adds to one manifest, alters in it and removes from it."""

    def __init__(self, file: FileChange, ecosystem: Ecosystem, old: Manifest, new: Manifest) -> None:
        self.file = file
        self.ecosystem = ecosystem
        self.manifest = new
        self.old_names, self.new_names = self._names(old), self._names(new)
        before = {(self.key(each), each.version.replace(" ", "")) for each in old.dependencies}
        self.altered = [
            each
            for each in new.dependencies
            if not each.is_local and (self.key(each), each.version.replace(" ", "")) not in before
        ]
        """The dependencies that are new, or have another requirement."""
        self.added = [each for each in self.altered if self.key(each) not in self.old_names]
        self.removed = [
            each for each in old.dependencies if not each.is_local and self.key(each) not in self.new_names
        ]

    def key(self, dependency: Dependency) -> str:
        """Return the dependency's normalised name."""
        return self.ecosystem.normalize(dependency.name)

    def concern(self, dependency: Dependency, message: str, subject: str) -> Concern:
        """Place a concern on the added line that names the dependency, or else on the first one added."""
        mention = re.compile(rb"(?<![\w./@-])%b(?![\w./-])" % re.escape(dependency.name.encode()))
        lines = self.file.added_lines()
        numbers = [line.number for line in lines if mention.search(line.text)] or [
            line.number for line in lines
        ]
        return Concern(self.file.path, numbers[0] if numbers else None, message, subject)

    def _names(self, manifest: Manifest) -> set[str]:
        return {self.key(each) for each in manifest.dependencies}


def loose_versions(edit: ManifestEdit, head: Projects | None) -> Iterator[Concern]:
    """Yield a concern about the dependencies that now take whatever version is newest."""
    # In a workspace, `*` is how one of its packages asks for another.
    loose = [
        each
        for each in edit.altered
        if each.version in _ANY_VERSION and not (head and each.name in head.own_names)
    ]
    if loose:
        first, *others = loose
        message = f"{first.name} is required as {first.version!r}, so any future version will do."
        if others:
            message += f" The same goes for {listed([each.name for each in others], 3)}."
        yield edit.concern(first, message, f"any version of {' '.join(each.name for each in loose)}")


def misspelt_names(edit: ManifestEdit, base: Projects | None) -> Iterator[Concern]:
    """Yield a concern for each added name that is one slip from a package that is here, or very common."""
    common = edit.ecosystem.common_packages
    for dependency in edit.added:
        name = edit.key(dependency)
        meant = None if name in common else meant_name(name, {*common, *(edit.old_names & edit.new_names)})
        if meant is None:
            continue
        # A package that another one already depends on is a real one.
        if base and any(
            name in base.locked_names(lock) for lock in base.locks_of(edit.file.path, edit.manifest)
        ):
            continue
        message = (
            f"{dependency.name} is one slip away from {meant}. Check that it is the package that you mean."
        )
        yield edit.concern(dependency, message, f"name {dependency.name}")


def stale_lock(edit: ManifestEdit, head: Projects, changed_paths: Collection[str]) -> Iterator[Concern]:
    """Yield a concern if no lock file of the manifest has followed the edit."""
    if not (edit.altered or edit.removed):
        return
    locks = [lock for lock in head.locks_of(edit.file.path, edit.manifest) if head.lock_text(lock)]
    behind = [_not_followed(edit, head, lock, is_changed=lock in changed_paths) for lock in locks]
    if locks and all(behind):
        names = listed(list(dict.fromkeys(each.name for each in behind[0])), 3)
        message = f"This changes {names}, but {paths.file_name(locks[0])} does not follow."
        yield edit.concern(behind[0][0], message, "lock file")


def _not_followed(edit: ManifestEdit, head: Projects, lock: str, *, is_changed: bool) -> list[Dependency]:
    locked, text = head.locked_names(lock), head.lock_text(lock)
    # A package that is only for other platforms, or only a member of the workspace, may have no entry.
    behind = [each for each in edit.altered if edit.key(each) not in locked and each.name not in text]
    if is_changed:
        return behind
    behind += [each for each in edit.altered if each not in behind and not _is_recorded(each, text, edit)]
    if edit.ecosystem.lock_holds_requirements:
        behind += [each for each in edit.removed if edit.key(each) in locked]
    return behind


def _is_recorded(dependency: Dependency, lock_text: str, edit: ManifestEdit) -> bool:
    """Tell whether a lock file that didn't change already has what the manifest now asks for."""
    wanted = _NUMBERS.search(dependency.version)
    if wanted is None:
        return True
    # Every format puts a version, or a requirement, shortly after the name.
    after_name = (
        rf"(?i)(?<![\w.@-]){re.escape(dependency.name)}(?![\w.-])(?P<gap>\D{{1,40}})({_NUMBERS.pattern})"
    )
    for gap, version in re.findall(after_name, lock_text):
        is_chosen_version = "version" in gap and "specifier" not in gap
        if not edit.ecosystem.lock_holds_requirements and is_chosen_version:
            if _satisfies(version, wanted[0]):
                return True
        elif version == wanted[0] and not is_chosen_version:
            return True
    return False


def _satisfies(version: str, minimum: str) -> bool:
    """Apply Cargo's rule: no lower than the minimum, and equal up to its first number that isn't 0."""
    have, want = ([int(part) for part in each.split(".")] for each in (version, minimum))
    significant = next((index for index, part in enumerate(want) if part), len(want) - 1) + 1
    return have >= want and have[:significant] == want[:significant]
