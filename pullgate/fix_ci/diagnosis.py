"""Holds what fix-ci found out about a pull request's failing checks, and writes it as Markdown."""

import re
from collections.abc import Iterator
from typing import Any, Literal

import msgspec
from msgspec import Struct

from pullgate.escaping import code, fenced, prose
from pullgate.fix_ci.failure import Annotation, Failure
from pullgate.fix_ci.patch import Patch
from pullgate.fix_ci.suggestions import Suggestion
from pullgate.github.pull import Comment, Pull, Thread
from pullgate.review.comments import markers
from pullgate.review.comments.markdown import fit_in_comment
from pullgate.wording import counted, listed

DIAGNOSIS = f"{markers.PREFIX}fix-ci v1 -->"
_SUGGESTION = f"{markers.PREFIX}fix v1 "
_MAX_SHOWN_DIFF = 20_000
_MAX_NAMED_CHECKS = 20
_PLAIN_URL = re.compile(r"https?://[\w./:?=&%#~+-]+", re.ASCII)
_UNTESTED = "It applies cleanly, but nothing has run it."


class Diagnosis(Struct, frozen=True, kw_only=True):
    """Says why the checks of a pull request's head fail, with any patch that a model proposes."""

    repo: str
    number: int
    head: str
    failures: tuple[Failure, ...] = ()
    more_failing: tuple[str, ...] = ()
    """Failing checks beyond those that were looked into."""
    pending: tuple[str, ...] = ()
    patch: Patch | None = None
    notes: tuple[str, ...] = ()
    problem: str = ""
    """Why no patch could be asked for, where a model is set up. It makes the verdict `error`."""

    @property
    def verdict(self) -> Literal["success", "needs-changes", "error"]:
        """Sum the diagnosis up in the words of a review's report."""
        if self.problem:
            return "error"
        return "needs-changes" if self.failures else "success"

    @property
    def markdown(self) -> str:
        """Return the text of the comment, without its marker."""
        if self.failures:
            headline = f"🛑 {counted(len(self.failures) + len(self.more_failing), 'failing check')}"
        elif self.pending:
            headline = "⏳ No check has failed so far"
        else:
            headline = "✅ No check is failing"
        remarks = [prose(remark) for remark in (self.problem, *self.notes) if remark]
        footer = f"<sub>Commit {self.head[:7]}</sub>"
        return fit_in_comment([f"### Pullgate: {headline}"], _details(self), [*remarks, footer])

    def as_json(self) -> dict[str, Any]:
        """Return the diagnosis for a report. The patch's files are only named, since they are not masked."""
        report: dict[str, Any] = {"verdict": self.verdict} | msgspec.to_builtins(self)
        if self.patch:
            report["patch"]["files"] = sorted(self.patch.files)
        return report


def posted_diagnosis(pull: Pull) -> Comment | None:
    """Return the comment that an earlier run posted, if there is one."""
    return markers.posted_summary(pull, DIAGNOSIS)


def unposted_suggestions(patch: Patch, pull: Pull) -> list[Suggestion]:
    """Return the suggestions for lines that have had none, however an earlier fix was worded or divided."""
    posted_keys = markers.ever_posted(pull)
    threads = [thread for thread in pull.threads if _is_our_suggestion(thread)]
    return [
        suggestion
        for suggestion in patch.suggestions
        if suggestion.key not in posted_keys and not any(_covers(suggestion, thread) for thread in threads)
    ]


def _is_our_suggestion(thread: Thread) -> bool:
    first = thread.comments[0]
    return first.mine and first.body.startswith(_SUGGESTION)


def _covers(suggestion: Suggestion, thread: Thread) -> bool:
    return thread.path == suggestion.path and suggestion.start_line <= (thread.line or 0) <= suggestion.line


def render_suggestion(suggestion: Suggestion, patch: Patch) -> str:
    """Return the inline comment that offers one suggestion."""
    caveat = _UNTESTED
    is_whole_patch = patch.whole and len(patch.suggestions) == 1
    if not is_whole_patch:
        caveat += " This is one part of the patch in Pullgate's comment on the failing checks."
    return "\n\n".join(
        [
            f"{_SUGGESTION}{suggestion.key} -->\n**A model's fix for the failing checks:** "
            + prose(patch.explanation),
            fenced("\n".join(suggestion.lines), "suggestion"),
            f"<sub>{caveat}</sub>",
        ]
    )


def render_suggestions_review(count: int) -> str:
    """Return the text of the review that carries the suggestions."""
    return f"{markers.REVIEW}\nPullgate has {counted(count, 'suggestion')} for the failing checks."


def _details(diagnosis: Diagnosis) -> Iterator[str]:
    # The patch follows the first failure, so that a long list of them can't crowd it out.
    for index, failure in enumerate(diagnosis.failures):
        yield from _failure_paragraphs(failure)
        if index == 0 and diagnosis.patch:
            yield from _patch_paragraphs(diagnosis.patch)
    for label, names in (("Also failing", diagnosis.more_failing), ("Still running", diagnosis.pending)):
        if names:
            yield f"{label}: {listed([*map(code, names)], _MAX_NAMED_CHECKS)}."


def _failure_paragraphs(failure: Failure) -> Iterator[str]:
    check = failure.check
    link = f" ([details]({check.url}))" if _PLAIN_URL.fullmatch(check.url) else ""
    step = f" in the step {code(failure.step)}" if failure.step else ""
    yield f"#### {code(check.title)}: {prose(check.conclusion.replace('_', ' '))}{step}{link}"
    if check.summary:
        yield prose(check.summary)
    if failure.annotations:
        yield "\n".join(map(_annotation_item, failure.annotations))
    if failure.log:
        # A log must not be able to carry one of our markers.
        yield fenced(failure.log.replace("<!--", "<!\\--"), "text")
    yield from map(prose, failure.gaps)


def _annotation_item(annotation: Annotation) -> str:
    if not annotation.path:
        return f"- {prose(annotation.message)}"
    place = f"{annotation.path}:{annotation.line}"
    return f"- {code(place)}: {prose(annotation.message)}"


def _patch_paragraphs(patch: Patch) -> Iterator[str]:
    yield f"#### A model's patch\n\n{prose(patch.explanation)} {_UNTESTED}"
    if len(patch.diff) <= _MAX_SHOWN_DIFF and markers.PREFIX not in patch.diff:
        yield fenced(patch.diff.replace("\r\n", "\n").removesuffix("\n"), "diff")
    else:
        yield f"It changes {', '.join(map(code, patch.files))}, and can't be shown here."
