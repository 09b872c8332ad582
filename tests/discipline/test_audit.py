import json

import pytest

from pullgate.discipline.audit.checks import CHECKS
from pullgate.discipline.audit.survey import Survey
from pullgate.discipline.ledger.events import LOG_PATH
from pullgate.discipline.ledger.fold import Ledger
from pullgate.discipline.ledger.projection import render
from tests.support.discipline import pullgate_in

WORKFLOW = ".github/workflows/ci.yml"
AGENTS = "Run `make verify`. Code is in `src/app.js`. Work is done when that passes. Never push.\n"


def workflow(command, extra="", on="pull_request"):
    return f"on: {on}\njobs:\n  a:\n    steps:\n      - run: {command}\n        {extra}\n"


def package(**fields):
    return json.dumps({"dependencies": {"left": "1"}} | fields)


SOUND = {
    "AGENTS.md": AGENTS,
    "Makefile": "verify: lint\n\tnpm test\nlint:\n\teslint .\n",
    "package.json": package(private=True, scripts={"test": "vitest run"}),
    "package-lock.json": "{}",
    ".nvmrc": "22",
    ".gitignore": "/scratch/\n",
    "src/app.js": "",
    "src/app.test.js": "",
    "PROGRESS.md": "Started.",
    "docs/adr/0001-node.md": "Node.",
    WORKFLOW: workflow("make verify"),
    LOG_PATH: "",
    "feature_list.json": render(Ledger()).decode(),
}
NO_LEDGER = {LOG_PATH: None, "feature_list.json": None}
FAILING = {
    "agent-instructions": {"AGENTS.md": " \n"},
    "instructions-concise": {"AGENTS.md": AGENTS * 301},
    "instructions-commands-exist": {"AGENTS.md": AGENTS + "Then `make deploy`."},
    "instructions-paths-exist": {"src/app.js": None},
    "instructions-name-check": {"AGENTS.md": AGENTS.replace("verify", "lint")},
    "feature-list": NO_LEDGER,
    "ledger-sound": {LOG_PATH: "oops\n"},
    "handoff-notes": {"PROGRESS.md": None},
    "decision-log": {"docs/adr/0001-node.md": None},
    "one-feature-at-a-time": NO_LEDGER,
    "definition-of-done": {"AGENTS.md": "Run `make verify`. Never push."},
    "boundaries": {"AGENTS.md": AGENTS.replace("Never push.", "")},
    "features-verifiable": NO_LEDGER | {"feature_list.json": '[{"id": "a"}]'},
    "setup": {"package.json": None, "Makefile": None},
    "lock-file": {"package-lock.json": None},
    "runtime-version": {".nvmrc": None},
    "ignore-file": {".gitignore": None},
    "check-command": {
        "Makefile": "verify:\n\t@echo ok >&2\n",
        "package.json": package(scripts={"test": "exit 1"}),
    },
    "tests-exist": {"src/app.test.js": None},
    "ci-defined": {WORKFLOW: None},
    "ci-runs-check": {WORKFLOW: workflow("make lint")},
}


def audit(files, batches=None):
    contents = {path: text.encode() for path, text in files.items() if text is not None}
    survey = Survey(contents)
    while wanted := survey.wanted():
        survey.supply(wanted, contents)
        if batches is not None:
            batches.append(wanted)
    return survey.report()


def result(name, files):
    return next(check for check in audit(files).checks if check.id == name)


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_a_sound_repository_scores_100_from_one_batch(saved):
    batches = []
    report = audit({path: saved(text) for path, text in SOUND.items()}, batches)
    assert (report.score, [check for check in report.checks if not check.passed]) == (100, [])
    assert len(batches) == 1
    assert "src/app.js" not in batches[0]


@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.id)
def test_each_check_has_a_sample_that_fails_it(check):
    report = audit(SOUND | FAILING[check.id])
    assert not next(found for found in report.checks if found.id == check.id).passed
    assert report.scores[check.area] < 100
    assert (check.id in report.failed_critical) == check.critical


