"""Shows a repository's feature ledger, as GitHub has it."""

import asyncio
from typing import Any

import msgspec
from starlette.responses import Response

from pullgate.agents.repository import Repository
from pullgate.agents.tools.branches import resolve
from pullgate.agents.tools.discipline.remote import read_dashboard
from pullgate.agents.tools.paging import masked
from pullgate.errors import PullgateError
from pullgate.github.names import Repo
from pullgate.github.reader import Reader
from pullgate_service.console.pages.reviews import reviewed_repos
from pullgate_service.console.visit import NoSuchPage, Page, SignedIn

_PAGE_SIZE = 100


async def _show(visit: SignedIn) -> Response:
    repos = sorted(
        {*map(str.lower, (await reviewed_repos(visit)).values()), *(visit.viewer.repositories or ())}
    )
    values: dict[str, Any] = {"repos": repos, "board": None, "problem": ""}
    if name := visit["repo"] or (repos[0] if len(repos) == 1 else ""):
        try:
            # A read that takes too long goes on, so that a reload finds the token and the commit cached.
            values |= await visit.ask_github(asyncio.shield(_read(visit, Repo.parse(name))))
        except PullgateError as error:
            values["problem"] = str(error)
    return await visit.render("ledger", name=name, **values)


async def _read(visit: SignedIn, repo: Repo) -> dict[str, object]:
    unseen = NoSuchPage(f"{repo} is not one of your repositories.")
    if not visit.viewer.sees(str(repo)):
        raise unseen
    github = await visit.runtime.github.for_repo(repo)
    repository = Repository(Reader(visit.runtime.http, github), await github.get(repo.path()))
    # GitHub follows a former name to wherever the repository is now.
    if not visit.viewer.sees(str(repository.repo), repository.place.repo_id):
        raise unseen
    ref = visit["ref"] or repository.default_branch
    commit = await resolve(repository, ref)
    board = await read_dashboard(repository, commit, visit["cursor"], _PAGE_SIZE)
    return {"board": masked(msgspec.to_builtins(board)), "ref": ref, "commit": commit}


PAGES = [Page("GET", "/ledger", _show)]
