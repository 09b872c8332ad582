"""Writes and reads the hidden lines by which Pullgate knows its own comments again.

A marker counts only at the very start or end of a comment by our own identity, so neither a quote nor
text from a diff can carry one. Markers are stored data: every release must keep reading these forms.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Literal, cast

from msgspec import Struct

from pullgate.github.pull import Comment, Pull, Thread

PREFIX = "<!-- pullgate:"
SUMMARY = f"{PREFIX}summary v1 -->"
REVIEW = f"{PREFIX}review v1 -->"

MAX_PARTS = 500
# A review has at most 50 comments, so its receipt stays within GitHub's 65,536 characters.
_MAX_PARTS_IN_RECEIPT = 60

FindingState = Literal["open", "fixed", "dismissed"]

_FINDING = re.compile(
    rf"{PREFIX}finding v1 "
    r"(?P<fingerprint>[0-9a-f]{16}) (?P<content_key>[0-9a-f]{16}) "
    r"(?P<state>open|fixed|dismissed)(?P<model> model)? -->\r?\n?"
    # The banner that a restated comment has above its text.
    r"(?:(?:✅ \*\*(?:Fixed|Dismissed)|🔁 \*\*Superseded|🔇 \*\*Silenced)\*\*.*\r?\n\r?\n)?"
)
_PARTS = re.compile(rf"\n{PREFIX}parts v1 ([0-9a-f ]+) -->\s*\Z")
_KEYS = re.compile(rf"{PREFIX}\w+ v1 ([0-9a-f]{{16}}(?: [0-9a-f]{{16}})?)")
_MEMORY = re.compile(
    rf"(?P<above>{SUMMARY}\r?\n(?:{PREFIX}excuses .*\n)?)"
    rf"{PREFIX}memory v1 (?P<memory>[A-Za-z0-9+/=]+) -->\r?\n"
)
_RECEIPT = f"{PREFIX}posted v1 "


class Posted(Struct, frozen=True, dict=True):
    """Describes an inline comment of ours, and the finding that it stands for."""

    fingerprint: str
    content_key: str
    state: FindingState
    by_model: bool
    thread: Thread
    text: str
    """The comment without its marker and banner."""

    @property
    def comment(self) -> Comment:
        """Return our comment, which starts the thread."""
        return self.thread.comments[0]

    @property
    def is_edited(self) -> bool:
        """Tell whether somebody else has edited the comment."""
        return self.comment.editor not in (None, self.comment.author)

    @cached_property
    def covers(self) -> Counter[str]:
        """Count the keys of the parts that the comment has told its readers about."""
        match = _PARTS.search(self.text)
        return Counter(match[1].split() if match else [self.content_key])


def finding_marker(fingerprint: str, content_key: str, state: FindingState, by_model: bool) -> str:
    """Return the first line of an inline comment."""
    return f"{PREFIX}finding v1 {fingerprint} {content_key} {state}{' model' if by_model else ''} -->"


def parts_line(parts: Sequence[str]) -> str:
    """Return the last line of an inline comment, which lists its finding's parts."""
    return f"{PREFIX}parts v1 {' '.join(parts[:MAX_PARTS])} -->"


def posted_findings(pull: Pull) -> list[Posted]:
    """Return our inline comments on a pull request, the oldest first."""
    found = []
    for thread in pull.threads:
        root = thread.comments[0]
        match = _FINDING.match(root.body)
        if root.mine and match:
            posted = Posted(
                fingerprint=match["fingerprint"],
                content_key=match["content_key"],
                state=cast(FindingState, match["state"]),
                by_model=bool(match["model"]),
                thread=thread,
                text=root.body[match.end() :],
            )
            found.append(posted)
    return found


def receipt(comments: Iterable[str]) -> str:
    """Return a review's last line, which lists the keys and the parts of its comments and outlasts them."""
    entries = []
    for body in comments:
        if keys := _KEYS.match(body):
            listed = _PARTS.search(body)
            parts = listed[1].split()[:_MAX_PARTS_IN_RECEIPT] if listed else []
            entries.append(" ".join([keys[1], *parts]))
    return f"{_RECEIPT}{', '.join(entries)} -->"


def ever_posted(pull: Pull) -> dict[str, list[str]]:
    """Return the parts of all our inline comments by their keys, including those that somebody deleted."""
    receipts = (text.partition(_RECEIPT)[2] for text in pull.review_texts if text.startswith(REVIEW))
    entries = (entry.split() for each in receipts if each for entry in each.partition(" -->")[0].split(", "))
    return {" ".join(words[:2]): words[2:] for words in entries}


def doubles(pull: Pull) -> tuple[list[Comment], list[Comment]]:
    """Return our inline comments and summaries that repeat an earlier one and are untouched."""
    seen: set[tuple[str, str]] = set()
    inline = []
    for posted in posted_findings(pull):
        keys, comment = (posted.fingerprint, posted.content_key), posted.comment
        is_untouched = len(posted.thread.comments) == 1 and not posted.is_edited
        if keys in seen and is_untouched:
            inline.append(comment)
        seen.add(keys)
    summaries = [each for each in pull.comments if each.mine and each.body.startswith(SUMMARY)]
    return inline, [each for each in summaries[1:] if each.editor in (None, each.author)]


def memory_line(memory: str) -> str:
    """Return the summary's line for a model's encoded memory, with its line ending, or "" for none."""
    return f"{PREFIX}memory v1 {memory} -->\n" if memory else ""


def posted_memory(pull: Pull) -> str:
    """Return the encoded memory in our summary. It spares code a review, so an edit voids it."""
    summary = posted_summary(pull)
    if summary is None or summary.editor not in (None, summary.author):
        return ""
    match = _MEMORY.match(summary.body)
    return match["memory"] if match else ""


def without_memory(body: str) -> str:
    """Return a comment's text without any encoded memory, which is long and tells a reader nothing."""
    match = _MEMORY.match(body)
    return match["above"] + body[match.end() :] if match else body


def posted_summary(pull: Pull, marker: str = SUMMARY) -> Comment | None:
    """Return our first comment in the conversation that starts with this marker."""
    return next((each for each in pull.comments if each.mine and each.body.startswith(marker)), None)
