"""Finds the checks that a shell script runs."""

import re
from itertools import pairwise

from msgspec.structs import replace

from pullgate.analysis.guards.weakened_checks.model import Facts, Purpose, Run
from pullgate.analysis.guards.weakened_checks.options import add_flags
from pullgate.analysis.guards.weakened_checks.shell import Shell, commands_in

_TOOLS: dict[Purpose, str] = {
    "tests": r"""pytest | py\.test | unittest | tox | nox | jest | vitest | mocha | ava | rspec
        | phpunit | pest | ctest | bats | gotestsum | cypress | karma | nyc | c8 | coverage\ run
        | richgo\ test | cargo\ nextest | node\ --test""",
    "lint": r"""ruff(?!\ format) | flake8 | pylint | eslint | oxlint | biome | stylelint
        | golangci-lint | rubocop | staticcheck | go\ vet | cargo\ clippy | shellcheck | hadolint
        | phpcs | swiftlint | ktlint | detekt | pre-commit | prek | actionlint | yamllint
        | markdownlint | tflint | lint-staged | standardrb""",
    "types": r"mypy | (?:based)?pyright | ty\ check | (?:vue-)?tsc | svelte-check | phpstan | psalm | srb",
    "format": r"""(?: black | prettier | isort | cargo\ fmt | terraform\ fmt | ruff\ format | dotnet\ format )
        (?= .* \ -(?: -check | check | -diff | -verify-no-changes ) )""",
    "coverage": r"coverage\ report | diff-cover",
    "security": r"""bandit | semgrep | gitleaks | trivy | gosec | govulncheck | brakeman | pip-audit | codeql
        | (?: npm | pnpm | yarn | cargo | bundle ) \ audit | cargo\ deny | zizmor""",
}
_TOOL_PATTERNS = {
    purpose: re.compile(rf"(?:{names})(?![\w.])", re.VERBOSE) for purpose, names in _TOOLS.items()
}
_WORDS: dict[Purpose, str] = {
    "types": r"type-?checks?|check[:-]types|mypy|pyright|tsc|phpstan",
    "lint": r"\w*lint(?:ing|er)?|clippy|rubocop|ruff|flake8|vet|pre-commit|prek|phpcs",
    "coverage": r"coverage",
    "tests": r"(?:py|unit)?tests?|specs?|e2e|rspec",
    "security": r"codeql|gitleaks|trivy|semgrep|bandit|audit",
    "any": r"checks?|verify|validate|ci",
    "build": r"build|compile",
}
_NOT_A_CHECK = re.compile(
    r"\b(?:fix|write|watch|install|setup|set up|upload|download|clean|update"
    r"|remove|report(?:er)?|publish|cache|init|version|help)\b"
)
_LAUNCHER = re.compile(
    r"""
    (?: (?: sudo | time | env | exec | npx | bunx | uvx | xvfb-run | cross-env | (?: ba )? sh | php
          | (?: uv | poetry | pipenv | pdm | hatch | pipx ) \ run | (?: bundle | pnpm | yarn | npm ) \ exec
          | \S*python[\d.]*\ -m | timeout\ \w+ | \w+=\S* | pnpm (?= \ [a-z] ) | yarn (?= \ [a-z] )
          | python[\d.]* (?= \ \S*manage\.py ) )
        \ (?: (?: --(?: with | extra | group | python ) \ \S+ | -\S* ) \ )* )*
    """,
    re.VERBOSE,
)
_TASK_RUNNER = re.compile(
    r"""npm | pnpm | yarn | bun | deno | turbo | nx | make | just | task | rake | rails | composer
    | poe | go | cargo | dotnet | swift | xcodebuild | mvnw? | gradlew? | sbt | mix | bazel
    | playwright | flutter | manage\.py""",
    re.VERBOSE,
)
_DELEGATING = re.compile(
    r"""
      (?: nix (?: -shell | -build )? | devenv | devbox | mise | pixi | just | make | task | rake | invoke
        | poe | tox | nox | turbo | nx | earthly | dagger | mage | treefmt | prek | lefthook
        | (?: npm | pnpm | yarn | bun ) \ run | deno\ task | cargo\ (?: xtask | make )
        | docker (?: [\ -] compose )? \ (?: .*\ )? (?: run | exec ) ) (?: \ | $ )
    | (?: (?: python3? | node | tsx | bun | pwsh | ruby ) \ )? \S+ \. (?: sh | py | [cm]?[jt]s | ps1 | rb ) \b
    """,
    re.VERBOSE,
)
_CHORES = re.compile(
    r"echo|printf|true|:|exit|cd|set|export|rm|mkdir|cp|mv|cat|ls|sleep|git|test|curl|chmod|pip3?|apt(-get)?|brew"
)
# Whatever these check, they are run for their exit status. Like a build, they may go but not be defused.
_GIVES_A_VERDICT = re.compile(
    r" (?:--check|diff --exit-code|validate|verify)(?: |$)|(?:^|exec )(?:rake|make)$"
)
NEVER_FAILS = re.compile(
    r"""
      --exit-zero\b | -- (?: issues- )? exit-code [=\ ] 0 | --soft-fail | --warn-only | --no-fail (?! -fast )
    | -DskipTests (?! =false ) | -Dmaven\.test\.\S+=true | -x\ test\b
    | --collect-only | --co\b | --no-run\b | --listTests | --list-tests | --noCheck | --cap-lints | --fix-only
    | --fail-never | (?<= \ ) -fn\b
    """,
    re.VERBOSE,
)
"""Matches an option with which a check passes, whatever it finds."""


