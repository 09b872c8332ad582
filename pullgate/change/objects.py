"""Reads git objects through a temporary bare repository.

The temporary repository borrows the objects of a clone or of the cache, and nothing else. So no config,
attribute, diff driver or hook can change a result or run a program, and a clone is never written to.
"""

import hashlib
import os
import shutil
import threading
import weakref
from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import mkdtemp
from typing import IO, NamedTuple

from pullgate.change.model import MAX_FILE_BYTES
from pullgate.change.names import quote
from pullgate.change.process import GitError, bare_environment, run_git, run_git_to_file

MAX_KEPT_BYTES = 128 * 1024 * 1024
_INDEX_HEADER = b"\xfftOc\0\0\0\2"
_INDEX_IDS_START = len(_INDEX_HEADER) + 256 * 4
_CONFIG = """\
[core]
bare = true
repositoryFormatVersion = 1
compression = 0
fsync = none
bigFileThreshold = {limit}
[fastimport]
unpackLimit = 0
[extensions]
objectFormat = {object_format}
"""


class ObjectInfo(NamedTuple):
    """Holds an object's kind, such as `commit` or `blob`, and its size in bytes."""

    kind: str
    size: int


class _Extent(NamedTuple):
    """Says where an object's content is in the file of unpacked objects."""

    start: int
    size: int


class ObjectStore:
    """Gives access to the objects in the `borrowed` folders, and holds any that are written to it.

    Its own folder is deleted when nothing refers to the store any more, so a snapshot stays readable for as
    long as somebody holds it. All methods block, and may be called from several threads.
    """

    def __init__(self, borrowed: Sequence[Path] = (), object_format: str = "sha1") -> None:
        self.directory = Path(mkdtemp(prefix="pullgate-")).absolute()
        weakref.finalize(self, shutil.rmtree, self.directory, ignore_errors=True)
        self.objects = self.directory / "objects"
        self.object_format = object_format
        self._known: dict[str, ObjectInfo] = {}
        self._kept: dict[str, _Extent] = {}
        self._unpacking = threading.Lock()
        self.environment = bare_environment(self.directory) | {"GIT_DIR": str(self.directory)}

        (self.directory / "refs").mkdir()
        (self.objects / "info").mkdir(parents=True)
        (self.directory / "HEAD").write_text("ref: refs/heads/none\n")
        config = _CONFIG.format(limit=MAX_FILE_BYTES, object_format=object_format)
        (self.directory / "config").write_text(config)
        alternates = b"".join(quote(bytes(folder)) + b"\n" for folder in borrowed)
        (self.objects / "info/alternates").write_bytes(alternates)

    def git(self, *arguments: str, stdin: bytes | IO[bytes] = b"") -> bytes:
        """Run a git command on these objects and return its output."""
        return run_git(self.directory, self.environment, *arguments, stdin=stdin)

    def git_into(self, objects: Path, *arguments: str, stdin: bytes | IO[bytes]) -> bytes:
        """Run a git command that reads and writes another folder of objects instead of these."""
        environment = self.environment | {"GIT_OBJECT_DIRECTORY": str(objects)}
        return run_git(self.directory, environment, *arguments, stdin=stdin)

    def objects_in(self, pack: Path) -> list[str]:
        """List the ids of the objects in a pack, from its index. See gitformat-pack(5) for the layout."""
        index = pack.with_suffix(".idx").read_bytes()
        id_bytes = hashlib.new(self.object_format, usedforsecurity=False).digest_size
        # The table before the ids ends with their number.
        count = int.from_bytes(index[_INDEX_IDS_START - 4 : _INDEX_IDS_START], "big")
        end = _INDEX_IDS_START + count * id_bytes
        if not index.startswith(_INDEX_HEADER) or len(index) < end:
            raise GitError(f"The index of {pack.name} is damaged.")
        return [index[start : start + id_bytes].hex() for start in range(_INDEX_IDS_START, end, id_bytes)]

    def describe(self, object_ids: Iterable[str]) -> dict[str, ObjectInfo]:
        """Return the kind and size of each of these objects that is on this machine."""
        wanted = list(dict.fromkeys(object_ids))
        unknown = [object_id for object_id in wanted if object_id not in self._known]
        if unknown:
            listing = self.git("cat-file", "--batch-check", "--buffer", stdin=as_lines(unknown))
            for object_id, kind, *size in map(str.split, listing.decode().splitlines()):
                if kind != "missing":
                    self._known[object_id] = ObjectInfo(kind, int(size[0]))
        return {object_id: self._known[object_id] for object_id in wanted if object_id in self._known}

    def sizes(self, object_ids: Iterable[str]) -> dict[str, int]:
        """Return the size in bytes of each of these objects that is on this machine."""
        return {object_id: info.size for object_id, info in self.describe(object_ids).items()}

    def fetch_blobs(self, blob_ids: Iterable[str]) -> dict[str, int]:
        """Make these blobs readable, and return the sizes of those that are.

        A local store has nowhere to fetch from, so the blobs that a partial clone lacks are left out.
        """
        return self.sizes(blob_ids)

    def fetch_small_blobs(self, blob_ids: Iterable[str]) -> dict[str, int]:
        """Return the sizes of those blobs that are here, or that are small enough to be worth fetching."""
        return self.sizes(blob_ids)

    def read(self, object_ids: Iterable[str]) -> dict[str, bytes]:
        """Return the content of objects that are known to be on this machine, by id.

        Several analyses search the same files, and unpacking them is most of that work. So up to
        `MAX_KEPT_BYTES` of them stay unpacked, in a file in the store's folder.
        """
        wanted = list(dict.fromkeys(object_ids))
        if not wanted:
            return {}
        with self._unpacking, (self.directory / "unpacked").open("a+b") as file:
            kept_bytes = file.seek(0, os.SEEK_END)
            fresh = self._unpack([object_id for object_id in wanted if object_id not in self._kept], file)
            contents = {}
            for object_id in wanted:
                extent = fresh.get(object_id) or self._kept[object_id]
                contents[object_id] = os.pread(file.fileno(), extent.size, extent.start)
            if file.tell() <= MAX_KEPT_BYTES:
                self._kept |= fresh
            else:
                file.truncate(kept_bytes)
        return contents

    def _unpack(self, object_ids: list[str], file: IO[bytes]) -> dict[str, _Extent]:
        """Append objects to a file that is positioned at its end, and return where they are."""
        if not object_ids:
            return {}
        start = file.tell()
        command = ("cat-file", "--batch=%(objectsize)", "--buffer")
        run_git_to_file(file, self.directory, self.environment, *command, stdin=as_lines(object_ids))
        file.seek(start)
        extents = {}
        for object_id in object_ids:
            # Each object has its size on a line before it, and a line feed after it.
            header = file.readline().strip()
            if not header.isdigit():
                raise GitError(f"The object {object_id} is missing.")
            extents[object_id] = _Extent(file.tell(), int(header))
            file.seek(int(header) + 1, os.SEEK_CUR)
        return extents


def as_lines(items: Iterable[str]) -> bytes:
    """Join items, such as object ids, into the input of a git command that takes one on each line."""
    return "".join(f"{item}\n" for item in items).encode()
