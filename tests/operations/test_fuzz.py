"""Seeded fuzzing of the parsers that have no property test of their own.

Each gets texts spliced from the words of its own grammar, and must give a result or an expected error.
"""

import contextlib
import json
import random
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from pullgate.agents.tools import paging
from pullgate.agents.tools.commits import edits as commit_edits
from pullgate.agents.tools.pulls.reads import Position
from pullgate.analysis.config import CONFIG_PATHS
from pullgate.change import globs, names
from pullgate.change.diff import DiffError, parse_diff
from pullgate.discipline.audit.survey import Survey
from pullgate.discipline.ledger.events import decode_event, log_lines, split_torn
from pullgate.discipline.ledger.importing import read_list
from pullgate.errors import PullgateError
from pullgate.fix_ci.excerpt import MAX_LOG_CHARS, log_excerpt
from pullgate.github.app_key import load_private_key
from pullgate.github.names import Repo, parse_pull
from pullgate.review.commands import parsing as commands
from pullgate.review.config import base as base_config
from pullgate.review.config.file import load_config
from pullgate.settings import Settings
from pullgate.settings_source import SettingsSource
from pullgate_service import events, webhook

ROUNDS = 200
ANYWHERE = [*" \n\t\0\\\"'`é😀\u2028\ufeff-0:/.#*", "\r\n", "\r", "9" * 30, "\x1b["]
JSON = [*"{}[],:", '"x"', "null", "true", "1", "-1", "1e999", '"\\ud800"', "[" * 2000]
TARGETS = {}


def target(*words, starts=("",)):
    def register(parse):
        TARGETS[parse.__name__] = (parse, starts, [*words, *words, *ANYWHERE])

    return register


def texts(starts, words, count):
    """A valid start, with words put in at its end or in place of any part of it."""
    chance = random.Random(1)
    for _ in range(count):
        text = chance.choice(starts)
        for _ in range(chance.randint(1, 3)):
            at = chance.choice([len(text), chance.randint(0, len(text))])
            piece = "".join(chance.choices(words, k=chance.choice([0, 1, 1, 2, 8])))
            text = text[:at] + piece + text[at + chance.choice([0, 0, 1, 5]) :]
        yield text


PAYLOAD = {
    "action": "opened",
    "repository": {"id": 7, "full_name": "acme/shop"},
    "installation": {"id": 9},
    "pull_request": {"number": 1, "head": {"sha": "a"}},
    "comment": {"body": "/pullgate review"},
    "check_run": {"head_sha": "a"},
    "sha": "a",
    "state": "success",
}


@target(
    *JSON, "payload=", "%ff", "%7B", "&", "+", starts=[json.dumps(PAYLOAD), f"payload={json.dumps(PAYLOAD)}"]
)
def webhook_body(text):
    body = text.encode()
    for event in events._DECODERS:
        with contextlib.suppress(events.MalformedEvent, webhook._Rejected):
            job = events.job_for(event, webhook._form_payload(body) if "payload=" in text else body, "")
            assert job is None or job.id.encode()


@target(
    "/pullgate ", "review", "dismiss ", "override ", "> ", "```", "<!--", "-->", "<pre", "</pre>", "- ", "["
)
def comment_commands(text):
    for verb, rest in commands._parse(f"/pullgate review\n\n{text}"):
        assert verb in f"review {text.lower()}" and "\n" not in rest


@target(
    "acme", "shop", "..", "pull", "12", "?", "%2e", "@", starts=["acme/shop#12", "https://h/acme/shop/pull/1"]
)
def pull_names(text):
    Repo.of_remote(text)
    repo, number = parse_pull(text, "https://h")
    assert number > 0 and (repo is None or urlsplit(repo.path()).path == f"/repos/{repo}")


@target(
    "A",
    "==",
    "kZGR",
    "_w",
    "x",
    "3f____8",
    starts=[paging.cursor_for(Position("a" * 40, "b" * 40, {"diff": 1}))],
)
def cursors(text):
    assert min(paging.position_of(text, Position).unfinished.values(), default=0) >= 0


@target("**", "!", "[", "]", "[a-", "^", "?", "a", "{", "[[:alpha:]]", "(", "$", starts=["src/*.py"])
def path_globs(text):
    assert globs.matcher((text,))("src/a.py") in (True, False)


@target("\\303", "\\777", "\\n", "a/")
def quoted_paths(text):
    names.path_text(names.unquote(f'"{text}"'.encode())).encode()
    assert names.unquote(names.quote(text.encode())) == text.encode()


EDIT = "diff --git a/a b/a\nindex 1..2 100644\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n-a\n+b\n"


@target(
    *EDIT.splitlines(True), "new mode 100755\n", "new mode 1", "rename from a\n", "rename to ", starts=[EDIT]
)
def agents_patches(text):
    assert all(mode in (None, "100644", "100755") for _, mode in list(commit_edits._patches(text.encode())))