def purpose_of_name(name: str) -> Purpose | None:
    """Guess what a step, a script or an action is for from the words in its name."""
    words = name.lower().replace("_", "-")
    if _NOT_A_CHECK.search(words):
        return None
    return next(
        (purpose for purpose, pattern in _WORDS.items() if re.search(rf"\b(?:{pattern})\b", words)), None
    )


def add_script(
    facts: Facts, owner: str, script: str, defused_by: str = "", line: int | None = None, *, shell: Shell
) -> None:
    """Add the commands of a script. `defused_by` is what defuses them all, and stands on `line`."""
    facts.owners.add(owner)
    # The expressions of Actions and make are no shell syntax.
    script = re.sub(r"\$\{\{.*?\}\}", "$VALUE", script.replace("\\\n", " "))
    for command, hidden_by in commands_in(script, shell):
        run = _run_of(owner, command)
        if (run is None or run.purpose is None) and _GIVES_A_VERDICT.search(command):
            run = replace(run or Run(owner, command, command.split()[0], None), purpose="build")
        if run is None:
            continue
        if not hidden_by and (flag := NEVER_FAILS.search(command)):
            hidden_by = flag[0]
        if defused_by:
            run = replace(run, defused_by=defused_by, line=line)
        else:
            run = replace(run, defused_by=hidden_by)
        facts.runs.append(replace(run, written=command, delegates=_delegates(run, command)))
        if run.purpose:
            add_flags(facts, run.tool, run.purpose, command)


def _run_of(owner: str, command: str) -> Run | None:
    """Classify a command. Return None for a chore, which can't be running a check."""
    launcher = _LAUNCHER.match(command)
    prefix = launcher[0] if launcher else ""
    words = command.removeprefix(prefix).replace('"', "").replace("'", "").split()
    if not words:
        return None
    path = words[0]
    words[0] = re.sub(r"^.*(?:/|\$\{\w+\})", "", path)
    if not words[0] or (words[0] == path and _CHORES.fullmatch(path)):
        return None
    bare = " ".join(words)
    operands = [word for before, word in pairwise(words) if not _is_option(before, word)]
    targets = tuple(word for word in operands if re.fullmatch(r"[\w.*-]*/[\w./*-]*|tests?|src|\.", word))
    if words[0] in ("mypy", "flake8", "pylint", "pyright", "eslint"):
        # These have no subcommands, so a plain word is a folder.
        targets = tuple(operands)
    for purpose, pattern in _TOOL_PATTERNS.items():
        if tool := pattern.match(bare):
            is_chore = re.search(r" (?:--version|--write|--watch|install|autoupdate|init)\b", bare)
            return Run(owner, bare, tool[0], None if is_chore else purpose, targets)
    if _TASK_RUNNER.fullmatch(words[0]):
        return _task_run(owner, words, targets)
    is_script = "/" in path or words[0].endswith(".sh") or re.search(r"(?:pnpm|yarn) $", prefix)
    if words[0] in ("python", "python3", "node", "run") and operands:
        return Run(owner, bare, operands[0], purpose_of_name(operands[0].rpartition("/")[2]))
    return Run(owner, bare, words[0], purpose_of_name(words[0]) if is_script else None)


def _delegates(run: Run, written: str) -> bool:
    """Tell whether a command hands over to a script or a task whose name doesn't say what it does."""
    is_nix = run.command.startswith("nix")
    says_what_it_does = _NOT_A_CHECK.search(run.command) or (run.purpose and run.tool not in ("tox", "nox"))
    if says_what_it_does and not is_nix:
        return False
    return written.startswith("./") or _DELEGATING.match(run.command) is not None


def _task_run(owner: str, words: list[str], targets: tuple[str, ...]) -> Run | None:
    """Classify a command such as `npm run lint` by the task that it names."""
    tasks = [word for word in words[1:] if re.fullmatch(r"[\w:][\w:-]*", word)]
    if tasks[:1] == ["install"] or words[:2] == ["npm", "ci"]:
        return None
    checks = [task for task in tasks if purpose_of_name(task) not in (None, "build")]
    builds = [task for task in tasks if purpose_of_name(task) == "build"]
    task = next(iter(checks + builds), "")
    paths = tuple(target for target in targets if target != task)
    return Run(owner, " ".join(words), f"{words[0]} {task}", purpose_of_name(task), paths)


def _is_option(before: str, word: str) -> bool:
    """Tell whether a word is an option or, as far as can be told, the value of one."""
    takes_value = re.fullmatch(
        r"-[cprok]|--(?:config|require|ignore|exclude|cov|deselect|project|\S*(?:file|path|dir))", before
    )
    return word.startswith("-") or takes_value is not None
