"""Tries what lets Pullgate post a comment once and recognise it afterwards."""

from typing import Any

from pullgate.analysis.config import ReviewConfig
from pullgate.github.activity import react, read_own_reactions
from pullgate.github.errors import Refused
from pullgate.github.pull import Comment, Pull
from pullgate_cli.smoke.assumptions.declaration import Assumption, Disproved, expect, require_app
from pullgate_cli.smoke.assumptions.scene import LONG_FILE, LONG_FILE_LINES, Scene

_MOST_COMMENTS = ReviewConfig().max_findings


async def _comment(scene: Scene, text: str) -> tuple[Pull, Comment]:
    """Post a comment in the conversation, and read it back at once."""
    made = await scene.post(f"/issues/{scene.number}/comments", {"body": text})
    pull = await scene.read_pull()
    for comment in pull.comments:
        if comment.id == made["id"]:
            return pull, comment
    raise Disproved("The next query did not show the comment under its id.")


async def _review(scene: Scene, text: str, lines: list[int]) -> Any:
    comments = [{"path": LONG_FILE, "line": line, "side": "RIGHT", "body": text} for line in lines]
    review = {"commit_id": scene.head, "event": "COMMENT", "body": text, "comments": comments}
    return await scene.post(f"/pulls/{scene.number}/reviews", review)


async def _lines_with(scene: Scene, text: str) -> set[int | None]:
    threads = (await scene.read_pull()).threads
    return {thread.line for thread in threads if thread.comments[0].says(text)}


async def _shows_a_comment_at_once(scene: Scene) -> None:
    text = "<!-- smoke-test v1 -->\nA comment with a hidden first line."
    _, comment = await _comment(scene, text)
    expect(comment.says(text), f"It reads {comment.body!r}.")


async def _names_us_as_the_author(scene: Scene) -> None:
    pull, comment = await _comment(scene, "A comment to recognise.")
    expect(comment.mine, f"The author is {comment.author}, and the viewer is {pull.viewer}.")


async def _shows_a_full_review_at_once(scene: Scene) -> None:
    text, lines = "One of many.", list(range(1, _MOST_COMMENTS + 1))
    await _review(scene, text, lines)
    shown = await _lines_with(scene, text)
    expect(shown == set(lines), f"The next query showed {len(shown)} of them on their lines.")


async def _takes_a_comment_on_a_long_diff(scene: Scene) -> None:
    await _review(scene, "On the last line.", [LONG_FILE_LINES])


async def _refuses_a_review_whole(scene: Scene) -> None:
    text = "Beside a comment that is outside the diff."
    try:
        await _review(scene, text, [1, LONG_FILE_LINES + 100])
    except Refused as refusal:
        expect(refusal.status == 422, refusal.message)
    else:
        raise Disproved("It accepted the review.")
    expect(not await _lines_with(scene, text), "It kept the other comment.")


async def _keeps_one_reaction(scene: Scene) -> None:
    pull, comment = await _comment(scene, "A comment to react to twice.")
    for _ in range(2):
        await react(scene.github, pull, comment, "+1", inline=False)
    reactions = await scene.github.get(scene.repo.path("/issues/comments/{id}/reactions", id=comment.id))
    expect(len(reactions) == 1, f"It lists {len(reactions)} reactions.")
    own = await read_own_reactions(scene.github, pull, comment, inline=False)
    expect(own == {"+1"}, "The reaction is listed under another name than ours.")


async def _shows_our_reaction_in_graphql(scene: Scene) -> None:
    pull, comment = await _comment(scene, "A comment to react to.")
    await react(scene.github, pull, comment, "+1", inline=False)
    comments = (await scene.read_pull()).comments
    expect(
        any(each.id == comment.id and each.acknowledged for each in comments), "viewerHasReacted is false."
    )


async def _takes_a_comment_without_issues_permission(scene: Scene) -> None:
    require_app(scene)
    narrowed = await scene.connector.for_repo(scene.repo, permissions={"pull_requests": "write"})
    path = scene.repo.path("/issues/{number}/comments", number=scene.number)
    await narrowed.write("POST", path, {"body": "A comment with one permission."})


ASSUMPTIONS = (
    Assumption("The next query shows a new comment, with its hidden marker.", _shows_a_comment_at_once),
    Assumption("A query names us as the author of our own comment.", _names_us_as_the_author),
    Assumption(
        f"A review may hold {_MOST_COMMENTS} comments, and the next query shows them all.",
        _shows_a_full_review_at_once,
    ),
    Assumption(
        f"A file with {LONG_FILE_LINES:,} changed lines and nearly 500 kB takes an inline comment.",
        _takes_a_comment_on_a_long_diff,
        "A review with a finding in such a file lists its findings in the summary alone.",
    ),
    Assumption(
        "One comment outside the diff has its whole review refused with 422.", _refuses_a_review_whole
    ),
    Assumption("A repeated reaction is kept once, under our name.", _keeps_one_reaction),
    Assumption(
        "A query shows our own reaction to a comment.",
        _shows_our_reaction_in_graphql,
        "Pullgate lists the reactions of each command, at one more request.",
    ),
    Assumption(
        "The permission pull_requests=write is enough for a comment in a pull request's conversation.",
        _takes_a_comment_without_issues_permission,
    ),
)
