"""Chooses the manifests, lock files and imports that `dependency-mismatch` must look at."""

import os
from collections import defaultdict
from collections.abc import Iterator
from posixpath import dirname, join

from pullgate.analysis import paths
from pullgate.analysis.guards.causes import one_for_each_cause
from pullgate.analysis.guards.dependencies import RULE
from pullgate.analysis.guards.dependencies.ecosystem import Ecosystem
from pullgate.analysis.guards.dependencies.ecosystems import (
    ecosystem_of_language,
    ecosystem_of_manifest,
    manifest_of_lock,
)
from pullgate.analysis.guards.inspection import Concern, Inspection
from pullgate.analysis.languages.registry import language_of
from pullgate.analysis.references.file_tree import folders_above
from pullgate.change.model import FileChange
from pullgate.change.snapshot import UnreadableFile


def inspect(inspection: Inspection) -> Iterator[Concern]:
    """Yield each disagreement that the change brings in, and note the packages that it adds."""
    return one_for_each_cause(_concerns(inspection), inspection, RULE.id)


def _concerns(inspection: Inspection) -> Iterator[Concern]:
    manifests: dict[Ecosystem, list[FileChange]] = defaultdict(list)
    sources: dict[Ecosystem, list[FileChange]] = defaultdict(list)
    for file in inspection.files:
        kinds = paths.kinds(file.path, inspection.exists)
        if not kinds.isdisjoint(("vendored", "fixture", "generated")):
            continue
        if "lock" in kinds and manifest_of_lock(paths.file_name(file.path))[0]:
            from pullgate.analysis.guards.dependencies.hosts import new_hosts

            yield from new_hosts(file)
            yield from _lock_lost_or_doubled(file, inspection)
        if file.new is None:
            continue
        if ecosystem := ecosystem_of_manifest(file.path):
            manifests[ecosystem].append(file)
        if ecosystem := ecosystem_of_language(language_of(file.path, file.new)):
            sources[ecosystem].append(file)

    for ecosystem in [*(manifests | sources)]:
        importers = _with_unfamiliar_imports(sources[ecosystem], ecosystem)
        if manifests[ecosystem] or importers:
            # Most changes import nothing new and edit no manifest, and are spared this import.
            from pullgate.analysis.guards.dependencies.agreement import disagreements

            try:
                yield from disagreements(inspection, ecosystem, manifests[ecosystem], importers)
            except UnreadableFile as error:
                inspection.notes.append(f"Dependencies were not checked in full: {error}")


def _lock_lost_or_doubled(lock: FileChange, inspection: Inspection) -> Iterator[Concern]:
    """Yield a concern if a manifest loses its only lock file, or gains one from a second package manager."""
    name = paths.file_name(lock.path)
    manifest, lock_names = manifest_of_lock(name)
    folder = lock.path.removesuffix(name)
    if lock.status not in ("added", "removed") or not inspection.exists(folder + manifest):
        return
    # A workspace's lock file serves the folders below it.
    above = [join(each, other) for each in folders_above(lock.path) for other in lock_names]
    others = [path for path in above if path != lock.path and inspection.exists(path)]
    if lock.status == "removed" and not others:
        message = f"This deletes the lock file of {manifest}, so each installation may pick other versions."
        yield Concern(lock.path, None, message, "no lock file")
    changed = {file.path for file in inspection.change.files}
    rivals = [path for path in others if dirname(path) == dirname(lock.path) and path not in changed]
    if lock.status == "added" and rivals:
        message = f"This project already has {paths.file_name(rivals[0])}, from another package manager."
        yield Concern(lock.path, None, message, "second lock file")


def _with_unfamiliar_imports(files: list[FileChange], ecosystem: Ecosystem) -> list[FileChange]:
    """Return the files that start to import something which is not built in, local or in use already."""
    familiar = {name.encode() for name in ecosystem.built_in}
    familiar.update(os.fsencode(folder) for file in files for folder in file.path.split("/")[:-1])
    unfamiliar = {}
    for file in files:
        added = file.new or b""
        if file.status != "added":
            added = b"\n".join(line.text for line in file.added_lines())
        if names := set(ecosystem.import_hint.findall(added)) - familiar:
            unfamiliar[file.path] = names
    if unfamiliar:
        familiar.update(name for file in files for name in ecosystem.import_hint.findall(file.old or b""))
    return [file for file in files if not familiar.issuperset(unfamiliar.get(file.path, ()))]
