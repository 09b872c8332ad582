"""Works out the exact content and mode of each path in a commit, from an agent's files or patch."""

import base64
import re
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath
from typing import Annotated, Literal

from msgspec import Meta, Struct

from pullgate.agents.approvals.policy import NotAllowed
from pullgate.agents.repository import Repository
from pullgate.agents.tools.call import BadArguments
from pullgate.agents.tools.commits.replacements import Replacement, replace_text
from pullgate.agents.tools.declaration import Arguments
from pullgate.agents.tools.file_encoding import LegacyEncoding, WideEncoding, encode_file
from pullgate.analysis.config import CONFIG_PATHS
from pullgate.change import patch
from pullgate.change.blob_ids import blob_id
from pullgate.change.diff import parse_diff
from pullgate.change.model import FileChange
from pullgate.change.names import quote
from pullgate.change.snapshot import Snapshot
from pullgate.change.tree_diff import inline_file, write_commits

MAX_FILES = 300
MAX_TOUCHED_BYTES = 20 << 20
PLAIN, EXECUTABLE, _FOLDER = "100644", "100755", "040000"
_MAX_DEPTH = 40
_CONFIG = {path.lower() for path in CONFIG_PATHS}
_NEW_MODE = re.compile(rb"^new (?:file )?mode (\d+)", re.MULTILINE)
# Windows and macOS read these as `.git` too.
_GIT_FOLDER = re.compile(r"(\.git|git~1)[. ]*(:.*)?", re.IGNORECASE)


class FileArgument(Arguments, frozen=True):
    """Gives one file's whole new content or edits of it, or deletes it."""

    path: Annotated[str, Meta(min_length=1, max_length=1000)]
    content: Annotated[str | None, Meta(description="The whole new file")] = None
    edits: Annotated[tuple[Replacement, ...], Meta(max_length=100, description="Instead of `content`")] = ()
    delete: bool = False
    encoding: Annotated[
        Literal["utf-8", "base64", LegacyEncoding, WideEncoding] | None,
        Meta(description="The one that gh_file named, if any; else UTF-8. Use base64 for exact bytes"),
    ] = None
    executable: Annotated[bool | None, Meta(description="Else the file keeps its mode")] = None


class Entry(Struct, frozen=True):
    """Describes one entry of a git tree."""

    mode: str
    sha: str


class Edit(Struct, frozen=True):
    """Holds one path's content before and after the commit."""

    path: str
    before: Entry | None
    old: bytes | None
    new: bytes | None
    """None deletes the file."""
    mode: str


class Trees:
    """Looks paths up in one repository's commits."""

    def __init__(self, repository: Repository) -> None:
        self.repository = repository

    async def entries(self, commit: str, paths: Iterable[str]) -> dict[str, Entry | None]:
        """Look up each path at a commit. A path that doesn't exist maps to None."""
        wanted = list(paths)
        return await self.repository.code.read(commit, lambda snapshot: _look_up(snapshot, wanted))


def _look_up(snapshot: Snapshot, paths: list[str]) -> dict[str, Entry | None]:
    parents = {str(parent): path for path in paths for parent in PurePosixPath(path).parents}
    found = snapshot.entries([*paths, *parents], with_folders=True)
    for parent, path in parents.items():
        if parent in found and found[parent].mode != _FOLDER:
            raise BadArguments(f"{path} lies under {PurePosixPath(parent).name}, which is not a folder.")
    entries: dict[str, Entry | None] = dict.fromkeys(paths)
    for path in found.keys() & entries.keys():
        entries[path] = Entry(found[path].mode, found[path].object_id)
    return entries


def _new_content(file: FileArgument, old: bytes | None) -> bytes | None:
    if [file.content is not None, bool(file.edits), file.delete].count(True) != 1:
        raise BadArguments(f"{file.path} needs exactly one of `content`, `edits` and `delete`.")
    if not file.edits:
        return decoded(file)
    if old is None:
        raise BadArguments(f"There is no {file.path} to edit.", "Give a new file's `content`.")
    return replace_text(file.path, old, file.edits, file.encoding)


def decoded(file: FileArgument) -> bytes | None:
    """Return the bytes of a file's `content`, or None if it has none."""
    if file.content is None:
        return None
    if file.encoding != "base64":
        return encode_file(file.path, file.content, file.encoding or "utf-8")
    try:
        return base64.b64decode("".join(file.content.split()), validate=True)
    except ValueError:
        raise BadArguments(f"The content of {file.path} is not base64.") from None


def edits_of(parent: Snapshot, files: tuple[FileArgument, ...], diff: str) -> list[Edit]:
    """List what differs from `parent`. The same arguments and files always give the same edits. Blocks."""
    patches = list(_patches(diff.removeprefix("\ufeff").encode()))
    paths = [file.path for file in files]
    paths += [path for change, _ in patches for path in (change.previous_path, change.path) if path]
    _check_paths(paths)
    entries = _look_up(parent, paths)
    old = _contents(parent, entries)
    results: dict[str, tuple[bytes | None, str | None]] = {
        file.path: (_new_content(file, old.get(file.path)), _mode_asked(file)) for file in files
    }
    for change, mode in patches:
        results |= _applied(change, mode, old, entries)
    edits = []
    for path, (new, mode) in results.items():
        before = entries[path]
        if new is None and before is None:
            raise BadArguments(f"There is no {path} to delete.")
        mode = mode or (before.mode if before else PLAIN)
        if new is None or before is None or (before.sha, before.mode) != (blob_id(new), mode):
            edits.append(Edit(path, before, old.get(path), new, mode))
    return edits