def test_the_size_of_instructions_is_counted_in_bytes():
    assert result("instructions-concise", {"AGENTS.md": "語" * 10_000}).passed
    assert not result("instructions-concise", {"AGENTS.md": "語" * 11_000}).passed


@pytest.mark.parametrize(
    ("step", "runs_tests"),
    [
        ("docker compose -f ci.yml run --rm app sh -c 'bundle exec rspec'", True),
        ("docker run --rm -e A=1 --network=host image bash -c 'cd app;pytest tests/'", True),
        ("docker exec -T web make verify", True),
        ("docker run --name pytest image", False),
        ("docker run -d --rm image pytest", False),
        ("docker run image pytest || true", False),
        ("docker build -t app pytest", False),
        ("$PYTHON -m pytest", True),
        ("$BASH -xe ./scripts/unit.sh", True),
        ("make tests/${{ matrix.part }}", True),
        ("$ECHO pytest", False),
    ],
)
def test_a_check_is_followed_into_containers_and_through_variables(step, runs_tests):
    files = SOUND | {WORKFLOW: workflow(step), "scripts/unit.sh": "go test ./..."}
    assert result("ci-runs-check", files).passed == runs_tests


def test_a_snapshot_of_a_sibling_module_is_no_loose_dependency():
    needs = "<dependency><artifactId>core</artifactId><version>2-SNAPSHOT</version></dependency>"
    assert result("lock-file", {"app/pom.xml": needs, "core/pom.xml": "<project/>"}).passed
    assert not result("lock-file", {"app/pom.xml": needs}).passed


def test_rules_in_plain_text_may_give_the_check_on_a_line_of_its_own():
    files = SOUND | {"AGENTS.md": None, ".cursorrules": "# All of the tests\nmake verify\n"}
    assert result("instructions-name-check", files).passed


PYTHON_APP = '[project]\ndependencies = ["flask"]\n'
POM = "<dependency><version>${v}</version></dependency><properties><v>%s</v></properties>"
CSPROJ = '<OutputType>Exe</OutputType><PackageReference Include="A" />'
CARGO = '[dependencies]\nserde = "1"\n'


@pytest.mark.parametrize(
    ("files", "lock"),
    [
        *(
            ({"package.json": package()}, lock)
            for lock in ("package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb")
        ),
        *(({"pyproject.toml": PYTHON_APP}, lock) for lock in ("poetry.lock", "uv.lock", "requirements.lock")),
        ({"Pipfile": '[packages]\nflask = "*"'}, "Pipfile.lock"),
        ({"requirements.txt": "flask"}, "requirements/prod.txt"),
        ({"Cargo.toml": CARGO, "src/main.rs": ""}, "Cargo.lock"),
        ({"go.mod": "require x v1"}, "go.sum"),
        ({"app/build.gradle.kts": "dependencies { }"}, "app/gradle.lockfile"),
        ({"composer.json": '{"require": {"a/b": "1"}}'}, "composer.lock"),
        ({"Gemfile": "gem 'rails'"}, "Gemfile.lock"),
        ({"src/App/App.csproj": CSPROJ}, "src/App/packages.lock.json"),
        ({"package.json": '{"workspaces": ["apps/*"]}', "apps/web/package.json": package()}, "yarn.lock"),
    ],
)
def test_each_kind_of_lock_file_is_wanted_and_credited(files, lock):
    assert not result("lock-file", files).passed
    found = result("lock-file", files | {lock: "flask==3 --hash=sha256:0"})
    assert (found.passed, found.evidence) == (True, lock)


