"""Lists, reads and searches the files of one commit, wherever its objects came from."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

from msgspec import Struct

from pullgate.change.content import is_binary_name
from pullgate.change.line_patterns import compile_line_pattern
from pullgate.change.model import MAX_FILE_BYTES, TOO_LARGE
from pullgate.change.names import path_text
from pullgate.change.objects import ObjectStore
from pullgate.change.process import GitError

FOLDER_MODE = "040000"
SYMLINK_MODE = "120000"
SUBMODULE_MODE = "160000"
MAX_SEARCHED_FILE_BYTES = 1024 * 1024
_BATCH_BYTES = 16 * 1024 * 1024
# With more paths than this, listing the whole tree is quicker than matching each path.
_MAX_PATHS_TO_LOOK_UP = 200


class UnreadableFile(GitError):
    """Says that a file exists, but its content is too large or is missing from a partial clone."""


class TreeEntry(Struct, frozen=True, gc=False):
    """Names a file, link, submodule or folder in a snapshot."""

    path: str
    mode: str
    object_id: str
    """For a file this is its blob id, which is equal wherever the content is, and so makes a cache key."""

    @property
    def is_file(self) -> bool:
        """Tell whether this is a regular file, as opposed to a symlink, a submodule or a folder."""
        return self.mode.startswith("100")

    @property
    def has_content(self) -> bool:
        """Tell whether this can be read. The content of a symlink is its target, which is never followed."""
        return self.is_file or self.mode == SYMLINK_MODE


class Match(Struct, frozen=True):
    """Holds a line that a search found."""

    path: str
    line: int
    text: bytes


class Snapshot:
    """Gives the files of a commit or tree, each of which is read only when it is asked for.

    Every method blocks, so async code calls it in a thread. Listing never uses the network. Reading may: all
    the files that one call names and the cache lacks are fetched in one round trip. So ask for many files at
    once, with `read_many` or `read_each`, and never call `read` in a loop.
    """

    def __init__(self, store: ObjectStore, revision: str) -> None:
        self.store = store
        self.revision = revision
        """The id of the commit, or of a tree for work that is not committed."""

    @cached_property
    def files(self) -> Mapping[str, TreeEntry]:
        """Return every file, symlink and submodule by its path, in git's order."""
        return {path: entry for path, entry in self._everything.items() if entry.mode != FOLDER_MODE}

    @cached_property
    def _everything(self) -> dict[str, TreeEntry]:
        return {entry.path: entry for entry in self._list("-r", "-t", self.revision)}

    def entries(self, paths: Iterable[str], *, with_folders: bool = False) -> dict[str, TreeEntry]:
        """Look up the paths that name a file, symlink or submodule, without listing the whole tree."""
        wanted = [path for path in dict.fromkeys(paths) if is_well_formed(path)]
        if not wanted:
            return {}
        # A backslash may stand for a byte that is not UTF-8, which git would not match.
        has_escapes = any("\\" in path for path in wanted)
        if "_everything" in vars(self) or has_escapes or len(wanted) > _MAX_PATHS_TO_LOOK_UP:
            known = self._everything
        else:
            listed = self._list("-t", self.revision, "--", *(f":(literal){path}" for path in wanted))
            known = {entry.path: entry for entry in listed}
        found = (known[path] for path in wanted if path in known)
        return {entry.path: entry for entry in found if with_folders or entry.mode != FOLDER_MODE}

    def list_folder(self, folder: str = "") -> list[TreeEntry]:
        """List what is directly inside a folder, subfolders included. A missing folder holds nothing."""
        if not folder:
            return self._list(self.revision)
        if not is_well_formed(folder):
            return []
        return self._list(self.revision, "--", f":(literal){folder}/")

    def read(self, path: str) -> bytes | None:
        """Return a file's content, or None if the path names no file."""
        return self.read_many([path]).get(path)

    def read_many(self, paths: Iterable[str], *, skip_over: int | None = None) -> dict[str, bytes]:
        """Return the content of the paths that name a file, as `read_each` does, all at once."""
        return {entry.path: content for entry, content in self.read_each(paths, skip_over=skip_over)}

    def read_each(
        self, paths: Iterable[str], *, skip_over: int | None = None
    ) -> Iterator[tuple[TreeEntry, bytes]]:
        """Yield each path that names a file, with its content, holding only a few megabytes at a time.

        Files of more than `skip_over` bytes are left out. Any other file that can't be read raises
        `UnreadableFile`, so that it is never mistaken for one that doesn't exist.
        """
        sizes = self._readable(paths, skip_over)
        batch: list[TreeEntry] = []
        batch_bytes = 0
        for entry, size in sizes.items():
            batch.append(entry)
            batch_bytes += size
            if batch_bytes >= _BATCH_BYTES:
                yield from self._with_content(batch)
                batch, batch_bytes = [], 0
        yield from self._with_content(batch)

    def available(self, paths: Iterable[str]) -> list[str]:
        """Return the paths whose content can be had. A partial clone lacks some."""
        entries = [entry for entry in self.entries(paths).values() if entry.has_content]
        sizes = self.store.fetch_blobs(entry.object_id for entry in entries)
        return [entry.path for entry in entries if entry.object_id in sizes]

    def search(
        self, pattern: str, paths: Iterable[str] | None = None, *, regex: bool = False
    ) -> Iterator[Match]:
        """Yield the lines that hold `pattern`, in the given files or in all of them.

        Binary files and those over `MAX_SEARCHED_FILE_BYTES` are not searched. A regular expression runs on
        RE2, so it takes linear time whoever wrote it; an invalid one raises `re2.error`.
        """
        compiled = compile_line_pattern(pattern, regex=regex)
        if paths is None:
            paths = self.files
        text_paths = (path for path in paths if not is_binary_name(path))
        for entry, content in self.read_each(text_paths, skip_over=MAX_SEARCHED_FILE_BYTES):
            if not entry.is_file or b"\0" in content or not compiled.search(content):
                continue
            for number, line in enumerate(content.removesuffix(b"\n").split(b"\n"), 1):
                if compiled.search(line):
                    yield Match(entry.path, number, line)

    def _readable(self, paths: Iterable[str], skip_over: int | None) -> dict[TreeEntry, int]:
        """Fetch the files that `read_each` is to read, and return their sizes."""
        entries = [entry for entry in self.entries(paths).values() if entry.has_content]
        sizes = self.store.fetch_blobs(entry.object_id for entry in entries)
        readable = {}
        for entry in entries:
            size = sizes.get(entry.object_id)
            if size is None:
                raise UnreadableFile(
                    f"{entry.path} can't be read, because this clone lacks its content.",
                    f"`git show {self.revision[:12]}:{entry.path}` fetches it.",
                )
            if skip_over is not None and size > skip_over:
                continue
            if size > MAX_FILE_BYTES:
                raise UnreadableFile(f"{entry.path} can't be read, because it is {TOO_LARGE}.")
            readable[entry] = size
        return readable

    def _with_content(self, entries: list[TreeEntry]) -> Iterator[tuple[TreeEntry, bytes]]:
        contents = self.store.read(entry.object_id for entry in entries)
        return ((entry, contents[entry.object_id]) for entry in entries)

    def _list(self, *arguments: str) -> list[TreeEntry]:
        entries = []
        for row in path_text(self.store.git("ls-tree", "-z", *arguments)).split("\0")[:-1]:
            details, _, path = row.partition("\t")
            mode, _, object_id = details.split()
            entries.append(TreeEntry(path, mode, object_id))
        return entries


def is_well_formed(path: str) -> bool:
    """Tell whether a tree could hold this path. Git would resolve `a/../b` and refuse `/a`."""
    return "\0" not in path and {"", ".", ".."}.isdisjoint(path.split("/"))