@target(
    "2026-01-01T00:00:00.0000000Z ",
    "##[group]",
    "Run ",
    "##[endgroup]",
    "##[error]",
    "error",
    "env:",
    "\x1b]",
    "m",
)
def ci_logs(text):
    excerpt = log_excerpt(text.encode() + b"\xff", "2026-01-01T00:00:00Z")
    assert len(excerpt.encode()) < 5 * MAX_LOG_CHARS and "\x1b" not in excerpt


@target(
    "gate:",
    "review:",
    "  name: ",
    "  publish: ",
    "[",
    "&a ",
    "*a",
    "|",
    starts=["gate:\n  name: x\n  kind: y\n"],
)
def salvaged_settings(text):
    try:
        assert load_config(base_config._valid_part({CONFIG_PATHS[0]: text.encode()})).gate.name
    except PullgateError as error:
        pytest.fail(f"What was salvaged is not valid: {error}")


@target(*JSON, '"features"', '"id"', starts=['{"features": [{"id": "a", "evidence": ["b"]}]}', '{"a": {}}'])
def feature_lists(text):
    entries, fields = read_list(text.encode())
    assert all(isinstance(entry, dict) for entry in [*entries, fields])


@target(
    *JSON, starts=['{"v":1,"type":"add","id":"a","revision":1,"branch":"main","at":"2026","title":"T"}\n']
)
def ledger_lines(text):
    whole, torn = split_torn(text.encode())
    assert whole + torn == text.encode()
    assert all(decode_event(line, 1).v == 1 for line in log_lines(whole) if line)


SAVED = {
    "concurrency": "4",
    "job_timeout": "1",
    "public_url": "https://h",
    "github_api_url": "http://[::1]:1",
}


@target(*JSON, "nan", "inf", "@", "%", starts=[json.dumps({"format": 1, "settings": SAVED})])
def saved_settings(text):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "settings.json").write_bytes(text.encode())
        settings = SettingsSource({"PULLGATE_DATA_DIR": folder}).current()
    assert settings.concurrency > 0 and settings.job_timeout < float("inf") and settings.web_url


@target("-----", "BEGIN ", "END ", "RSA PRIVATE KEY", "AAAA", "==", "\\n", "Proc-Type: 4,ENCRYPTED")
def private_keys(text):
    load_private_key(Settings(private_key=f"{text}."))
    pytest.fail("That was no key.")


AUDITED = {
    "AGENTS.md": "# Guide\nRun `make test` and see [docs](docs/a.md).\n```sh\nnpm run lint\n```\n",
    "Makefile": "test: lint\n\t$(MAKE) -C src test\n\tpytest\n",
    "justfile": "test: lint\n    cargo test\n",
    "package.json": '{"scripts": {"test": "jest && npm run lint"}, "workspaces": ["a/*"]}',
    "pyproject.toml": '[project]\nname = "a"\n[tool.pytest.ini_options]\n',
    "script/test": "#!/bin/sh\ncd a && bash -c 'pytest -q' || true\n",
    ".github/workflows/ci.yml": "on: push\njobs:\n a:\n  steps:\n  - run: script/test\n  - uses: ./a\n",
    ".gitlab-ci.yml": "include: [a.yml]\ntest:\n  script: [make test]\n",
    ".gitignore": "*.pyc\n",
}


@target(
    *"[]{}()<>|&;=$@!%",
    "sh -c ",
    "env ",
    "make ",
    "npm run ",
    "${{",
    "&a ",
    "*a",
    "../",
    starts=[*AUDITED.values()],
)
def audited_files(text):
    survey = Survey([*AUDITED, "tests/test_a.py"])
    while wanted := survey.wanted():
        survey.supply(wanted, dict.fromkeys(wanted, text.encode()))
    assert 0 <= survey.report().score <= 100


@pytest.mark.filterwarnings("ignore:Possible (nested )?set:FutureWarning")
@pytest.mark.parametrize("name", TARGETS)
def test_any_text_gives_a_result_or_an_error_with_a_message(name):
    parse, starts, words = TARGETS[name]
    for text in texts(starts, words, ROUNDS):
        try:
            parse(text)
        except PullgateError as error:
            assert error.message
        except BaseException as error:
            error.add_note(f"The text was {text!r}")
            raise


@pytest.mark.parametrize("line", ["new\u00a0file\u00a0mode 100644", "\x1b[1mnew file mode 100644\x1b[m"])
def test_a_damaged_header_line_does_not_split_a_file_in_two(line):
    with pytest.raises(DiffError, match=r"Line 2 .* header"):
        parse_diff(EDIT.replace("index", f"{line}\nindex").encode())
