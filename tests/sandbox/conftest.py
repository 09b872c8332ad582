import time

import httpx
import jwt
import pytest

from pullgate_sandbox import Sandbox
from pullgate_sandbox.model.accounts import app_key
from tests.support import schemas


class Client(httpx.Client):
    """Calls the sandbox with one credential. `~` in a path is the repository acme/shop."""

    def __init__(self, github, secret=None):
        headers = {"authorization": f"Bearer {secret}"} if secret else {}
        super().__init__(base_url=github.api_url, headers=headers, verify=False, trust_env=False)
        self.graphql_url = github.graphql_url

    def request(self, method, url, **options):
        return super().request(method, url.replace("~", "/repos/acme/shop"), **options)

    def ok(self, method, url, body=None):
        reply = self.request(method, url, json=body)
        assert reply.is_success, reply.text
        return reply.json() if reply.content else None

    def graphql(self, query, **variables):
        return self.ok("POST", self.graphql_url, {"query": query, "variables": variables})

    def in_repository(self, fields):
        reply = self.graphql(f'{{ repository(owner: "acme", name: "shop") {{ {fields} }} }}')
        assert "errors" not in reply, reply
        return reply["data"]["repository"]


@pytest.fixture
def validator():
    return schemas.validator()


@pytest.fixture
def github(tmp_path, validator):
    with Sandbox(tmp_path / "github", observer=validator) as sandbox:
        yield sandbox
    assert sandbox.requests.crashes == []
    assert not validator or not validator.violations, "\n".join(validator.violations)


@pytest.fixture
def connect(github):
    clients = []

    def connect(secret=None):
        clients.append(Client(github, secret))
        return clients[-1]

    yield connect
    for client in clients:
        client.close()


@pytest.fixture
def as_app(github, connect):
    def as_app(key=None, **claims):
        now = int(time.time())
        claims = {"iat": now - 60, "exp": now + 540, "iss": github.app.client_id} | claims
        return connect(jwt.encode(claims, key or app_key(), "RS256"))

    return as_app


@pytest.fixture
def repo(github):
    lines = "".join(f"line {number}\n" for number in range(1, 31))
    return github.create_repository("acme/shop", {"app.py": lines, "docs/guide.md": "# Guide\n"})


@pytest.fixture
def pull(repo):
    """Changes lines 2 and 28 of app.py, which makes two hunks, and adds new.py."""
    changed = repo.read("main", "app.py").replace(b"line 2\n", b"two\n").replace(b"line 28\n", b"late\n")
    return repo.open_pull("feature", {"app.py": changed, "new.py": "print(1)\n"})


@pytest.fixture
def bot(github, repo, connect):
    return connect(github.installation_token(repo.installation))
