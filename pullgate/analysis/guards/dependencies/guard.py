"""Chooses the manifests, lock files and imports that `dependency-mismatch` must look at."""

import os
from collections import defaultdict
from collections.abc import Iterator

from pullgate.analysis import paths
from pullgate.analysis.guards.dependencies.ecosystem import Ecosystem
from pullgate.analysis.guards.dependencies.ecosystems import (
    ecosystem_of_language,
    ecosystem_of_manifest,
    is_lock_file,
)
from pullgate.analysis.guards.inspection import Concern, Inspection
from pullgate.analysis.languages.registry import language_of
from pullgate.change.model import FileChange
from pullgate.change.snapshot import UnreadableFile


def inspect(inspection: Inspection) -> Iterator[Concern]:
    """Yield each disagreement that the change brings in, and note the packages that it adds."""
    manifests: dict[Ecosystem, list[FileChange]] = defaultdict(list)
    sources: dict[Ecosystem, list[FileChange]] = defaultdict(list)
    for file in inspection.files:
        kinds = paths.kinds(file.path, inspection.exists)
        if file.new is None or not kinds.isdisjoint(("vendored", "fixture", "generated")):
            continue
        if "lock" in kinds and is_lock_file(paths.file_name(file.path)):
            from pullgate.analysis.guards.dependencies.hosts import new_hosts

            yield from new_hosts(file)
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