def commit_locally(parent: Snapshot, edits: list[Edit]) -> Snapshot:
    """Make a commit of the edits on this machine, and return its files. Blocks."""
    commands = [f"from {parent.revision}\n".encode()]
    for edit in edits:
        if edit.new is None:
            commands.append(b"D %b\n" % quote(edit.path.encode()))
        else:
            commands.append(inline_file(edit.path.encode(), edit.new, edit.mode))
    (commit,) = write_commits(parent.store, [commands])
    return Snapshot(parent.store, commit)


def plain_text(content: bytes) -> str | None:
    """Decode content that JSON can carry and a diff shows exactly: UTF-8 without a NUL. Else return None."""
    text = content.decode(errors="replace")
    return text if "\0" not in text and text.encode() == content else None


def _mode_asked(file: FileArgument) -> str | None:
    if file.executable is None:
        return None
    return EXECUTABLE if file.executable else PLAIN


def check_path(path: str) -> None:
    """Raise unless an agent may change the file at this path."""
    parts = path.split("/")
    odd = any(part in ("", ".", "..") or _GIT_FOLDER.fullmatch(part) for part in parts)
    if odd or "\\" in path or not path.isprintable() or len(parts) > _MAX_DEPTH:
        raise BadArguments(f"{path!r} is not a path in a repository.", "Write it as src/app.py.")
    if f"{path.lower()}/".startswith(".github/workflows/") or path.lower() == ".github":
        raise NotAllowed(f"Agents can't change workflows: {path}.", "A person has to make that change.")
    if path.lower() in _CONFIG:
        raise NotAllowed(f"Agents can't change Pullgate's settings: {path}.", "A person has to do that.")


def _check_paths(paths: list[str]) -> None:
    if len(paths) > MAX_FILES:
        raise BadArguments(f"A commit can change up to {MAX_FILES} files.", "Split it.")
    folders = set()
    for path in paths:
        check_path(path)
        parts = path.split("/")
        folders |= {"/".join(parts[:depth]) for depth in range(1, len(parts))}
    if clash := next((path for path in paths if path in folders or paths.count(path) > 1), None):
        raise BadArguments(f"{clash} is named twice, or as both a file and a folder.")


def _contents(snapshot: Snapshot, entries: dict[str, Entry | None]) -> dict[str, bytes]:
    present = {path: entry for path, entry in entries.items() if entry}
    for path, entry in present.items():
        if entry.mode not in (PLAIN, EXECUTABLE):
            raise BadArguments(f"{path} is a folder, a symlink or a submodule.", "Only files can be changed.")
    sizes = snapshot.store.fetch_blobs(entry.sha for entry in present.values())
    if sum(sizes[entry.sha] for entry in present.values()) > MAX_TOUCHED_BYTES:
        raise BadArguments(f"The files to change hold more than {MAX_TOUCHED_BYTES >> 20} MB.")
    return snapshot.read_many(present)


def _patches(diff: bytes) -> Iterator[tuple[FileChange, str | None]]:
    """Yield each file of a patch with its new mode, which `parse_diff` doesn't report."""
    head, *sections = re.split(rb"(?m)^(?=diff --git )", diff)
    # What comes before the first git header is a commit message, unless it is a plain diff.
    if not sections or b"\n+++ " in head:
        sections.insert(0, head)
    for section in sections:
        mode = _NEW_MODE.search(section)
        for change in parse_diff(section):
            if change.binary or change.link or (mode and mode[1].decode() not in (PLAIN, EXECUTABLE)):
                raise BadArguments(f"The patch has no text for {change.path}.", "Send binaries in `files`.")
            yield change, mode[1].decode() if mode else None


def _applied(
    change: FileChange, mode: str | None, old: dict[str, bytes], entries: dict[str, Entry | None]
) -> dict[str, tuple[bytes | None, str | None]]:
    """Apply one file's patch, and return the new content and mode of each path that it touches."""
    source = change.old_path
    before = entries[source]
    if (before is None) != (change.status == "added") or (change.previous_path and entries[change.path]):
        raise patch.PatchError(f"The patch and the branch disagree on whether {change.path} exists.")
    if before and blob_id(old[source]) != before.sha:
        raise BadArguments(f"{source} is a binary, which a patch can't move or change.", "Use `files`.")
    try:
        new = patch.apply(old.get(source, b""), change.hunks)
    except patch.PatchError as error:
        hint = error.hint
        if plain_text(old.get(source, b"")) is None:
            hint = "The file is not UTF-8, so a patch fits only its ASCII lines. Send it whole, in `files`."
        raise patch.PatchError(f"{source}: {error.message}", hint) from None
    if change.status == "removed":
        return {source: (new or None, None)}
    return {source: (None, None), change.path: (new, mode or (before.mode if before else None))}
