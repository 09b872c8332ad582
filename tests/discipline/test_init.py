import subprocess

import pytest

from tests.support.discipline import pullgate_in


def snapshot(root):
    files = (path for path in root.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {str(path.relative_to(root)): path.read_bytes() for path in files}


def init(repo, *options):
    return pullgate_in(repo.path, "init", "--format", "json", *options).json


@pytest.mark.parametrize(
    ("files", "commands"),
    [
        ({"package.json": '{"scripts": {"test": "jest"}}', "pnpm-lock.yaml": ""}, ["pnpm test"]),
        ({"package.json": '{"scripts": {"test": "jest", "lint": "eslint"}}'}, ["npm run lint", "npm test"]),
        ({"pyproject.toml": "[tool.pytest]", "uv.lock": ""}, ["uv run pytest"]),
        ({"Cargo.toml": "[workspace]", "core/Cargo.toml": ""}, ["cargo test --workspace"]),
        ({"package.json": '{"scripts": {"test": "jest", "check": "tidy"}}'}, ["npm run check", "npm test"]),
        (
            {
                "package.json": '{"scripts": {"test:all": "pnpm -r test"}}',
                "a/package.json": '{"scripts": {"test": "ava"}}',
            },
            ["npm run test:all"],
        ),
        ({"App.sln": "", "src/A/A.csproj": "", "src/B/B.csproj": ""}, ["dotnet test App.sln"]),
        ({"src/A/A.csproj": "", "tests/A.Tests.csproj": ""}, ["(cd tests && dotnet test A.Tests.csproj)"]),
        (
            {"go.mod": "", "pyproject.toml": "", "test/a/setup.py": "", "test/a/test_a.py": ""},
            ["go test ./..."],
        ),
        ({"pom.xml": "", "mvnw": ""}, ["./mvnw verify"]),
        ({"build.gradle": ""}, ["gradle check"]),
        ({"go.mod": "", "Makefile": "verify: test\ntest:\n\tgo test"}, ["make verify"]),
        ({"Gemfile": "", "spec/a_spec.rb": ""}, ["bundle exec rspec"]),
        (
            {"my api/go.mod": "", "cli/Cargo.toml": ""},
            ["(cd cli && cargo test)", "(cd 'my api' && go test ./...)"],
        ),
    ],
)
def test_the_real_commands_are_written_and_pass_the_audit(repo, files, commands):
    repo.write(files)
    init(repo)
    assert (repo.path / "scripts/check").read_text().split("\n\n")[1].splitlines() == commands
    assert f"`{commands[-1]}`" in (repo.path / "AGENTS.md").read_text()
    report = pullgate_in(repo.path, "audit", "--format", "json").json
    assert [report["scores"][area] for area in ("instructions", "state", "scope")] == [100, 100, 100]
    assert report["failed_critical"] == []


def test_an_installer_or_a_module_is_not_taken_for_the_set_up(repo):
    repo.write({"go.mod": "", "scripts/install.sh": "", "pages/setup.py": "def page(): ..."})
    assert init(repo)["ecosystems"] == ["go"]
    assert "Set up: `go mod download`" in (repo.path / "AGENTS.md").read_text()


def test_a_dry_run_foretells_the_first_run_and_the_second_does_nothing(repo, feature):
    foretold = init(repo, "--dry-run")["created"]
    assert snapshot(repo.path) == {}
    assert init(repo)["created"] == foretold
    written = snapshot(repo.path)
    assert sorted(written) == sorted(foretold)
    assert init(repo)["created"] == []
    assert snapshot(repo.path) == written
    feature("add", "a", "A")
    assert feature.copies() == []


def test_nothing_is_overwritten(repo):
    own = {"agents.md": "Mine", "script/check": "pytest", "PROGRESS.md": "", "feature_list.json": "[]"}
    repo.write(own | {".gitignore": ".harness", ".harness/DECISIONS.md": "Ignored, but mine"})
    before = snapshot(repo.path)
    assert "feature import" in init(repo)["notes"][0]
    assert snapshot(repo.path) == before


@pytest.mark.parametrize(("files", "code"), [({}, 1), ({"test.sh": "#!/bin/sh\ngrep -q grep test.sh"}, 0)])
def test_the_check_script_runs_from_anywhere_and_fails_with_nothing_to_run(repo, files, code):
    repo.write(files)
    for name in files:
        (repo.path / name).chmod(0o755)
    init(repo)
    assert subprocess.run([repo.path / "scripts/check"], cwd="/", capture_output=True).returncode == code
    assert pullgate_in(repo.path, "audit").code == code


def test_a_file_in_the_way_stops_init_before_it_writes(repo):
    repo.write({"scripts": "a file"})
    assert "scripts is a file" in pullgate_in(repo.path, "init").err
    assert list(snapshot(repo.path)) == ["scripts"]
