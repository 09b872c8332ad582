"""Checks that one package manager's manifests, lock files and imports still agree after a change."""

from collections.abc import Iterator

from pullgate.analysis import paths
from pullgate.analysis.guards.dependencies import RULE, manifests
from pullgate.analysis.guards.dependencies.ecosystem import Ecosystem, Manifest
from pullgate.analysis.guards.dependencies.imports import Imports
from pullgate.analysis.guards.dependencies.manifests import ManifestEdit
from pullgate.analysis.guards.dependencies.projects import READ_MANIFEST, Projects
from pullgate.analysis.guards.inspection import Concern, Inspection
from pullgate.change.model import FileChange


def disagreements(
    inspection: Inspection, ecosystem: Ecosystem, edited: list[FileChange], importers: list[FileChange]
) -> Iterator[Concern]:
    """Yield the concerns about some edited manifests and some files that gain imports."""
    change = inspection.change
    base = Projects(change.base, ecosystem) if change.base else None
    head = Projects(change.head, ecosystem) if change.head else None
    edits = _manifest_edits(inspection, ecosystem, edited)
    for edit in edits:
        inspection.packages_added += [
            each.name for each in edit.added if each.name not in inspection.packages_added
        ]
        yield from manifests.misspelt_names(edit, base)
        # An example is meant to be tried with the newest release.
        if "example" not in paths.kinds(edit.file.path, inspection.exists):
            yield from manifests.loose_versions(edit, head)
    if base is None or head is None:
        return

    imports = Imports(base.snapshot, head)
    for edit in edits:
        yield from manifests.stale_lock(edit, head, {file.path for file in change.files})
        if edit.removed:
            yield from imports.orphaned(edit)
    yield from imports.added(importers)


def _manifest_edits(
    inspection: Inspection, ecosystem: Ecosystem, files: list[FileChange]
) -> list[ManifestEdit]:
    old = READ_MANIFEST.run({file.path: file.old for file in files if file.old is not None})
    new = READ_MANIFEST.run({file.path: file.new for file in files if file.new is not None})
    inspection.note_unexamined(RULE.id, new.failures)
    return [
        ManifestEdit(file, ecosystem, old.get(file.path, Manifest()), new[file.path])
        for file in files
        if file.path in new and file.path not in old.failures
    ]