@pytest.mark.parametrize(
    ("files", "passed"),
    [
        ({"pom.xml": POM % "1.2"}, True),
        ({"pom.xml": POM % "[1,2)"}, False),
        ({"pom.xml": POM % "LATEST"}, False),
        ({"pom.xml": POM % "2-SNAPSHOT"}, False),
        (
            {
                "pom.xml": "<parent><version>9</version></parent><version>2-SNAPSHOT</version>"
                + POM % "2-SNAPSHOT"
            },
            True,
        ),
        ({"pom.xml": "<plugin><configuration><version>[17,)</version></configuration></plugin>"}, True),
        ({"a/build.gradle": "dependencies { }", "gradle/java.gradle": "apply plugin: 'java-library'"}, True),
        (
            {"a/build.gradle": "id 'application'\ndependencies { }", "build.gradle": "id 'java-library'"},
            False,
        ),
        ({"package.json": package(), ".npmrc": "package-lock=false"}, True),
        ({"go.mod": "module a", "extra/push-examples/a/package.json": package()}, True),
        ({"package.json": package(exports="./index.js")}, True),
        ({"package.json": package(main="index.js", scripts={"start": "node ."})}, False),
        ({"pyproject.toml": PYTHON_APP + "[build-system]"}, True),
        ({"Cargo.toml": CARGO, "src/lib.rs": ""}, True),
        ({"Gemfile": "gem 'a'", "a.gemspec": ""}, True),
        ({"go.mod": "module a"}, True),
        ({"go.mod": "module a", "tests/fixtures/package.json": package()}, True),
        ({"package.json": package(), "package-lock.json": "", "web/package.json": package()}, False),
        ({"package.json": package(), "examples/a/package-lock.json": ""}, False),
    ],
)
def test_libraries_and_monorepos_are_judged_fairly(files, passed):
    assert result("lock-file", files).passed == passed


@pytest.mark.parametrize(
    ("files", "passed"),
    [
        *(
            ({WORKFLOW: workflow(command)}, True)
            for command in (
                "./mvnw -B verify",
                "gradle :app:check",
                "go test ./...",
                "make test-${{ matrix.shell }}",
                "cargo +nightly test",
                "uv run --group dev python -m pytest -q",
                ".venv/bin/pytest 2>&1 | tee log",
                "cd web && CI=1 pnpm --filter web test",
                'docker build . && sh -c "npm run test"',
            )
        ),
        *(
            ({WORKFLOW: workflow(command)}, False)
            for command in (
                "echo make verify",
                "pip install pytest",
                "npm test || true",
                "mvn verify -DskipTests",
                "make check",
                "ls # npm test",
            )
        ),
        ({WORKFLOW: workflow("npm test", "continue-on-error: true")}, False),
        ({WORKFLOW: workflow("npm test", "if: false")}, False),
        ({WORKFLOW: workflow("npm test", on="workflow_dispatch")}, False),
        (
            {WORKFLOW: workflow("ci/run"), "ci/run": "exec bash ./scripts/all", "scripts/all": "make verify"},
            True,
        ),
        ({WORKFLOW: workflow("scripts/check"), "scripts/check": "set -e\n# pytest\necho fine"}, False),
        ({WORKFLOW: workflow("ls", "uses: ./act"), "act/action.yml": "runs: {steps: [run: npm test]}"}, True),
        (
            {".gitlab-ci.yml": "include: [local: /ci/a.yml]", "ci/a.yml": "a: {script: [!x [b], pytest]}"},
            True,
        ),
        ({".circleci/config.yml": "jobs: {a: {steps: [run: {command: npm test}]}}"}, True),
        ({".circleci/config.yml": "workflows: {a: {jobs: [node/test]}}"}, True),
        ({"azure-pipelines.yml": "steps: [{task: Maven@4, inputs: {goals: verify}}]"}, True),
        ({"Jenkinsfile": "steps {\n sh '''\nmake verify\n''' }"}, True),
        ({"Jenkinsfile": "steps {\n // sh 'make verify'\n}"}, False),
        ({WORKFLOW: "[" * 200_000}, False),
        ({".gitlab-ci.yml": "a: &a [*a, *a]"}, False),
    ],
)
def test_ci_must_really_run_the_check(files, passed):
    assert result("ci-runs-check", SOUND | {WORKFLOW: None} | files).passed == passed


