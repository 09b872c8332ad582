"""Reads a change from git objects, in the same way for a clone and for the cache."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from pullgate.change.additions import plain_additions, read_additions
from pullgate.change.authors import is_by_agent
from pullgate.change.commits import CommitInfo
from pullgate.change.content import is_binary_name
from pullgate.change.edits import Edit, list_edits
from pullgate.change.history import CommitEdits, list_history_edits, read_history
from pullgate.change.model import (
    MAX_FILE_BYTES,
    MAX_FILES,
    MAX_HISTORY_COMMITS,
    MAX_TOTAL_BYTES,
    TOO_LARGE,
    TOO_LARGE_IN_TOTAL,
    TOO_MANY_FILES,
    Change,
    FileChange,
    PathFilter,
    no_path,
)
from pullgate.change.snapshot import Snapshot
from pullgate.change.tree_diff import patch_edits, patch_trees, with_contents

MAX_ATTRIBUTE_FILES = 100
NOT_FETCHED = "this clone lacks its content; `git diff` of the same commits fetches it"


class ChangeReader:
    """Reads a change in two steps, so that a caller knows its `size` before the memory is spent.

    Making the reader lists the edits and fetches their blobs, all in one round trip. `read` diffs them.
    """

    def __init__(
        self,
        base: Snapshot,
        head: Snapshot,
        base_tip: Snapshot,
        commits: Sequence[CommitInfo] = (),
        ignored: PathFilter = no_path,
    ) -> None:
        """`base` is the merge base of `head` and `base_tip`. `commits` lead from it, parents first."""
        self._store = head.store
        self._base = base
        self._head = head
        self._base_tip = base_tip
        self._ignored = ignored
        self._by_agent = any(map(is_by_agent, commits))
        self._edits = list_edits(self._store, base.revision, head.revision)
        if [(commit.parents, commit.sha) for commit in commits] == [((base.revision,), head.revision)]:
            self._history = [CommitEdits(commits[0], [[]])]  # The final diff shows all of a lone commit.
        else:
            self._history = list_history_edits(
                self._store, commits[:MAX_HISTORY_COMMITS], self._edits, ignored
            )
        self._unread_commits = len(commits) - len(self._history)
        attribute_files = base_tip.entries(_attribute_paths(edit.path for edit in self._edits)).values()
        self._attribute_blobs = {entry.path: entry.object_id for entry in attribute_files if entry.is_file}

        # What comes first gets the room, so the final files go before all else.
        earlier = [edit for entry in self._history for edits in entry.by_parent for edit in edits]
        ranked = [*sorted(self._edits, key=self._rank), *earlier]
        self._sizes = self._store.fetch_blobs(
            [*self._attribute_blobs.values(), *self._worth_fetching(ranked)]
        )
        self._left_out: dict[str, str] = {}
        self.size = 0
        """The number of bytes in the blobs that `read` will diff."""
        for blob in _blobs_of(ranked):
            self._allot_room(blob)

    def read(self) -> Change:
        """Return the change, with its hunks and contents."""
        files = limit_files(self._changed_files(), self._ignored)
        # Without a `.gitattributes` that a partial clone lacks, more is reviewed, never less.
        present = {path: blob for path, blob in self._attribute_blobs.items() if blob in self._sizes}
        contents = self._store.read(present.values())
        return Change(
            files,
            history=read_history(self._store, self._history, self._left_out),
            history_unread=self._unread_commits,
            attributes={path: contents[blob] for path, blob in present.items()},
            base=self._base,
            head=self._head,
            by_agent=self._by_agent,
            base_tip=self._base_tip,
        )

    def _changed_files(self) -> Sequence[FileChange]:
        store, revisions = self._store, (self._base.revision, self._head.revision)
        if self._left_out:
            (patched,) = patch_edits(store, [self._edits], self._left_out)
            return with_contents(store, patched, self._left_out)
        added = plain_additions(self._edits)
        if not added:
            return with_contents(store, patch_trees(store, *revisions), {})
        has_others = len(added) < len(self._edits)
        patched = patch_trees(store, *revisions, "--diff-filter=a") if has_others else []
        files = dict(zip((edit.name for _, edit in patched), with_contents(store, patched, {}), strict=True))
        files |= read_additions(store, added)
        return [files[edit.name] for edit in self._edits]

    def _is_dispensable(self, edit: Edit) -> bool:
        return is_binary_name(edit.path) or self._ignored(edit.path)

    def _rank(self, edit: Edit) -> tuple[bool, bool]:
        return self._is_dispensable(edit), edit.new is None

    def _worth_fetching(self, edits: Sequence[Edit]) -> list[str]:
        """Choose the blobs to read: all but those of large files that are ignored or named as binaries.

        A change's small new blobs are fetched together with its commits. So one that is absent is either
        large, or a copy of content that the base's history already holds. Such a copy may be text under a
        binary's name, so it is fetched too, unless its file is ignored or has only moved.
        """
        dispensable = {edit for edit in edits if self._is_dispensable(edit)}
        removed = {edit.old_blob for edit in edits if edit.new is None}
        may_be_text = [
            edit.new_blob
            for edit in edits
            if edit in dispensable and edit.new_blob not in removed and not self._ignored(edit.path)
        ]
        self._store.fetch_small_blobs(filter(None, may_be_text))
        present = self._store.sizes(edit.new_blob for edit in dispensable if edit.new_blob)
        wanted = []
        for edit in edits:
            is_removed_text = edit.new is None and not is_binary_name(edit.path)
            if edit not in dispensable or edit.new_blob in present or is_removed_text:
                wanted.append(edit)
        return _blobs_of(wanted)

    def _allot_room(self, blob: str) -> None:
        size = self._sizes.get(blob)
        if size is None:
            self._left_out[blob] = NOT_FETCHED
        elif size > MAX_FILE_BYTES:
            self._left_out[blob] = TOO_LARGE
        elif self.size + size > MAX_TOTAL_BYTES:
            self._left_out[blob] = TOO_LARGE_IN_TOTAL
        else:
            self.size += size


def limit_files(files: Iterable[FileChange], ignored: PathFilter) -> tuple[FileChange, ...]:
    """Mark the files beyond `MAX_FILES` as unread. Those that no rule would read don't count."""
    limited = []
    count = 0
    for file in files:
        is_binary = file.binary and is_binary_name(file.path)
        if not (file.status == "removed" or is_binary or ignored(file.path)):
            count += 1
            if count > MAX_FILES:
                file = replace(file, old=None, new=None, unread=TOO_MANY_FILES)
        limited.append(file)
    return tuple(limited)


def _blobs_of(edits: Iterable[Edit]) -> list[str]:
    blobs = (blob for edit in edits for blob in (edit.new_blob, edit.old_blob) if blob)
    return list(dict.fromkeys(blobs))


def _attribute_paths(changed: Iterable[str]) -> list[str]:
    """List where a `.gitattributes` would govern one of these paths, the shallowest first."""
    folders = {""}
    for path in changed:
        folders.update(path[: index + 1] for index, character in enumerate(path) if character == "/")
    ranked = sorted(folders, key=lambda folder: (folder.count("/"), folder))
    return [f"{folder}.gitattributes" for folder in ranked[:MAX_ATTRIBUTE_FILES]]
