"""What `git diff -M` says of two sets of files."""

from collections.abc import Iterator, Mapping

from pullgate.change.model import FileChange
from pullgate.change.names import quote
from pullgate.change.scratch import scratch_repository


def compare_files(old: Mapping[str, bytes], new: Mapping[str, bytes]) -> tuple[FileChange, ...]:
    """The files that differ, by path, with hunks and contents. Blocks while git runs; thread-safe."""
    with scratch_repository() as scratch:
        stream = b"".join((*_commit(b"old", old), *_commit(b"new", new)))
        scratch.git("fast-import", "--quiet", "--depth=0", stdin=stream)
        return scratch.diff("refs/heads/old", "refs/heads/new")


def _commit(branch: bytes, files: Mapping[str, bytes]) -> Iterator[bytes]:
    yield b"commit refs/heads/%b\ncommitter pullgate <> 0 +0000\ndata 0\n" % branch
    for path, content in files.items():
        name = quote(path.encode(errors="backslashreplace"))
        yield b"M 100644 inline %b\ndata %d\n" % (name, len(content))
        yield content
        yield b"\n"
