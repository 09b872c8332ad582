"""Turns a model's edits into a patch that is known to apply, shows no secret and breaks no rule."""

import re
from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from pullgate.analysis import paths
from pullgate.analysis.analyzer import analyze
from pullgate.analysis.config import CONFIG_PATHS, Config
from pullgate.analysis.secrets import holds_mask
from pullgate.analysis.text import FileText
from pullgate.analysis.verdict import blocks
from pullgate.change.diff import parse_diff
from pullgate.change.model import Change, FileChange
from pullgate.change.names import quote
from pullgate.change.patch import PatchError, apply
from pullgate.change.reading import ChangeReader
from pullgate.change.snapshot import Snapshot
from pullgate.change.tree_diff import inline_file, write_commits
from pullgate.discipline.ci_files import CI_DEFINITION, CI_PART
from pullgate.discipline.gate import touches_ledger
from pullgate.fix_ci.suggestions import Suggestion, can_be_posted, suggestions_for
from pullgate.llm.workspace import Workspace, relative_path

_LINE_END = re.compile(r"(?:\r\n|(?<!\r)\n)")


class Edit(Struct, frozen=True):
    """Replaces text that occurs exactly once in a file."""

    path: str
    old: str
    new: str


class Patch(Struct, frozen=True):
    """Holds a model's fix in three forms: a diff, whole files and suggestions."""

    explanation: str
    diff: str
    """A unified diff against the head, for `git apply`. It shows no secret."""
    files: dict[str, str]
    """The whole new text of each file. It is not masked, so it may go into a commit but never a report."""
    suggestions: tuple[Suggestion, ...]
    whole: bool
    """Whether the suggestions add up to the patch."""


def is_protected(path: str) -> bool:
    """Tell whether the file says how a change is checked. An edit to it would only silence a check."""
    lower = path.lower()
    return bool(
        lower.startswith(".github/")
        or lower in CONFIG_PATHS
        or lower.rpartition("/")[2] in ("action.yml", "action.yaml", "codeowners")
        or CI_DEFINITION.fullmatch(path)
        or CI_PART.fullmatch(path)
        or touches_ledger(Change((FileChange(path, "modified"),)))
    )


def make_patch(
    explanation: str,
    edits: Sequence[Edit],
    workspace: Workspace,
    displayed: Mapping[str, FileChange],
    config: Config,
) -> Patch:
    """Make a patch of all the edits, or raise `PatchError` with the reason. This blocks while git runs.

    `displayed` holds the pull request's diff as GitHub shows it.
    """
    head = workspace.change.head
    assert head is not None, "A pull request is always fetched with its snapshots."
    sources: dict[str, str] = {}
    edited: dict[str, str] = {}
    for number, edit in enumerate(edits, 1):
        path = relative_path(edit.path)
        if path not in sources:
            sources[path] = edited[path] = _editable_text(workspace, head, path, number)
        edited[path] = _apply_edit(edited[path], edit, number)

    change = _as_commit(head, edited)
    files = change.files
    if not files or any(file.binary for file in files):
        raise PatchError("The edits change no text.")

    # People get the diff, so it is applied once here to prove that it gives the same files.
    diff = b"".join(line + b"\n" for file in files for line in _unified_diff(file))
    applied = {
        file.path: apply(sources[file.path].encode(), file.hunks).decode() for file in parse_diff(diff)
    }
    if applied != {file.path: edited[file.path] for file in files}:
        raise PatchError("The patch doesn't give the edited files.")
    if any(map(_shows_secret, files)):
        raise PatchError("The patch would show a secret.")
    for finding in analyze(change, config, trusted=False).findings:
        if blocks(finding, config.gate):
            raise PatchError(f"The patch breaks the rule {finding.rule}.")

    suggestions = [suggestion for file in files for suggestion in suggestions_for(file)]
    postable = tuple(each for each in suggestions if can_be_posted(each, displayed.get(each.path)))
    return Patch(explanation, diff.decode(), applied, postable, whole=len(postable) == len(suggestions))


def _editable_text(workspace: Workspace, head: Snapshot, path: str, number: int) -> str:
    """Return the unmasked text of the file that the edit with this number names, or raise `PatchError`."""
    if is_protected(path) or workspace.is_hidden(path) or not paths.is_handwritten(path):
        raise PatchError(f"Edit {number} is to a file that may not be changed.")
    if workspace.lines(path) is None:
        raise PatchError(f"Edit {number} names no existing text file by its path from the repository's root.")
    try:
        return head.read_many([path])[path].decode()
    except UnicodeDecodeError:
        raise PatchError(f"Edit {number} is to a file that is not UTF-8.") from None


def _apply_edit(text: str, edit: Edit, number: int) -> str:
    if holds_mask(edit.old) or holds_mask(edit.new):
        raise PatchError(f"Edit {number} touches a masked value.")
    # The model sees and writes plain line feeds, while each of the file's lines may end in either way.
    old = re.compile(_LINE_END.pattern.join(map(re.escape, _LINE_END.split(edit.old))))
    match = old.search(text)
    if not edit.old or match is None or old.search(text, match.start() + 1):
        raise PatchError(f"The old text of edit {number} is not in its file exactly once.")
    ending = _LINE_END.search(text, match.start()) or _LINE_END.search(text)
    new = _LINE_END.sub(ending[0] if ending else "\n", edit.new)
    return text[: match.start()] + new + text[match.end() :]


def _as_commit(head: Snapshot, edited: Mapping[str, str]) -> Change:
    """Return the edits as an agent's commit on the head, which is how the rules must judge them.

    Only so do they refuse a weakened test, and see the callers in other files.
    """
    commands = [f"from {head.revision}\n".encode()]
    for path, entry in head.entries(edited).items():
        commands.append(inline_file(path.encode(), edited[path].encode(), entry.mode))
    (commit,) = write_commits(head.store, [commands])
    change = ChangeReader(head, Snapshot(head.store, commit), head).read()
    return replace(change, by_agent=True)


def _unified_diff(file: FileChange) -> Iterator[bytes]:
    old, new = (quote(f"{side}/{file.path}".encode()) for side in "ab")
    yield from (b"diff --git %b %b" % (old, new), b"--- " + old, b"+++ " + new)
    for hunk in file.hunks:
        yield b"@@ -%d,%d +%d,%d @@" % (hunk.old_start, hunk.old_count, hunk.new_start, hunk.new_count)
        yield from hunk.lines


def _shows_secret(file: FileChange) -> bool:
    """Tell whether the file's hunks hold any part of a secret, in their context lines too."""
    shown = b"\n".join(line for hunk in file.hunks for line in hunk.lines)
    old_ranges = [(hunk.old_start, hunk.old_count) for hunk in file.hunks]
    new_ranges = [(hunk.new_start, hunk.new_count) for hunk in file.hunks]
    for text, ranges in ((FileText(file, before=True), old_ranges), (FileText(file), new_ranges)):
        for secret in text.secrets:
            if secret.grade == "made-up":
                continue
            # A hunk can show the middle of a private key without the whole of its value.
            first_line, last_line = text.number_at(secret.start), text.number_at(secret.end - 1)
            overlaps_a_hunk = any(
                first_line < start + count and start <= last_line for start, count in ranges
            )
            if overlaps_a_hunk or secret.value in shown:
                return True
    return False
