"""Searches issues and repositories by words, quoted phrases and the common qualifiers."""

import re
from collections import defaultdict
from collections.abc import Mapping

from pullgate_sandbox.errors import Refusal, invalid
from pullgate_sandbox.model.issues import Issue
from pullgate_sandbox.model.pulls import PullRequest
from pullgate_sandbox.model.repository import Repository
from pullgate_sandbox.model.tokens import Token
from pullgate_sandbox.model.world import World

TERM = re.compile(r'(?:(-?[a-z]+):)?(?:"([^"]*)"|(\S+))')
LONGEST_QUERY = 256
MOST_OPERATORS = 5
OPERATORS = ("AND", "OR", "NOT")
UNSEARCHABLE = (
    "The listed users and repositories cannot be searched either because the resources do not exist "
    "or you do not have permission to view them."
)
Terms = Mapping[str, set[str]]


def _terms(query: str) -> Terms:
    """Values by qualifier, with free words under the empty one."""
    terms: defaultdict[str, set[str]] = defaultdict(set)
    matches = TERM.findall(query)
    for qualifier, phrase, word in matches:
        if word not in OPERATORS:
            terms[{"type": "is", "state": "is"}.get(qualifier, qualifier)].add((phrase or word).lower())
    if len(" ".join(terms[""])) > LONGEST_QUERY:
        raise invalid("Search", "q", f"The search is longer than {LONGEST_QUERY} characters.", "invalid")
    if sum(word in OPERATORS for _, _, word in matches) > MOST_OPERATORS:
        raise invalid("Search", "q", "More than five AND / OR / NOT operators were used.", "invalid")
    return terms


def _scope(world: World, token: Token, terms: Terms) -> list[Repository]:
    """Repeated scopes widen a search, so free text can escape one that was put before it."""
    names, owners = terms["repo"], terms["org"] | terms["user"]
    return [
        each
        for each in world.repositories
        if token.sees(each)
        and ("public" if each.private else "private") not in terms["is"]
        and (not (names or owners) or each.full_name.lower() in names or each.owner.login.lower() in owners)
    ]


def _contains(text: str, terms: Terms) -> bool:
    return all(word in text.lower() for word in terms[""])


def repositories(world: World, token: Token, query: str) -> list[Repository]:
    terms = _terms(query)
    return [
        each
        for each in _scope(world, token, terms)
        if _contains(f"{each.name} {each.description or ''}", terms)
    ]


def _matches(issue: Issue, terms: Terms) -> bool:
    facts = {issue.state, "public", "private"}
    if isinstance(issue, PullRequest):
        facts |= {
            "pr",
            "pull-request",
            "merged" if issue.merged else "unmerged",
            "draft" if issue.draft else "",
        }
    else:
        facts.add("issue")
    labels = {name.lower() for name in issue.labels}
    texts = {
        "title": issue.title,
        "body": issue.body or "",
        "comments": " ".join(each.body for each in issue.comments),
    }
    places = {place for value in terms["in"] for place in value.split(",")} or texts.keys()
    return (
        terms["is"] <= facts
        and terms["label"] <= labels
        and not terms["-label"] & labels
        and terms["author"] <= {issue.user.login.lower()}
        and terms["assignee"] <= {user.login.lower() for user in issue.assignees}
        and _contains(" ".join(texts.get(place, "") for place in places), terms)
    )


def issues(world: World, token: Token, query: str) -> list[Issue]:
    terms = _terms(query)
    if not terms["is"] & {"issue", "pr", "pull-request"}:
        raise Refusal(422, "Query must include 'is:issue' or 'is:pull-request'")
    scope = _scope(world, token, terms)
    if terms["repo"] and not scope:
        raise invalid("Search", "q", UNSEARCHABLE, "invalid")
    return [
        issue
        for repository in scope
        for issue in repository.issues.values()
        if _matches(issue, terms) and token.allows(repository, f"{issue.permission}:read")
    ]
