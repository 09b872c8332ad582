"""A temporary bare repository, in which every diff is made.

It borrows a real repository's objects and nothing else. So no config, attribute, diff driver or hook
can change a diff or run a program, and the real repository is never written to.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import Struct
from msgspec.structs import replace

from pullgate.change.content import is_binary_name
from pullgate.change.diff import parse_diff
from pullgate.change.model import MAX_FILE_BYTES, MAX_FILES, TOO_LARGE, TOO_MANY_FILES, Commit, FileChange
from pullgate.change.names import path_text, quote
from pullgate.change.process import bare_environment, run_git

_RAW = re.compile(rb":(\d+) (\d+) (\w+) (\w+) (?:R\d+\0[^\0]*|\w+)\0([^\0]*)\0")
_SUBMODULE = b"160000"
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


class Entry(Struct, frozen=True):
    """A changed path and its blobs' ids; None where a side is absent or is a submodule."""

    path: str
    old: str | None
    new: str | None


class Scratch:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._environment = bare_environment(directory) | {"GIT_DIR": str(directory)}

    def git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        return run_git(self.directory, self._environment, *arguments, stdin=stdin)

    def diff(self, old: str, new: str) -> tuple[FileChange, ...]:
        """The files that differ between two trees or commits, with their contents."""
        entries, patch = _split_raw(self.git("diff-tree", "-r", "-M", "-z", "--raw", "-p", old, new))
        pairs = list(zip(parse_diff(patch), entries, strict=True))
        wanted = [
            entry for file, entry in pairs[:MAX_FILES] if _has_content(file) and not _is_all_shown(file)
        ]
        blobs = self.read(blob for entry in wanted for blob in (entry.old, entry.new) if blob)
        return (
            *(_filled(file, entry, blobs) for file, entry in pairs[:MAX_FILES]),
            *(replace(file, unread=TOO_MANY_FILES) for file, _ in pairs[MAX_FILES:]),
        )

    def entries(self, old: str, new: str) -> list[Entry]:
        """What differs, from the trees alone: no blob is read, so no rename is seen."""
        return _split_raw(self.git("diff-tree", "-r", "-z", "--raw", old, new))[0]

    def patches(self, commits: Sequence[str]) -> tuple[Commit, ...]:
        """Each commit's own patch, without contents."""
        if not commits:
            return ()
        output = self.git("diff-tree", "--stdin", "--always", "--root", "-M", "-p", stdin=_lines(commits))
        # No line of a patch is a bare id.
        patches = re.split(rb"(?m)^[0-9a-f]{40,64}\n", output)[1:]
        return tuple(Commit(sha, parse_diff(patch)) for sha, patch in zip(commits, patches, strict=True))

    def sizes(self, blobs: Iterable[str]) -> dict[str, int]:
        """Those that a partial clone lacks are left out."""
        request = _lines(dict.fromkeys(blobs))
        output = self.git("cat-file", "--batch-check", "--buffer", stdin=request) if request else b""
        rows = (line.split() for line in output.decode().splitlines())
        return {row[0]: int(row[2]) for row in rows if row[1] == "blob"}

    def read(self, blobs: Iterable[str]) -> dict[str, bytes]:
        """Those that are missing or over the limit are left out."""
        sizes = {blob: size for blob, size in self.sizes(blobs).items() if size <= MAX_FILE_BYTES}
        output = self.git("cat-file", "--batch=", "--buffer", stdin=_lines(sizes)) if sizes else b""
        contents, start = {}, 0
        for blob, size in sizes.items():
            start = output.index(b"\n", start) + 1
            contents[blob] = output[start : start + size]
            start += size + 1
        return contents


@contextmanager
def scratch_repository(borrowed: Path | None = None, object_format: str = "sha1") -> Iterator[Scratch]:
    """`borrowed` is a real repository's folder of objects."""
    with TemporaryDirectory(prefix="pullgate-") as name:
        directory = Path(name).absolute()
        (directory / "refs").mkdir()
        (directory / "objects/info").mkdir(parents=True)
        (directory / "HEAD").write_text("ref: refs/heads/none\n")
        (directory / "config").write_text(_CONFIG.format(limit=MAX_FILE_BYTES, object_format=object_format))
        if borrowed:
            (directory / "objects/info/alternates").write_bytes(quote(bytes(borrowed)) + b"\n")
        yield Scratch(directory)


def _lines(ids: Iterable[str]) -> bytes:
    return "".join(f"{name}\n" for name in ids).encode()


def _split_raw(output: bytes) -> tuple[list[Entry], bytes]:
    entries, at = [], 0
    while record := _RAW.match(output, at):
        old_mode, new_mode, old, new, path = record.groups()
        entries.append(Entry(path_text(path), _blob(old_mode, old), _blob(new_mode, new)))
        at = record.end()
    return entries, output[at + 1 :]


def _blob(mode: bytes, name: bytes) -> str | None:
    return None if mode in (b"000000", _SUBMODULE) else name.decode()


def _has_content(file: FileChange) -> bool:
    return not file.link and not (file.binary and is_binary_name(file.path))


def _is_all_shown(file: FileChange) -> bool:
    return file.status == "added" and len(file.hunks) == 1


def _filled(file: FileChange, entry: Entry, blobs: dict[str, bytes]) -> FileChange:
    if not _has_content(file):
        return file
    if _is_all_shown(file):
        *lines, last = file.hunks[0].lines
        ending = [] if last.startswith(b"\\") else [last, b""]
        return replace(file, new=b"\n".join(lines + ending).replace(b"\n+", b"\n")[1:])
    if entry.new and entry.new not in blobs:
        return replace(file, unread=TOO_LARGE)
    return replace(file, old=blobs.get(entry.old or ""), new=blobs.get(entry.new or ""))
