"""Reads the thresholds and exclusions among the options of a check's command."""

import re

from pullgate.analysis.guards.weakened_checks.known_settings import threshold
from pullgate.analysis.guards.weakened_checks.model import Facts, PathFilter, Purpose, Setting

_FLAG = re.compile(r"""(?<!\S)(--?[A-Za-z][\w-]*)(?:(?:=|\ +)("[^"]*"|'[^']*'|[^\s-]\S*))?""")
_DESELECTING_FLAGS = (
    "--deselect",
    "--skip",
    "-skip",
    "--exclude-tag",
    "--exclude-group",
    "--grep-invert",
    "--test-skip-pattern",
)
_SELECTING_FLAGS = ("-run", "--testNamePattern", "--test-name-pattern", "--testPathPattern", "--grep")
# These select tests by name for one runner, and mean something else to others.
_OWN_SELECTING_FLAGS = {
    "mocha": ("-g", "-f", "--fgrep"),
    "jest": ("-t",),
    "vitest": ("-t",),
    "rspec": ("-e",),
}
_IGNORING_FLAGS = ("--ignore", "--ignore-glob", "--exclude", "--exclude-pattern", "--ignore-pattern")
_RULE_IGNORING_FLAGS = (
    "--ignore",
    "--extend-ignore",
    "--disable-error-code",
    "--disable",
    "--except",
    "--ignore-vuln",
    "--skip",
    "--allow",
    "-A",
)
_LENIENT_FLAG = re.compile(
    r"""
      --no-cov | --lf | --last-failed | -short | --onlyChanged | --changed | --reruns  # fewer tests
    | --snapshot-update | --update-?[sS]napshots?                                  # no snapshot can fail
    | --no-strict-optional | --allow-untyped-\w+ | --no-check-untyped-defs | --ignore-errors
    | --follow-imports\ skip | --(?: strict\w* | noImplicitAny )\ false            # fewer type errors
    | --fail-level\ (?: E | F | error | fatal ) | --rule\ .*: \ * (?: off | 0 )     # fewer failures of lint
    """,
    re.VERBOSE,
)
# With these, a runner passes whatever its tests would find.
_NO_VERDICT_FLAGS = ("--dry-run", "--pass-on-failing-test-suite", "-list", "--setup-only", "--setup-plan")
_SKIPPED_PART = re.compile(
    r"""
      -D (?: (?: checkstyle | spotbugs | pmd | jacoco | enforcer ) \.skip | skipITs ) (?! =false )  # Maven
    | -Dtest= \S+
    | (?<= \ ) -x \ [\w:]* (?: [cC]heck | [lL]int | Test | spotbugs | detekt | jacoco ) \w*         # Gradle
    """,
    re.VERBOSE,
)
_AUDIT_LEVELS = ("critical", "high", "moderate", "low")


def add_flags(facts: Facts, tool: str, purpose: Purpose, command: str) -> None:
    """Add the thresholds and exclusions among a check's options."""
    for test in re.findall(r"(?<!--deselect[ =])(?<!\S)[\w/.-]+\.py::\w+", command)[:1]:
        facts.settings.append(Setting("tests", "only by name", -1, 0, "the options", test, is_entry=True))
    for skipped in _SKIPPED_PART.findall(command):
        facts.settings.append(Setting(tool, skipped, -1, 0, "the options", skipped, is_entry=True))
    for flag, quoted in _FLAG.findall(command):
        value = quoted.strip("\"'")
        if flag.endswith("fail-under") or flag in (
            "--lines",
            "--branches",
            "--functions",
            "--fail-under-lines",
        ):
            owner = "pylint" if tool == "pylint" else "coverage"
            facts.settings += threshold(owner, flag.lstrip("-"), value, is_minimum=True)
        elif flag == "--max-warnings" and value.isdecimal():
            facts.settings.append(Setting("eslint", flag, -float(value), float("-inf"), flag, value))
        elif (flag, purpose) in (("--strict", "types"), ("-race", "tests")) and value != "false":
            facts.settings.append(Setting(tool, flag.lstrip("-"), 1, 0, "the options", flag, is_entry=True))
        elif f"{flag} {value}".strip() in ("-D warnings", "-Dwarnings", "--deny warnings"):
            facts.settings.append(Setting(tool, "deny", 1, 0, "the options", "-D warnings", is_entry=True))
        elif flag == "--audit-level" and value in _AUDIT_LEVELS:
            facts.settings.append(Setting(tool, flag, _AUDIT_LEVELS.index(value), 3, flag, value))
        elif _LENIENT_FLAG.fullmatch(f"{flag} {value}"):
            written = f"{flag} {value}"
            facts.settings.append(Setting(tool, written, -1, 0, "the options", written, is_entry=True))
        elif _LENIENT_FLAG.fullmatch(flag) or (flag == "-u" and tool in ("jest", "vitest")):
            owner = "tests" if purpose == "tests" else tool
            facts.settings.append(Setting(owner, flag, -1, 0, "the options", flag, is_entry=True))
        elif purpose == "tests" and flag in _NO_VERDICT_FLAGS:
            facts.settings.append(Setting("tests", flag, -1, 0, "the options", flag, is_entry=True))
        elif purpose == "tests":
            _add_test_selection(facts, tool, flag, value)
        elif purpose in ("lint", "types", "security"):
            _add_rule_selection(facts, tool, flag, value)


def _add_rule_selection(facts: Facts, tool: str, flag: str, value: str) -> None:
    if flag == "--select":
        facts.settings.append(Setting(tool, f"only by {flag}", -1, 0, flag, value, is_entry=True))
    elif flag in _RULE_IGNORING_FLAGS and value:
        for rule in value.split(","):
            facts.settings.append(Setting(tool, f"ignore {rule}", -1, 0, flag, rule, is_entry=True))
    elif flag in _IGNORING_FLAGS:
        facts.filters.append(PathFilter(tool, flag, value, excludes=True))


def _add_test_selection(facts: Facts, tool: str, flag: str, value: str) -> None:
    left_out = []
    is_selecting = flag in _SELECTING_FLAGS or flag in _OWN_SELECTING_FLAGS.get(tool, ())
    chooses_by_name = is_selecting or (flag == "-k" and tool == "pytest" and "not " not in value)
    if chooses_by_name and "$" not in value:
        facts.settings.append(Setting("tests", f"only by {flag}", -1, 0, flag, value, is_entry=True))
    if flag in _DESELECTING_FLAGS or (flag == "--exclude" and tool.startswith("cargo")):
        left_out = [value]
    elif flag in ("-k", "-m"):
        left_out = re.findall(r"\bnot [\w(]+", value)
    elif flag in ("--tag", "--filter"):
        left_out = re.findall(r"^[~!].+|\w+![=~][\w.]+", value)
    elif flag == "--testPathIgnorePatterns":
        facts.filters.append(PathFilter("tests", flag, value, excludes=True, is_regex=True))
    elif flag in _IGNORING_FLAGS and tool not in ("nyc", "c8"):
        facts.filters.append(PathFilter("tests", flag, value, excludes=True))
    facts.settings += [
        Setting("tests", f"without {each}", -1, 0, flag, each, is_entry=True) for each in left_out
    ]