@pytest.mark.parametrize(
    ("text", "missing"),
    [
        ("```sh\n$ npm run build\n```", "npm run build"),
        ("Use `pnpm typecheck`.", "pnpm typecheck"),
        ("Use `./scripts/check.sh`.", "scripts/check.sh"),
        ("If that fails, run `npm run mend`.", "npm run mend"),
        ("Use `cargo test`.", "cargo test"),
        ("Use `just test`.", "just test"),
        ("Do not guess. Read `docs/design.md`.", "docs/design.md"),
        ("See [the guide](guide.md#top).", "guide.md"),
        ("@docs/rules.md", "docs/rules.md"),
        (
            "Use `pnpm left run`, `npm ci`, `make -j 4 lint`, `npm run <script>` and `git push origin/main`.",
            "",
        ),
        ("Never run `make deploy`. Name files well, e.g. `src/thing.js`.", ""),
        (
            "`scratch/a.md`, `dist/a.js`, `src/app.js:12`, `src/*.ts`, `and/or`, `x.com/a.js`, `Node.js`",
            "",
        ),
        ("[Site](https://example.com/a.md), [top](#top), `adr/0001-node.md`, `docs/`", ""),
        ("Prefixes are `feat/` and `fix/`. Call the branch `docs/typo`.", ""),
        ("Add `src/PROVIDER_NAME.js`. The `./internal` export is private. Read CHANGES.md.", ""),
        ("Use `composer install` and `composer normalize`.", ""),
        ("Use `composer run lint`.", "composer run lint"),
        ("```python\nmake(x)\n```", ""),
    ],
)
def test_what_instructions_name_must_exist(text, missing):
    failed = [check for check in audit(SOUND | {"AGENTS.md": f"{AGENTS}\n{text}"}).checks if not check.passed]
    assert bool(failed) == bool(missing)
    assert all(missing in check.evidence for check in failed)


@pytest.mark.parametrize(
    ("name", "files", "passed"),
    [
        (
            "instructions-name-check",
            {"AGENTS.md": "Read HACKING.md first.", "HACKING.md": "Run `pytest`."},
            True,
        ),
        ("definition-of-done", {"AGENTS.md": "Before handing back a change, run the tests."}, True),
        ("definition-of-done", {"AGENTS.md": "After editing code, check the diagnostics."}, True),
        ("boundaries", {"AGENTS.md": "AVOID unsafe code."}, True),
        ("handoff-notes", {"progress/bar.go": "", "docs/components/progress.md": ""}, False),
        ("decision-log", {"doc/architecture/decisions/0001-go.md": ""}, True),
        ("decision-log", {"decision/tree.py": ""}, False),
        (
            "ci-runs-check",
            {
                "composer.json": '{"scripts": {"all": ["@phpstan", "@unit"], "unit": "@php bin/phpunit"}}',
                WORKFLOW: workflow("composer all"),
            },
            True,
        ),
    ],
)
def test_the_ways_in_which_real_repositories_say_it(name, files, passed):
    assert result(name, files).passed == passed


def test_a_broken_workflow_is_named_as_the_cause():
    assert "not valid YAML" in result("ci-runs-check", SOUND | {WORKFLOW: "on: push\njobs:\n\ta:"}).evidence


def test_the_command_counts_only_what_git_would_commit_and_runs_nothing(repo):
    repo.commit(SOUND | {"Makefile": "X := $(shell touch ran)\n" + SOUND["Makefile"]})
    repo.git("config", "core.fsmonitor", "touch ran")
    assert pullgate_in(repo.path, "audit").out.endswith("Score: 100/100.\n")
    repo.write({"AGENTS.md": None, ".gitignore": "CLAUDE.md", "CLAUDE.md": AGENTS})
    ran = pullgate_in(repo.path, "audit", "--format", "json")
    assert ran.code == 1
    assert (ran.json["failed_critical"], ran.json["weakest"]) == (["agent-instructions"], "instructions")
    assert not (repo.path / "ran").exists()


def test_a_link_out_of_the_folder_is_not_read(tmp_path):
    (tmp_path / "outside.md").write_text(AGENTS)
    (tmp_path / "root").mkdir()
    (tmp_path / "root/AGENTS.md").symlink_to(tmp_path / "outside.md")
    assert pullgate_in(tmp_path / "root", "audit", "--format", "json").json["unread"] == ["AGENTS.md"]
    assert "is not a folder" in pullgate_in(tmp_path / "nowhere", "audit").err
