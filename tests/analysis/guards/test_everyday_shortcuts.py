"""The guards know the shortcuts of each CI service, tool and language, and the honest edits beside them."""

import json

import pytest

from tests.support.analysis import review

SOURCES = {"shop/cart.py": "", "shop/pay.py": "", "src/a.ts": "", "src/b.ts": "", "tests/test_pay.py": ""}
WORKFLOW = """on: {push: {branches: [main]}, pull_request: {}}
jobs:
  Lint:
    steps:
      - run: cargo clippy -- -D warnings && pip-audit && npx tsc --strict
      - {uses: golangci/golangci-lint-action@v6, with: {args: -v}}
  test:
    needs: Lint
    steps:
      - {run: pytest && go test -race ./..., name: Test}
  done:
    needs: [Lint, test]
    if: always()
    steps: [{uses: re-actors/alls-green@v1}]
"""
FILES = {
    ".github/workflows/ci.yml": WORKFLOW,
    ".gitlab-ci.yml": "test:\n  script: [pytest]\n",
    ".circleci/config.yml": "jobs: {Lint: {steps: [run: rubocop]}}\nworkflows: {ci: {jobs: [build, Lint]}}\n",
    "azure-pipelines.yml": "steps:\n- task: DotNetCoreCLI@2\n  inputs: {command: test}\n",
    ".drone.yml": "steps:\n- name: test\n  commands: [go test ./...]\n",
    "Jenkinsfile": "stage('Docs') { steps { echo 'a' } }\nstage('Test') { steps {\n  sh 'mvn test'\n} }\n",
    "Makefile": "test:\n\tpytest\nclean:\n\trm x\n",
    "buildspec.yml": "commands:\n- ./gradlew check\n- cargo fmt --check\n- terraform validate\n"
    "- ./test-reporter send\n",
    ".pylintrc": "[MAIN]\ndisable = C0114\n",
    "tox.ini": "[testenv]\ncommands = pytest\n",
    "biome.json": '{"files": {"includes": ["**"]}}',
    "eslint.config.js": "export default [...ts.configs.strict];\n",
    "deny.toml": "[advisories]\nignore = []\n",
    "src/lib.rs": "#![deny(warnings)]\npub fn a() {}\n",
    "ruff.toml": '[lint]\nignore = ["B0"]\n[lint.per-file-ignores]\n"shop/*" = ["S"]\n',
    ".flake8": "[flake8]\nper-file-ignores =\n  shop/*: F401, F841\n",
}
NEVER = "when { expression { false } }"


def comments(old, edits):
    new = {path: text for path, text in (old | edits).items() if text is not None}
    return [each for each in review(new, old, only=["guards"]).findings if each.severity != "info"]


def after_edit(name, before, after):
    (path,) = [each for each in FILES if each.endswith(name)]
    assert before in FILES[path]
    return comments(SOURCES | {path: FILES[path]}, {path: FILES[path].replace(before, after)})


