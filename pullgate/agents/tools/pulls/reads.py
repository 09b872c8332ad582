"""Declares gh_review, which reads a pull request."""

from typing import Annotated, Any, Literal, get_args

from msgspec import Meta, Struct

from pullgate.agents.approvals.model import Conflict
from pullgate.agents.approvals.preview import Check
from pullgate.agents.repository import Repository
from pullgate.agents.tools.call import Call
from pullgate.agents.tools.declaration import Cursor, External, PullRef, RepoArguments, Tool
from pullgate.agents.tools.issues.reads import Comment, comments_page
from pullgate.agents.tools.paging import (
    Offset,
    Sha,
    cursor_for,
    items_page,
    position_of,
    text_page,
)
from pullgate.agents.tools.pulls import view
from pullgate.agents.tools.pulls.view import Metadata, ReportPage
from pullgate.github.concurrency import together
from pullgate.github.pull import Pull
from pullgate.github.pull_state import read_pull
from pullgate.github.reader import Moved
from pullgate.review.config.base import BaseConfig
from pullgate.review.judging import judge
from pullgate.review.options import ReviewOptions

Field = Literal["metadata", "diff", "comments", "ci", "findings"]


class ReviewArguments(RepoArguments, frozen=True):
    """Names the pull request and the parts of it to read."""

    pr: PullRef
    fields: Annotated[tuple[Field, ...], Meta(max_length=5, description="All of them unless given")] = ()
    cursor: Cursor = ""


class Position(Struct, frozen=True, array_like=True):
    """Records in a cursor the commits being read, and how far each part has got."""

    base: Sha
    head: Sha
    unfinished: dict[Field, Offset]


class PullRequest(External, frozen=True):
    """Holds one page of each part that was asked for."""

    head_sha: str
    metadata: Metadata | None = None
    diff: str | None = None
    comments: list[Comment] | None = None
    ci: list[Check] | None = None
    findings: ReportPage | None = None
    cursor: str | None = None
    warning: str = ""


async def pull_at(repository: Repository, number: int) -> Pull:
    """Read a pull request's state, and raise `Moved` if its repository has just been renamed."""
    pull = await read_pull(repository.github, repository.repo, number)
    # GraphQL follows a rename without saying so.
    if pull.repo != str(repository.repo):
        raise Moved("The repository has just been renamed.", "Try again.")
    return pull


async def _review(call: Call, arguments: ReviewArguments) -> PullRequest:
    repository, number = await call.pull(arguments.repo, arguments.pr)
    at = position_of(arguments.cursor, Position) if arguments.cursor else None
    pull = None if at and set(at.unfinished) == {"diff"} else await pull_at(repository, number)
    if at is None:
        assert pull
        at = Position(pull.base_tip, pull.head.sha, dict.fromkeys(arguments.fields or get_args(Field), 0))

    warning = ""

    async def read(field: Field, start: int) -> tuple[Any, int | None]:
        """Read one page of a field, and return it with the offset of the next."""
        nonlocal warning
        if field == "diff":
            diff = await view.read_diff(repository.github, repository.repo, repository.id, at.base, at.head)
            return text_page(diff, start, call.settings.max_diff_chars)
        assert pull
        if field == "metadata":
            return await view.read_metadata(repository.github, repository.repo, number), None
        if field == "comments":
            return comments_page(call.settings, await view.read_comments(repository.github, pull), start)
        if field == "ci":
            checks, warning = await view.read_checks(repository.github, repository.repo, at.head)
            return items_page(checks, start, view.CHECKS_ON_A_PAGE)
        if pull.head.sha != at.head:
            raise Conflict("The pull request has a new commit since the page before.", "Start again.")
        judgement = await judge(
            repository.github,
            pull,
            ReviewOptions(filtered=False, adjust=BaseConfig.without_model),
            heed_stop=False,
        )
        page, more = view.report_page(judgement, start)
        return page, start + 1 if more else None

    pages = dict(
        zip(at.unfinished, await together(read(*each) for each in at.unfinished.items()), strict=True)
    )
    unfinished = {field: end for field, (_, end) in pages.items() if end}
    cursor = cursor_for(Position(at.base, at.head, unfinished)) if unfinished else None
    return PullRequest(
        at.head, cursor=cursor, warning=warning, **{str(field): page for field, (page, _) in pages.items()}
    )


GH_REVIEW = Tool(
    name="gh_review",
    description=(
        "Read a pull request: its metadata, diff, comments, checks and the findings of Pullgate's rules. "
        "A cursor goes on with whichever of them had more, at the same commit."
    ),
    arguments=ReviewArguments,
    result=PullRequest,
    run=_review,
)
