"""`pullgate review`, `replay` and `rules`, as typed."""

import json
import os
import pty
import shlex
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
import yaml

from pullgate.analysis.catalog import RULES
from tests.support.git import ENVIRONMENT, GitRepo
from tests.support.tokens import token

PROJECT = Path(__file__).parents[2]
PULLGATE = Path(sys.executable).with_name("pullgate")
PLAIN = {name: value for name, value in ENVIRONMENT.items() if "COLOR" not in name} | {"TERM": "xterm"}
DATA = os.environ.get("PULLGATE_TEST_DATA")
SETTINGS = ".github/pullgate.yml"
TOKEN = token()
LEAK = f'import os\n\nkey = "{TOKEN}"\n'


def pullgate(*arguments, cwd=None, stdin=b""):
    result = subprocess.run([PULLGATE, *arguments], cwd=cwd, input=stdin, capture_output=True, env=PLAIN)
    assert b"Traceback" not in result.stderr and TOKEN.encode() not in result.stdout + result.stderr
    return result.returncode, result.stdout.decode(), result.stderr.decode()


def review(repo, *arguments, **options):
    code, output, errors = pullgate("review", "-C", repo.path, "--format", "json", *arguments, **options)
    assert output, errors
    return code, json.loads(output)


def places(report):
    return [(f["rule"], f["path"], f["line"]) for f in report["findings"] if f["severity"] != "info"]


def on_terminal(*arguments, **environment):
    reader, terminal = pty.openpty()
    output = b""
    with subprocess.Popen([PULLGATE, *arguments], stdout=terminal, stderr=terminal, env=PLAIN | environment):
        os.close(terminal)
        with suppress(OSError):
            while chunk := os.read(reader, 65536):
                output += chunk
    os.close(reader)
    return output.decode()


@pytest.fixture
def repo(tmp_path):
    repo = GitRepo(tmp_path / "shop")
    repo.commit({"README.md": "Shop\n"})
    return repo


def test_each_way_to_name_a_change_gives_the_same_report(repo, tmp_path):
    repo.branch("work")
    repo.write({"Ávila/pago final.py": LEAK, "logo.png": b"\x89PNG\0"})
    code, report = review(repo)
    assert (code, report["verdict"]) == (1, "needs-changes")
    assert places(report) == [("hardcoded-secret", "Ávila/pago final.py", 3)]
    assert [(f["added"], f["coverage"]) for f in report["files"]] == [(0, "skipped"), (3, "full")]
    repo.git("add", "--all")
    assert review(repo, "--staged") == (1, report)
    repo.commit()
    repo.git("clone", "--quiet", "--bare", ".", tmp_path / "bare")
    assert review(repo, "-C", tmp_path / "bare", "--base", "main", "--head", "work") == (1, report)
    powershell = repo.output("diff", "main").decode().replace("\n", "\r\n").encode("utf-16")
    report["notes"] = ["References between files were not checked, because only a diff was given."]
    assert review(repo, "-C", tmp_path, "--diff", "-", stdin=powershell) == (1, report)


def test_a_change_cannot_choose_its_own_settings(repo, tmp_path):
    repo.commit({SETTINGS: "rules: {no-sleep: {pattern: sleep}}"})
    repo.write({SETTINGS: "review: {ignore: ['*']}", "a.py": LEAK, "b.txt": "sleep\n"})
    assert places(review(repo)[1]) == [
        ("hardcoded-secret", "a.py", 3),
        ("check-weakened", SETTINGS, 1),
        ("no-sleep", "b.txt", 1),
    ]
    assert review(repo, "--config", repo.path / SETTINGS)[0] == 0


def test_broken_settings_are_pointed_out_and_only_their_repair_can_pass(repo):
    repo.write({SETTINGS: "gate: {fail-on: warning}"})
    assert "Did you mean `fail_on`" in pullgate("review", cwd=repo.path)[1]
    repo.commit()
    code, _, errors = pullgate("review", cwd=repo.path)
    assert code == 2 and f"{SETTINGS}:1" in errors
    repo.write({SETTINGS: "gate: {fail_on: warning}"})
    assert review(repo)[0] == 0


def test_only_and_max_findings_narrow_the_report_but_the_verdict_counts_all(repo):
    repo.write({"a.py": LEAK, "b.py": LEAK, "c.js": "debugger;\n"})
    code, report = review(repo, "--only", "secrets", "--max-findings", "1")
    assert (code, len(report["findings"]), report["findings_omitted"]) == (1, 1, 1)


def test_a_linters_results_count_only_on_added_lines(repo, tmp_path):
    repo.commit({"app.py": "import os\n"})
    repo.write({"app.py": "import os\nimport sys\n"})
    ruff = [
        PULLGATE.with_name("ruff"),
        "check",
        "--isolated",
        "--no-cache",
        "--select=F401",
        "--output-format=sarif",
    ]
    log = tmp_path / "ruff.sarif"
    log.write_bytes(subprocess.run(ruff, cwd=repo.path, capture_output=True).stdout)
    code, report = review(repo, "--sarif", log, "--sarif", log)
    assert (code, [place[1:] for place in places(report)]) == (1, [("app.py", 2)])