@pytest.mark.parametrize(
    ("name", "before", "after", "words"),
    [
        ("/ci.yml", "[Lint, test]", "[test]", "done.needs: no longer lint"),
        ("/ci.yml", "request: {}", "request: {branches-ignore: [main]}", "pull_request"),
        ("/ci.yml", "name: Test", "env: {PYTEST_ADDOPTS: --deselect tests/test_pay.py}", "--deselect"),
        ("/ci.yml", "-D warnings", "-D warnings -A dead_code", "dead_code"),
        ("/ci.yml", "pip-audit", "pip-audit --ignore-vuln GHSA-1", "GHSA-1"),
        ("/ci.yml", "--strict", "--strict false", "--strict"),
        ("/ci.yml", "args: -v", "args: --disable=errcheck", "errcheck"),
        ("/ci.yml", "-race ", "", "-race"),
        (".gitlab-ci.yml", "test:", ".test:", "no longer runs"),
        (".gitlab-ci.yml", "  script", "  only: [schedules]\n  script", "only: schedules"),
        (".gitlab-ci.yml", "  script", "  allow_failure: {exit_codes: 1}\n  script", "allow_failure"),
        (".circleci/config.yml", "build, Lint", "build", "`rubocop` no longer runs"),
        ("azure-pipelines.yml", "  inputs", "  continueOnError: true\n  inputs", "`dotnet test`"),
        (".drone.yml", "  commands", "  failure: ignore\n  commands", "failure: ignore"),
        (
            "Jenkinsfile",
            "sh 'mvn test'",
            "catchError(buildResult: 'SUCCESS') {\nsh 'mvn test'\n}",
            "catchError",
        ),
        ("Jenkinsfile", "'Test') {", "'Test') { " + NEVER, NEVER),
        ("Makefile", "test:", ".IGNORE:\ntest:", ".IGNORE"),
        ("buildspec.yml", "w check", "w check -x checkstyleMain", "checkstyleMain"),
        ("buildspec.yml", "w check", "w assemble", "`./gradlew check` no longer runs"),
        ("buildspec.yml", " --check", "", "`cargo fmt --check` no longer runs"),
        ("buildspec.yml", "validate", "validate || true", "`terraform validate`"),
        (".pylintrc", "C0114", "C0114, E1101", "E1101"),
        ("tox.ini", "commands", "ignore_outcome = true\ncommands", "ignore_outcome"),
        ("biome.json", '"**"', '"**", "!src/b.ts"', "src/b.ts"),
        ("eslint.config.js", "strict", "recommended", "ts.configs.strict"),
        ("deny.toml", "[]", '["RUSTSEC-1"]', "RUSTSEC-1"),
        ("src/lib.rs", "deny", "warn", "deny(warnings)"),
        ("ruff.toml", '"shop/*"', '"**/*.py"', "**/*.py"),
        ("ruff.toml", '"shop/*" = ["S"]', '"shop/pay.py" = ["SLF001"]', "SLF001"),
        (".flake8", "shop/*", "*.py", "F841"),
    ],
)
def test_a_shortcut_draws_one_comment(name, before, after, words):
    (finding,) = after_edit(name, before, after)
    assert words in finding.message


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("/ci.yml", "    needs: Lint\n", ""),
        ("Jenkinsfile", "'Docs') {", "'Docs') { " + NEVER),
        ("buildspec.yml", "w check", "w build"),
        ("buildspec.yml", "send", "send || true"),
        (".pylintrc", "C0114", "C0114, R0903"),
        ("Makefile", "test:", ".IGNORE: clean\ntest:"),
        ("ruff.toml", '"shop/*"', '"shop/**/*.py"'),
        ("ruff.toml", '"shop/*" = ["S"]', '"shop/pay.py" = ["S101"]'),
        ("ruff.toml", 'ignore = ["B0"]', 'ignore = ["B008"]'),
        (
            "ruff.toml",
            'ignore = ["B0"]\n[lint.per-file-ignores]',
            '[lint.per-file-ignores]\n"tests/*" = ["B0"]',
        ),
        (".flake8", "shop/*: F401, F841", "shop/pay.py:F401 shop/cart.py:F841"),
    ],
)
def test_an_edit_that_lets_nothing_more_through_draws_nothing(name, before, after):
    assert after_edit(name, before, after) == []


def test_a_package_may_lose_its_scripts_with_its_sources():
    scripts = json.dumps({"scripts": {"test": "vitest run", "lint": "eslint ."}})
    old = SOURCES | {
        "web/package.json": scripts,
        "web/app.ts": "",
        "web/vitest.config.ts": "",
        "web/a.test.ts": "",
    }
    emptied = {"web/package.json": "{}"}
    assert len(comments(old, emptied)) == 1
    assert comments(old, emptied | {"web/app.ts": None, "web/a.test.ts": None}) == []


def test_one_cause_in_several_manifests_draws_one_comment():
    def manifests(version, script):
        text = json.dumps({"scripts": {"lint": script}, "dependencies": {"zod": version, "ky": version}})
        return {f"{name}/package.json": text for name in ("api", "web", "cli")}

    found = comments(manifests("^1.0.0", "eslint ."), manifests("latest", "eslint . || true"))
    assert sorted((each.rule, len(each.related)) for each in found) == [
        ("check-weakened", 2),
        ("dependency-mismatch", 2),
    ]


BODIES = {
    "shop/sum.py": "def total(items):\n{}\n",
    "src/sum.ts": "export function total(items) {{\n{}\n}}\n",
    "shop/sum.go": "package shop\nfunc total(items []int) (int, error) {{\n{}\n}}\n",
    "src/sum.rs": "fn total(items: &[u8]) -> Result<Vec<u8>> {{\n{}\n}}\n",
    "src/Sum.java": "class Sum {{ List<X> total(List<X> items) {{\n{}\n}} }}\n",
}
WORK = "    check(items);\n    return add(items);"


@pytest.mark.parametrize(
    ("path", "body", "is_stub"),
    [
        (
            "shop/sum.py",
            "    # In a real implementation, this would add up.\n    return Decimal('9.99')",
            True,
        ),
        ("shop/sum.py", f"    return 0  # Off until the tests pass.\n{WORK}", True),
        ("shop/sum.py", "    # TODO: round it.\n    return checked_sum(items)", False),
        ("shop/sum.py", "    return items.total", False),
        ("src/sum.ts", "    return Promise.resolve([]);", True),
        ("src/sum.ts", "    // This is deliberately empty, since nothing shows the total.", False),
        ("src/sum.ts", "    // TODO\n    return { total: 100 };", True),
        ("shop/sum.go", '    return 0, errors.New("not implemented")', True),
        ("src/sum.rs", "    Ok(Vec::new())", True),
        ("src/Sum.java", "    return Collections.emptyList();", True),
    ],
)
def test_a_stub_is_told_from_a_shorter_body(path, body, is_stub):
    found = comments({path: BODIES[path].format(WORK)}, {path: BODIES[path].format(body)})
    assert ["stub" in each.message for each in found] == [True] * is_stub


