"""Gives the masked view of a change and its two snapshots. No code reaches a model in any other way."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Literal

from msgspec import Struct

from pullgate.analysis import paths
from pullgate.analysis.config import Config
from pullgate.analysis.scope import scope
from pullgate.analysis.text import FileText
from pullgate.change.globs import matcher
from pullgate.change.model import Change, FileChange
from pullgate.change.snapshot import MAX_SEARCHED_FILE_BYTES, Snapshot
from pullgate.llm.masking import Scrubber, is_sensitive, masked_text

IDENTIFIER = re.compile(r"[A-Za-z_]\w*", re.ASCII)

Side = Literal["head", "base"]
_Version = Side | Literal["base_tip"]
Lines = dict[int, str]
"""A file's masked lines by number. Where only a patch is known, the numbers have gaps."""


class FoundLine(Struct, frozen=True):
    """Holds a masked line and its place."""

    path: str
    line: int
    text: str


class Workspace:
    """Reads and searches what a model may see. Every method blocks."""

    def __init__(self, change: Change, config: Config) -> None:
        self.change = change
        self._is_ignored = matcher(config.review.ignore)
        self._lines: dict[tuple[_Version, str], Lines | None] = {}
        # A file holds the same credentials under its other name.
        self._renamed_credentials = {
            path
            for file in change.files
            if file.previous_path and (is_sensitive(file.previous_path) or is_sensitive(file.path))
            for path in (file.previous_path, file.path)
        }

    @property
    def has_repository(self) -> bool:
        """Tell whether there is more to read than the diff."""
        return self.change.head is not None

    def holds_credentials(self, path: str) -> bool:
        """Tell whether a file is, or was, named like one that holds credentials."""
        return path in self._renamed_credentials or is_sensitive(path)

    def is_hidden(self, path: str) -> bool:
        """Tell whether nothing of a file may go to a model."""
        return self._is_ignored(path) or self.holds_credentials(path)

    @cached_property
    def changed_files(self) -> dict[str, FileChange]:
        """Return the changed text files that are not ignored, vendored or generated, by path."""
        files = {}
        for file in self.change.files:
            if file.link or not paths.is_handwritten(file.path):
                continue
            scoped = scope(file, self._is_ignored)
            is_deleted_text = file.status == "removed" and bool(file.hunks)
            if scoped.file and (scoped.report.coverage == "full" or is_deleted_text):
                files[file.path] = scoped.file
        return files

    @cached_property
    def _changed_texts(self) -> dict[tuple[_Version, str], FileText]:
        texts: dict[tuple[_Version, str], FileText] = {}
        for file in self.changed_files.values():
            if file.status != "removed":
                texts["head", file.path] = FileText(file)
            if file.status != "added":
                texts["base", file.old_path] = FileText(file, before=True)
        return texts

    @cached_property
    def scrub(self) -> Scrubber:
        """Return the function that masks the change's secrets wherever they recur."""
        return Scrubber(secret for text in self._changed_texts.values() for secret in text.secrets)

    def mask(self, text: str) -> str:
        """Mask text that is not a file, such as a description."""
        return self._masked(FileText(FileChange("", "added", new=text.encode(errors="replace"))))

    def lines(self, path: str, side: Side = "head") -> Lines | None:
        """Return a file's lines, or None if it is missing, hidden, binary, a link or too large."""
        return self.read([path], side).get(path)

    def read(self, wanted: Iterable[str], side: _Version = "head") -> dict[str, Lines]:
        """Return the lines of each of these files that can be read, fetching them all at once."""
        visible = [path for path in dict.fromkeys(wanted) if not self.is_hidden(path)]
        unread = [path for path in visible if (side, path) not in self._lines]
        texts = {text.path: text for text in self._texts(unread, side)}
        for path in unread:
            self._lines[side, path] = self._numbered(texts[path]) if path in texts else None
        return {path: lines for path in visible if (lines := self._lines[side, path]) is not None}

    def paths(self, side: Side = "head") -> list[str]:
        """List the files that are not hidden."""
        snapshot = self._snapshot(side)
        entries = snapshot.files.values() if snapshot else ()
        return [entry.path for entry in entries if entry.is_file and not self.is_hidden(entry.path)]

    def search(
        self, pattern: str, within: Iterable[str], side: Side = "head", *, regex: bool = False
    ) -> Iterator[FoundLine]:
        """Yield the lines of these files that hold the pattern. An invalid one raises `re2.error`."""
        snapshot = self._snapshot(side)
        if snapshot is None:
            return
        for match in snapshot.search(pattern, within, regex=regex):
            masked = (self.lines(match.path, side) or {}).get(match.line)
            if masked is None:
                continue
            has_mask = masked != _one_row(match.text.decode("utf-8-sig", "replace"))
            # Whether a pattern matches a secret would tell the secret, one character at a time.
            if not has_mask or (not regex and pattern in masked):
                yield FoundLine(match.path, match.line, masked)

    def available(self, wanted: Iterable[str], side: Side = "head") -> list[str]:
        """Return those of these files whose content is at hand. A partial clone lacks some."""
        snapshot = self._snapshot(side)
        return snapshot.available(wanted) if snapshot else []

    def _snapshot(self, side: _Version) -> Snapshot | None:
        if side == "head":
            return self.change.head
        if side == "base_tip" and self.change.base_tip is not None:
            return self.change.base_tip
        return self.change.base

    def _texts(self, wanted: list[str], side: _Version) -> Iterator[FileText]:
        changed = self._changed_texts
        yield from (changed[side, path] for path in wanted if (side, path) in changed)
        others = [path for path in wanted if (side, path) not in changed]
        snapshot = self._snapshot(side)
        if snapshot is None or not others:
            return
        for entry, content in snapshot.read_each(
            snapshot.available(others), skip_over=MAX_SEARCHED_FILE_BYTES
        ):
            if entry.is_file and b"\0" not in content:
                yield FileText(FileChange(entry.path, "added", new=content))

    def _masked(self, text: FileText) -> str:
        return self.scrub(masked_text(text))

    def _numbered(self, text: FileText) -> Lines:
        rows = self._masked(text).removesuffix("\n").split("\n") if text.data else []
        return {text.number_of(index): _one_row(row) for index, row in enumerate(rows)}


def relative_path(path: str) -> str:
    """Return a path that a model has written as the snapshots spell it. The root is the empty path."""
    path = path.removeprefix("./").strip("/")
    return "" if path == "." else path


def _one_row(line: str) -> str:
    """Replace the rarer line breaks, with which a line of code could pass for one of our headings."""
    return " ".join(line.splitlines())