def test_source_that_a_diff_leaves_out_cannot_pass(repo):
    repo.commit({"a.js": "//\0\neval(x)\n"})
    code, report = review(repo, "--diff", "-", stdin=repo.output("show"))
    assert (code, report["verdict"], report["files"][0]["coverage"]) == (2, "error", "unread")


def test_a_terminal_gets_a_coloured_frame_and_none_of_the_files_escapes(repo):
    repo.write({"a\x1b[2J\n::error::.txt": f"{TOKEN} \x1b]0;title\x07\n"})
    coloured = on_terminal("review", "-C", repo.path)
    plain = on_terminal("review", "-C", repo.path, NO_COLOR="1")
    assert "\x1b[1;31merror[hardcoded-secret]" in coloured and "\x1b[2J" not in coloured
    assert "\x1b" not in plain and "--> a\\x1b[2J\\n::error::.txt:1" in plain and " 1 | " in plain
    assert "Needs changes: 1 error in 1 file" in plain


def test_markdown_and_annotations(repo):
    repo.write({"a.py": LEAK})
    code, output, _ = pullgate("review", "--format", "github", cwd=repo.path)
    assert code == 1 and output.startswith("::error file=a.py,line=3,title=hardcoded-secret::")
    code, output, _ = pullgate("review", "--format", "markdown", cwd=repo.path)
    assert code == 1 and "hardcoded-secret" in output and "a.py" in output


@pytest.mark.skipif(not DATA, reason="PULLGATE_TEST_DATA is not set")
def test_sarif_output_is_valid(repo):
    import jsonschema

    repo.write({"a b#.py": LEAK, "big.py": "x = 1\n" * 3000})
    log = json.loads(pullgate("review", "--format", "sarif", cwd=repo.path)[1])
    jsonschema.validate(log, json.loads(Path(DATA, "sarif/sarif-schema-2.1.0.json").read_bytes()))
    first = log["runs"][0]["results"][0]
    assert first["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "a%20b%23.py"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["review", "--base", "mian"], "no commit `mian`"),
        (["review", "--diff", "README.md"], "not a unified diff"),
        (["review", "--diff", "missing.diff"], "missing.diff"),
        (["review", "--sarif", "README.md"], "README.md: This is not a SARIF"),
        (["review", "--config", "README.md"], "README.md:1"),
        (["replay", "--only", "secret"], "secrets"),
        (["rules", "todo"], "no rule or group"),
    ],
)
def test_bad_input_is_named(repo, arguments, cause):
    code, output, errors = pullgate(*arguments, cwd=repo.path)
    assert (code, output) == (2, "") and cause in errors


def test_the_pre_commit_hook_stops_a_commit(repo):
    (hook,) = yaml.safe_load((PROJECT / ".pre-commit-hooks.yaml").read_text())
    repo.write({".git/hooks/pre-commit": f"#!/bin/sh\n{shlex.quote(str(PULLGATE.parent))}/{hook['entry']}\n"})
    (repo.path / ".git/hooks/pre-commit").chmod(0o755)
    clean = repo.commit({"a.py": "import os\n"})
    repo.write({"a.py": LEAK})
    repo.git("commit", "--all", "--message", "Leak", check=False)
    assert repo.git("rev-parse", "HEAD") == clean


def test_replay_reviews_each_commit_but_no_merge(repo):
    first = repo.git("rev-parse", "HEAD")
    repo.branch("work")
    leak = repo.commit({"a.py": LEAK}, f"Use {TOKEN}")
    repo.git("switch", "--quiet", "main")
    repo.git("merge", "--quiet", "--no-ff", "work", "--message", "Merge")
    code, output, _ = pullgate("replay", "--format", "json", cwd=repo.path)
    verdicts = {report["commit"]: report["verdict"] for report in map(json.loads, output.splitlines())}
    assert (code, verdicts) == (0, {leak: "needs-changes", first: "success"})
    shown = on_terminal("replay", "-C", repo.path, NO_COLOR="1")
    assert "Reviewing commits" in shown and "2 commits: 1 blocked (50.0%)" in shown and TOKEN not in shown
    assert "[##########          ] 1 of 2" in shown
    assert ["hardcoded-secret", "error", "1", "1"] in [line.split() for line in shown.splitlines()]


def test_rules_are_listed_and_explained():
    assert [rule["id"] for rule in json.loads(pullgate("rules", "--format", "json")[1])] == list(RULES)
    assert "hardcoded-secret" in pullgate("rules", "secrets")[1]
    assert RULES["todo-marker"].remedy in pullgate("rules", "todo-marker")[1]


def test_the_rule_reference_is_current():
    page = pullgate("rules", "--format", "markdown")[1]
    assert (PROJECT / "docs/rules.md").read_text() == page, "pullgate rules --format markdown > docs/rules.md"
