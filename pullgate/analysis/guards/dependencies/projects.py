"""Finds the manifests and lock files that govern a path in a snapshot."""

from functools import cached_property
from posixpath import dirname, join

from pullgate.analysis import paths
from pullgate.analysis.guards.dependencies.ecosystem import Ecosystem, Manifest
from pullgate.analysis.guards.dependencies.ecosystems import ecosystem_of_manifest
from pullgate.analysis.references.file_tree import folders_above
from pullgate.analysis.syntax.tasks import Task
from pullgate.change.snapshot import Snapshot

READ_MANIFEST = Task("pullgate.analysis.guards.dependencies.reading:read_manifest", Manifest)
_MAX_LOCK_BYTES = 50 * 1024 * 1024


class Projects:
    """Answers questions about one ecosystem's packages in one snapshot. It reads files only as needed."""

    def __init__(self, snapshot: Snapshot, ecosystem: Ecosystem) -> None:
        self.snapshot = snapshot
        self.ecosystem = ecosystem
        self._lock_texts: dict[str, str] = {}
        self._locked_names: dict[str, frozenset[str]] = {}

    @cached_property
    def manifest_paths(self) -> list[str]:
        """Return the path of every manifest."""
        own_files = (path for path in self.snapshot.files if "node_modules/" not in path)
        return [path for path in own_files if ecosystem_of_manifest(path) is self.ecosystem]

    @cached_property
    def own_names(self) -> set[str]:
        """Return the names of the packages that the repository itself defines."""
        manifests = READ_MANIFEST.run_on(self.snapshot, self.manifest_paths)
        return {manifest.name for manifest in manifests.values() if manifest.name}

    def manifests_above(self, path: str) -> dict[str, Manifest] | None:
        """Return the manifests of the folders that hold a path, or None if one of them can't be read."""
        folders = set(folders_above(path))
        folders |= {join(folder, "requirements") for folder in folders}
        found = READ_MANIFEST.run_on(
            self.snapshot, [each for each in self.manifest_paths if dirname(each) in folders]
        )
        return None if found.failures else found

    def locks_of(self, manifest_path: str, manifest: Manifest) -> list[str]:
        """Return the lock files beside a manifest, and those of any workspace that lists it."""
        lock_names = self.ecosystem.lock_names
        names = lock_names.get(paths.file_name(manifest_path)) or lock_names.get(
            paths.suffix(manifest_path), ()
        )
        own_folder = dirname(manifest_path)
        locks = []
        for folder in folders_above(manifest_path):
            found = list(self.snapshot.entries(join(folder, name) for name in names))
            if folder != own_folder:
                member = own_folder.removeprefix(folder).lstrip("/")
                found = [lock for lock in found if self._lists_member(lock, member, manifest.name)]
            locks += found
        return locks

    def lock_text(self, path: str) -> str:
        """Return a lock file's text, which is empty if the file is past the limit."""
        if path not in self._lock_texts:
            content = self.snapshot.read_many([path], skip_over=_MAX_LOCK_BYTES).get(path, b"")
            self._lock_texts[path] = content.decode(errors="replace")
        return self._lock_texts[path]

    def locked_names(self, path: str) -> frozenset[str]:
        """Return the normalised names of the packages in a lock file."""
        if path not in self._locked_names:
            matches = self.ecosystem.locked_name.finditer(self.lock_text(path))
            names = (match[match.lastindex or 0] for match in matches)
            self._locked_names[path] = frozenset(map(self.ecosystem.normalize, names))
        return self._locked_names[path]

    def _lists_member(self, lock: str, folder: str, name: str) -> bool:
        text = self.lock_text(lock)
        entries = (f'"{folder}": {{', f"\n  {folder}:", f'@workspace:{folder}"', f'able = "{folder}"')
        is_cargo_member = lock.endswith("Cargo.lock") and f'name = "{name}"\n' in text.replace("\r\n", "\n")
        return is_cargo_member or any(entry in text for entry in entries)
