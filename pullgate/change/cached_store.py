"""Reads one repository's objects from the cache, and fetches those that it lacks."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from pullgate.change.cache import CacheFolder
from pullgate.change.commits import CommitInfo, read_commits
from pullgate.change.objects import ObjectStore, as_lines
from pullgate.change.process import GitError
from pullgate.change.protocol import FetchRequest, PackTooLarge

SMALL_BLOB_BYTES = 1024 * 1024
_BLOBS_IN_A_REQUEST = 20_000
MAX_BLOBS_TRIED = 32
_PARALLEL_TRIES = 8
_EMPTY_PACK_BYTES = 32
# Each pack takes at least a disk block, and so does its index.
_PACK_OVERHEAD_BYTES = 8192
_COMPLETE_COMMIT = "complete-commit"
"""Names the note with a commit whose trees are all in the cache, so that a fetch can build on them."""

Download = Callable[[FetchRequest, IO[bytes]], None]
"""Sends a request to the git host, and blocks until the pack is in the file."""


class CacheDamaged(GitError):
    """Says that the cache could not be read or written. It has been emptied, so another try may work."""


class CachedStore(ObjectStore):
    """Gives access to a remote repository's objects, through its folder in the cache."""

    def __init__(self, folder: CacheFolder, download: Download) -> None:
        super().__init__([folder.path])
        self._folder = folder
        self._download = download

    def git(self, *arguments: str, stdin: bytes | IO[bytes] = b"") -> bytes:
        """Run a git command. A failure is taken for damage to the cache."""
        with self._discarding_on_failure():
            return super().git(*arguments, stdin=stdin)

    def read(self, object_ids: Iterable[str]) -> dict[str, bytes]:
        """Return the content of objects that have been fetched."""
        with self._discarding_on_failure():
            return super().read(object_ids)

    def fetch_blobs(self, blob_ids: Iterable[str]) -> dict[str, int]:
        """Fetch those of the blobs that the cache lacks, and return the sizes of all."""
        wanted = list(dict.fromkeys(blob_ids))
        sizes = self.sizes(wanted)
        missing = [blob for blob in wanted if blob not in sizes]
        for start in range(0, len(missing), _BLOBS_IN_A_REQUEST):
            self._fetch(FetchRequest(missing[start : start + _BLOBS_IN_A_REQUEST]))
        sizes |= self.sizes(missing)
        with self._discarding_on_failure():
            if len(sizes) < len(wanted):
                raise GitError("a file that was just fetched is missing")
        return sizes

    def fetch_small_blobs(self, blob_ids: Iterable[str]) -> dict[str, int]:
        """Fetch those of the blobs that turn out to be small, and return the sizes of all that are here.

        A host doesn't tell a blob's size, so each is asked for alone and given up once it proves large. Only
        the first `MAX_BLOBS_TRIED` that the cache lacks are tried.
        """

        def fetch_if_small(blob: str) -> None:
            with suppress(PackTooLarge):
                self._fetch(FetchRequest([blob], max_bytes=SMALL_BLOB_BYTES))

        wanted = list(dict.fromkeys(blob_ids))
        sizes = self.sizes(wanted)
        missing = [blob for blob in wanted if blob not in sizes][:MAX_BLOBS_TRIED]
        with ThreadPoolExecutor(_PARALLEL_TRIES) as threads:
            list(threads.map(fetch_if_small, missing))
        return sizes | self.sizes(missing)

    def fetch_new_commits(
        self, heads: Sequence[str], base: str, *, with_files: bool
    ) -> dict[str, CommitInfo]:
        """Fetch and return the commits that `heads` have and `base` lacks, and none of the history below.

        With `with_files`, the trees and small blobs that are new in those commits come along.
        """
        # A host passes over a `have` that it doesn't know, and would then send all of history. Wanting the
        # base as well adds nothing to the pack, and turns that case into an error.
        wants = list(dict.fromkeys([*heads, base]))
        if with_files:
            pack = self._fetch(FetchRequest(wants, f"blob:limit={SMALL_BLOB_BYTES}", haves=[base]))
            with self._discarding_on_failure():
                return _commits_in(self, pack)
        # Commits without their trees stay out of the cache, where they would pass for whole ones.
        scratch = ObjectStore()
        pack = self._fetch(FetchRequest(wants, "tree:0", haves=[base]), into=scratch.objects)
        return _commits_in(scratch, pack)

    def fetch_commits(self, commits: Sequence[str]) -> None:
        """Fetch those of the commits that the cache lacks, with their trees but without their parents."""
        earlier = self._folder.read_note(_COMPLETE_COMMIT)
        others = [commit for commit in dict.fromkeys(commits) if commit != earlier]
        present = self.sizes(others)
        absent = [commit for commit in others if commit not in present]
        if absent:
            # Trees mostly stay the same, so only their differences from an earlier commit's are sent.
            haves = list(self.sizes([earlier])) if re.fullmatch("[0-9a-f]{40}", earlier) else []
            self._fetch(FetchRequest(absent, haves=haves, is_shallow=True))

    def fetch_trees(self, commits: Sequence[str]) -> None:
        """Fetch what is needed to list every file of these commits."""
        self.fetch_commits(commits)
        # A commit that came with `fetch_new_commits` lacks any tree that it shares with older history.
        options = ("--objects", "--no-walk", "--filter=blob:none", "--missing=print", "--quiet", "--stdin")
        missing_trees = self.git("rev-list", *options, stdin=as_lines(commits)).decode().split()
        if missing_trees:
            self._fetch(FetchRequest([tree.removeprefix("?") for tree in missing_trees]))
        with self._discarding_on_failure():
            self._folder.write_note(_COMPLETE_COMMIT, commits[0])

    def _fetch(self, request: FetchRequest, into: Path | None = None) -> Path | None:
        """Add a pack to the cache, or to another folder of objects. Return its path, unless it is empty."""
        objects = into or self._folder.path
        with self._discarding_on_failure(), TemporaryFile(dir=objects) as pack:
            self._download(request, pack)
            size = pack.tell()
            if size <= _EMPTY_PACK_BYTES:
                return None
            pack.seek(0)
            output = self.git_into(objects, "index-pack", "--stdin", "--fix-thin", stdin=pack)
            self._folder.bytes_added += size + _PACK_OVERHEAD_BYTES
            return objects / "pack" / f"pack-{output.split()[1].decode()}.pack"

    @contextmanager
    def _discarding_on_failure(self) -> Iterator[None]:
        try:
            yield
        except CacheDamaged:
            raise
        except (GitError, OSError) as error:
            self._folder.discard()
            raise CacheDamaged(f"The git cache in {self._folder.path.parent} failed: {error}") from None


def _commits_in(store: ObjectStore, pack: Path | None) -> dict[str, CommitInfo]:
    if pack is None:
        return {}
    object_ids = store.objects_in(pack)
    described = store.describe(object_ids)
    if not described.keys() >= set(object_ids):
        raise GitError("an object that was just fetched is missing")
    return read_commits(store, (object_id for object_id, info in described.items() if info.kind == "commit"))
