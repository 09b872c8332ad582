"""Keeps fetched git objects on disk, in a folder for each repository.

A folder holds packs, and no refs, config or hooks. Git adds a pack atomically, so jobs and processes fetch
into one folder without waiting for each other. Each holds a shared lock on it, which only keeps housekeeping
away. Anything here can be fetched again, so the cure for any damage is to delete the folder.
"""

import fcntl
import os
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pullgate.change.cache_usage import CacheUsage
from pullgate.change.objects import ObjectStore, as_lines
from pullgate.change.process import GitError

MAX_IDLE_DAYS = 14
_FOLDER_PREFIX, _TRASH_PREFIX = "repository-", "repository-trash-"
MAX_SMALL_PACKS = 40
_SMALL_PACK_BYTES = 8 * 1024 * 1024
_TRIM_INTERVAL_SECONDS = 300


class CacheFolder:
    """Holds one repository's folder open, so that it is neither evicted nor repacked meanwhile."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.bytes_added = 0
        self.was_damaged = False
        while True:
            path.mkdir(mode=0o700, exist_ok=True)
            with suppress(FileNotFoundError):
                self._descriptor = os.open(path, os.O_RDONLY)
                fcntl.flock(self._descriptor, fcntl.LOCK_SH)
                if self._is_current():
                    break
                # It was evicted while we waited for the lock.
                os.close(self._descriptor)
        os.utime(self._descriptor)

    def close(self) -> None:
        """Release the folder."""
        # The number may be given to another file, which `discard` must not mistake for this folder.
        descriptor, self._descriptor = self._descriptor, -1
        os.close(descriptor)

    def discard(self) -> None:
        """Delete a damaged folder, unless somebody else has done so and begun a new one."""
        if self._is_current():
            self.was_damaged = True
            _delete(self.path)

    def read_note(self, name: str) -> str:
        """Return a short text that was kept beside the packs, or an empty one."""
        return _read_note(self.path, name)

    def write_note(self, name: str, text: str) -> None:
        """Keep a short text beside the packs."""
        if self.read_note(name) != text:
            draft = self.path / f"{name}.{secrets.token_hex(8)}"
            draft.write_text(text)
            draft.replace(self.path / name)

    def _is_current(self) -> bool:
        try:
            return os.path.samestat(os.fstat(self._descriptor), self.path.stat())
        except OSError:
            return False


class GitCache:
    """Hands out the folders under `root`, and keeps them within `max_bytes` in all."""

    def __init__(self, root: Path, max_bytes: int) -> None:
        self.root = root
        self.max_bytes = max_bytes
        self.usage = CacheUsage()
        self._room = 0
        self._next_trim = 0.0

    def open(self, key: str) -> CacheFolder:
        """Open a repository's folder, making it if need be. Hand it back to `release`."""
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder = CacheFolder(self._path_of(key))
        self.usage.count("hit" if (folder.path / "pack").is_dir() else "miss")
        return folder

    def release(self, folder: CacheFolder) -> None:
        """Close a folder, and do whatever housekeeping is due."""
        folder.close()
        if folder.was_damaged:
            self.usage.count("damaged")
        if folder.bytes_added:
            self.usage.count("added_bytes", folder.bytes_added)
            _merge_small_packs(folder.path)
        self._room -= folder.bytes_added
        self.trim_if_due()

    def trim_if_due(self) -> None:
        """Trim the cache when it may be full, and now and then. Measuring all of it is slow."""
        if self._room < 0 or time.monotonic() >= self._next_trim:
            self._trim()

    def remove(self, key: str) -> None:
        """Delete a repository's folder, even if it is in use."""
        _delete(self._path_of(key))

    def keys_with_note(self, name: str, text: str) -> list[str]:
        """List the repositories whose folder has this note."""
        folders = (path for path in self.root.glob(f"{_FOLDER_PREFIX}*") if _read_note(path, name) == text)
        return [path.name.removeprefix(_FOLDER_PREFIX) for path in folders]

    def _trim(self) -> None:
        """Evict the least recently used folders until the rest fit, and any that has long been idle."""
        folders = []
        for path in self.root.glob(f"{_FOLDER_PREFIX}*"):
            with suppress(FileNotFoundError):
                last_used = 0.0 if path.name.startswith(_TRASH_PREFIX) else path.stat().st_mtime
                folders.append((last_used, _disk_usage(path), path))
        total = sum(size for _, size, _ in folders)
        idle_since = time.time() - MAX_IDLE_DAYS * 86400
        for last_used, size, path in sorted(folders):
            if total <= self.max_bytes and last_used > idle_since:
                break
            with _if_unused(path) as is_unused:
                if is_unused:
                    _delete(path)
                    total -= size
                    if not path.name.startswith(_TRASH_PREFIX):
                        self.usage.count("full" if last_used > idle_since else "idle")
        self.usage.note_size(total)
        # Other processes fill the same room, so this one counts on only a part of it.
        self._room = (self.max_bytes - total) // 8
        self._next_trim = time.monotonic() + _TRIM_INTERVAL_SECONDS

    def _path_of(self, key: str) -> Path:
        return self.root / f"{_FOLDER_PREFIX}{key}"


@contextmanager
def _if_unused(path: Path) -> Iterator[bool]:
    """Yield whether nobody holds the folder. If so, nobody can open it until the block ends."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except FileNotFoundError:
        yield False
        return
    try:
        is_unused = False
        with suppress(BlockingIOError, FileNotFoundError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            is_unused = os.path.samestat(os.fstat(descriptor), path.stat())
        yield is_unused
    finally:
        os.close(descriptor)


def _merge_small_packs(path: Path) -> None:
    """Join the small packs once there are many, since every git command opens them all."""
    with _if_unused(path) as is_unused:
        if not is_unused:
            return
        try:
            for leftover in path.glob("pack/tmp_*"):  # A killed fetch leaves these.
                leftover.unlink()
            small = [pack for pack in path.glob("pack/*.pack") if pack.stat().st_size < _SMALL_PACK_BYTES]
            if len(small) > MAX_SMALL_PACKS:
                _merge_packs(path, small)
        except (GitError, OSError):
            _delete(path)


def _merge_packs(path: Path, packs: list[Path]) -> None:
    store = ObjectStore([path])
    objects = as_lines({object_id for pack in packs for object_id in store.objects_in(pack)})
    name = store.git_into(
        path, "pack-objects", "--quiet", "--window=0", str(path / "pack/pack"), stdin=objects
    )
    merged = f"pack-{name.decode().strip()}"
    for pack in packs:
        if pack.stem != merged:
            for suffix in (".idx", ".rev", ".pack"):
                pack.with_suffix(suffix).unlink(missing_ok=True)


def _delete(path: Path) -> None:
    """Delete a folder in one step as others see it, so that nobody opens a half-deleted one."""
    trash = path.with_name(f"{_TRASH_PREFIX}{secrets.token_hex(8)}")
    with suppress(FileNotFoundError):
        path.rename(trash)
    shutil.rmtree(trash, ignore_errors=True)


def _disk_usage(path: Path) -> int:
    total = 0
    for file in path.rglob("*"):
        with suppress(FileNotFoundError):
            total += file.stat().st_blocks * 512
    return total


def _read_note(path: Path, name: str) -> str:
    try:
        return (path / name).read_text(errors="replace")
    except OSError:
        return ""