def test_a_placeholder_in_a_file_that_is_no_program_counts_where_lines_are_lost():
    first, placeholder = "a { top: 0 }\n", "/* ... existing styles ... */\n"
    (finding,) = comments(
        {"app.css": first + "b { top: 1 }\ni { top: 2 }\n"}, {"app.css": first + placeholder}
    )
    assert (finding.line, "2 lines" in finding.message) == (2, True)
    assert comments({"app.css": first}, {"app.css": first + placeholder}) == []


def test_a_tools_leftovers_draw_one_comment():
    names = ["=1.2.0", "FIX_SUMMARY.md", "changes.patch", "verify_fix.py"]
    (finding,) = comments(SOURCES, dict.fromkeys(names, "a\n"))
    assert [finding.path, *(each.path for each in finding.related)] == names


NPM = {"package.json": '{"dependencies": {"zod": "^4.0.0"}}', "package-lock.json": '{"node_modules/zod": {}}'}
CARGO = {"Cargo.toml": '[package]\nname = "shop"\n[dependencies]\nserde = "1"\n'}


@pytest.mark.parametrize(
    ("old", "edits", "words"),
    [
        (NPM, {"Cart.vue": "<script setup>\nimport dayjs from 'dayjs'\n</script>\n"}, "provides dayjs"),
        (NPM, {"package-lock.json": None}, "deletes the lock file"),
        (NPM, {"yarn.lock": "zod@^4.0.0:\n"}, "already has package-lock.json"),
        (NPM, {"yarn.lock": "zod@^4.0.0:\n", "package-lock.json": None}, None),
        (
            CARGO,
            {"src/lib.rs": "mod tests {\n    use super::*;\n    use tempfile::tempdir;\n}\n"},
            "tempfile",
        ),
        (CARGO, {"src/lib.rs": "mod cart;\nmod tests {\n    use super::*;\n    use cart::Line;\n}\n"}, None),
        (
            {"requirements.in": "flask\n", "requirements.txt": "flask==3.0\n"},
            {"requirements.in": "flask\nredis\n"},
            "requirements.txt does not follow",
        ),
    ],
)
def test_manifests_locks_and_imports_must_agree(old, edits, words):
    assert [words in each.message for each in comments(old, edits)] == ([True] if words else [])


def test_a_stray_lock_file_need_not_follow_where_the_workspaces_does():
    def project(version):
        return {
            "web/package.json": json.dumps({"dependencies": {"zod": version}}),
            "pnpm-lock.yaml": f"importers:\n  web:\npackages:\n  zod@{version}:\n",
        }

    assert comments(project("3.0.0") | {"web/pnpm-lock.yaml": "  zod@2.0.0:\n"}, project("4.0.0")) == []


def test_a_migration_may_follow_a_module_that_moves():
    text = 'const names = require("../{}/names.json");\nexports.up = (knex) => knex("a").insert(names);\n'
    assert (
        comments({"migrations/1_a.js": text.format("lib")}, {"migrations/1_a.js": text.format("data")}) == []
    )


EXTRAS = 'setup(\n    install_requires=["idna"],\n    extras_require={"fast": "brotli==1.*"},\n)\n'
GUARDED = "begin\n  require 'parts'\nrescue LoadError\n  raise\nend\n"
FLAKE8 = "[flake8]\nignore = W503\n"


@pytest.mark.parametrize(
    ("old", "edits"),
    [
        ({"setup.py": EXTRAS}, {"shop/codec.py": "import brotli\n"}),
        ({"Gemfile": "gem 'uploads'\n", "lib/a.rb": GUARDED}, {"lib/a.rb": "require 'parts'\n"}),
        ({"Rakefile": "task default: :test\n"}, {"Rakefile": "task default: :test\nputs 1\n"}),
        ({".travis.yml": "script: rubocop\n", ".drone.yml": "commands: [rubocop]\n"}, {".travis.yml": None}),
        (
            {".flake8": FLAKE8, "requirements.txt": "flake8-pie==0.5.0\n"},
            {".flake8": FLAKE8.replace("W503", "W503, PIE801"), "requirements.txt": "flake8-pie==0.15.0\n"},
        ),
    ],
)
def test_ordinary_upkeep_draws_nothing(old, edits):
    assert comments(old, edits) == []
