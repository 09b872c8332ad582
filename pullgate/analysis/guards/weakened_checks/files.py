"""Tells by its name whether a file configures a check, and for which tool."""

from functools import lru_cache

from pullgate.analysis import paths
from pullgate.analysis.config import CONFIG_PATHS
from pullgate.analysis.patterns import compiled

_NAMES_BY_TOOL = {
    "typescript": r"[tj]sconfig.*\.json",
    "eslint": r"\.eslintrc(\.\w+)?|eslint\.config\.\w+|\.eslintignore",
    "oxlint": r"\.oxlintrc\.json",
    "stylelint": r"\.stylelintrc(\.\w+)?|stylelint\.config\.\w+|\.stylelintignore",
    "biome": r"biome\.jsonc?",
    "jest": r"jest\.config\.\w+",
    "vitest": r"vite(st)?\.config\.\w+",
    "playwright": r"(playwright|cypress)\.config\.\w+",
    "mocha": r"\.mocharc\.\w+",
    "coverage": r"\.coveragerc|\.nycrc(\.\w+)?|\.c8rc(\.json)?|\.?codecov\.ya?ml|\.?tarpaulin\.toml",
    "next": r"next\.config\.\w+",
    "pytest": r"\.?pytest\.(ini|toml)|conftest\.py",
    "ruff": r"\.?ruff\.toml",
    "flake8": r"\.flake8",
    "mypy": r"\.?mypy\.ini",
    "pyright": r"pyrightconfig\.json",
    "pylint": r"\.?pylintrc",
    "golangci": r"\.golangci\.(ya?ml|toml)",
    "cargo": r"cargo\.toml",
    "rubocop": r"\.rubocop(_todo)?\.yml",
    "rspec": r"\.rspec|\.simplecov|(spec|rails|test)_helper\.rb",
    "phpstan": r"phpstan(\.dist)?\.neon(\.dist)?",
    "psalm": r"psalm\.xml(\.dist)?",
    "phpunit": r"phpunit(\.dist)?\.xml(\.dist)?",
    "swiftlint": r"\.swiftlint\.ya?ml",
    "maven": r"pom\.xml",
    "gradle": r"build\.gradle(\.kts)?",
    "msbuild": r".*\.(csproj|props)|\.editorconfig|.*\.globalconfig",
    "detekt": r"detekt\.ya?ml",
    "bandit": r"\.bandit",
    "sonar": r"sonar-project\.properties",
    "semgrep": r"\.semgrepignore",
    "audit": r"\.trivyignore|(deny|audit)\.toml",
    "pre-commit": r"\.pre-commit-config\.ya?ml",
    # These hold the settings of several tools, or commands.
    "shared": r"pyproject\.toml|setup\.cfg|tox\.ini|package\.json|composer\.json|deno\.jsonc?|\.?mise\.toml",
    "make": r"(gnu)?makefile|.*\.mk|\.?justfile",
    "pipeline": r"""\.gitlab-ci\.yml|\.travis\.yml|.*azure-pipelines.*\.ya?ml|bitbucket-pipelines\.yml
        |\.drone\.yml|\.?appveyor\.yml|\.?lefthook\.ya?ml|(\.woodpecker|buildspec|cloudbuild)\.ya?ml""",
    "jenkins": r"jenkinsfile",
    "tasks": r"taskfile\.ya?ml",
}
# RE2 compiles this in a fraction of the time, and every review needs it. Each tool has one group.
_NAME = "|".join(f"({''.join(pattern.split()).replace('(', '(?:')})" for pattern in _NAMES_BY_TOOL.values())
_PIPELINE_FOLDERS = (".circleci/", ".buildkite/", ".woodpecker/", ".gitlab/")
_SCRIPT_FOLDERS = (".husky/", ".githooks/", ".ci/", "ci/", "bin/")


@lru_cache(maxsize=4096)
def tool_of(path: str) -> str | None:
    """Return the tool that a file configures, the kind of file that it is, or None if it holds no check."""
    name = paths.file_name(path).lower()
    if path == CONFIG_PATHS[0]:
        return "pullgate"
    if paths.is_workflow(path) or (path.startswith(".github/") and name in ("action.yml", "action.yaml")):
        return "workflow"
    if path.startswith((".forgejo/workflows/", ".gitea/workflows/")) and name.endswith((".yml", ".yaml")):
        return "workflow"
    if path.startswith(_PIPELINE_FOLDERS) and name.endswith((".yml", ".yaml")):
        return "pipeline"
    if match := compiled(_NAME).fullmatch(name.encode(errors="replace")):
        return list(_NAMES_BY_TOOL)[int(match.lastindex) - 1]
    is_among_scripts = paths.is_tooling(path) or path.startswith(_SCRIPT_FOLDERS)
    if paths.suffix(path) in ("sh", "bash") or (is_among_scripts and "." not in name):
        return "shell"
    return None
