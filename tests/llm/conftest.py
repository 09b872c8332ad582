import itertools
from types import SimpleNamespace

import httpx
import pytest
from msgspec.structs import replace
from redis.asyncio import Redis

from pullgate.analysis.analyzer import analyze
from pullgate.analysis.config import Config
from pullgate.change.model import Change
from pullgate.github.names import Repo
from pullgate.llm.store import ModelStore
from pullgate.review.consult import consultant
from pullgate.settings import Settings
from tests.support.analysis import change_of
from tests.support.model import ScriptedModel

PLAIN = Config()
_numbers = itertools.count(1)


@pytest.fixture
def model():
    with ScriptedModel() as endpoint:
        yield endpoint


@pytest.fixture
async def review(model):
    """Reviews the change between two sets of files with the scripted model, and returns the report."""

    async def run(new, old=None, *, config=PLAIN, patch_only=False, pull=None, store=None, **settings):
        usual = model.settings | {"model_repos": ("acme/*",), "retry_base": 0, "max_retries": 2}
        change = change_of(old, new)
        if patch_only:
            change = Change(tuple(replace(file, old=None, new=None) for file in change.files))
        consult = consultant(Settings(**usual | settings), http, store=store)
        consultation = await consult(Repo("Acme", "shop"), change, config, pull)
        return consultation.noted_in(analyze(change, config, extra=consultation.findings, only=["secrets"]))

    async with httpx.AsyncClient(verify=False) as http:
        yield run


@pytest.fixture
async def store(stack):
    async with Redis(unix_socket_path=stack.redis.get_connection_kwargs()["path"]) as redis:
        yield ModelStore(redis)


@pytest.fixture
def push(review, store, model):
    """Reviews the next state of one pull request. `model.questions` then holds that review's alone."""
    pull = SimpleNamespace(
        repo_id=0, number=next(_numbers), title="Add a mean", body="For reports.", threads=(), comments=()
    )

    async def run(new, old=None, **options):
        model.questions.clear()
        return await review(new, old, pull=pull, store=store, **options)

    return run
