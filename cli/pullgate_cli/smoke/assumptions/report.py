"""Tries every assumption, and prints which held, which did not and which could not be tried."""

from collections import Counter

from pullgate.errors import PullgateError
from pullgate.github.errors import RateLimited
from pullgate_cli.render.terminal import printable
from pullgate_cli.smoke.assumptions import access, comments, git_host, verdicts
from pullgate_cli.smoke.assumptions.declaration import Assumption, NotTried
from pullgate_cli.smoke.assumptions.scene import Scene

# The verdicts' assumptions come last, because one of them merges the pull request if it is false.
ASSUMPTIONS = (*git_host.ASSUMPTIONS, *comments.ASSUMPTIONS, *access.ASSUMPTIONS, *verdicts.ASSUMPTIONS)
OUT_OF_REACH = {
    "A fork's commits can be fetched from the base repository.": "It takes a fork.",
    "A pull request from a fork is associated with none of its commits.": "It takes a fork.",
    "A push that changes a workflow is refused, and says so.": "The workflow would run if it weren't.",
    "A suspended installation's tokens get 401 or 403.": "Only its owner can suspend it.",
    "A renamed repository redirects reads with 301 and writes with 307.": "Only its owner can rename it.",
    "A manifest's code works once, without credentials.": "It takes a new App, made in a browser.",
    "A failed sign-in is answered with 200 and an error.": "It takes a browser.",
    "A rate limit is answered with 403, 429, 422 or a GraphQL error.": "It would use up the quota.",
    "A write whose reply was lost shows up within 10 s, or never.": "It takes a failure at GitHub.",
    "A branch with a merge queue refuses a merge with 405.": "It takes a merge queue.",
    "An Actions token acts as github-actions[bot], and only reads on forks.": "It takes a workflow run.",
    "A fine-grained personal token reads no check runs.": "It takes such a token.",
    "Failed jobs can be run again, and their logs read.": "It takes a workflow that has failed.",
}
HELD, FALSE, NOT_TRIED = "held", "did not hold", "not tried"


async def try_assumptions(scene: Scene) -> bool:
    """Print the outcome of each assumption. Return False if one that Pullgate can't do without is false."""
    counts = Counter({NOT_TRIED: len(OUT_OF_REACH)})
    can_work = True
    for assumption in ASSUMPTIONS:
        outcome, details = await _try(assumption, scene)
        _print(outcome, assumption.statement, details)
        counts[outcome] += 1
        if outcome == FALSE and not assumption.fallback:
            can_work = False
    for statement, reason in OUT_OF_REACH.items():
        _print(NOT_TRIED, statement, reason)
    print("Assumptions:", ", ".join(f"{counts[each]} {each}" for each in (HELD, FALSE, NOT_TRIED)) + ".")
    return can_work


async def _try(assumption: Assumption, scene: Scene) -> tuple[str, str]:
    """Return an assumption's outcome, and what there is to say about it."""
    try:
        await assumption.check(scene)
    except (NotTried, RateLimited) as reason:
        return NOT_TRIED, str(reason)
    except PullgateError as error:
        return FALSE, f"{error.message} {assumption.fallback}"
    except (LookupError, TypeError) as error:
        return FALSE, f"A reply had an unexpected shape: {error!r}. {assumption.fallback}"
    return HELD, ""


def _print(outcome: str, statement: str, details: str) -> None:
    width = len(FALSE) + 2
    print(f"{outcome:{width}}{statement}", flush=True)
    if details:
        print(" " * (width + 2) + printable(details.strip()), flush=True)
