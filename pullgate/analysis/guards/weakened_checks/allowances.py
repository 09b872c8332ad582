"""Recognises the settings that look looser, and yet let nothing through that was stopped before."""

import re
from collections.abc import Sequence

from pullgate.analysis import paths
from pullgate.analysis.guards.inspection import Inspection
from pullgate.analysis.guards.weakened_checks.model import Setting
from pullgate.analysis.guards.weakened_checks.path_filters import covers, lasting_files
from pullgate.analysis.guards.weakened_checks.versions import Versions
from pullgate.change.model import Line

# The tools in each of these sets can take over one another's rules.
_RIVALS = (
    {"eslint", "oxlint", "biome", "stylelint"},
    {"flake8", "pylint", "ruff", "bandit"},
    {"mypy", "pyright", "basedpyright", "ty", "ty check"},
    {"rubocop", "standardrb"},
    {"phpstan", "psalm"},
)
# These are whole families of Ruff's and Flake8's rules.
_STYLE_RULE = r"""
      (?: UP | SIM | C4 | RSE | RET | TID | FURB | PTH | PLC ) \d+      # a newer or shorter form
    | (?: E[1-5] | W[1-5] | I | Q | COM ) \d+ | E7[034]\d               # layout
    | (?: D | N | TD | FIX | ERA | EM ) \d+                             # names, comments and messages
    | C90\d | PLR (?: 09 | 20 ) \d\d                                    # size
"""
_ESLINT_STYLE_RULE = r"""
      (?: @?stylistic | prettier | jsdoc | perfectionist ) / .*
    | (?: .* / )? (?: (?: prefer | sort | max ) - (?! promise ) .* | consistent-type-.* | array-type | order
                    | indent | quotes | semi | curly | camelcase | naming-convention | complexity )
"""
_GAIN_RULES_WITH_RELEASES = ("ruff", "flake8", "pylint", "eslint", "biome", "oxlint", "rubocop", "golangci")


def tools_with_a_successor(versions: Sequence[Versions]) -> set[str]:
    """Return the linters and type checkers beside which the change takes up another of their kind."""
    before = {tool for each in versions for tool in each.old.tools}
    adopted = {tool for each in versions for tool in each.new.tools} - before
    return {tool for kind in _RIVALS if kind & adopted for tool in kind}


def takes_nothing_away(
    setting: Setting, file: Versions, versions: Sequence[Versions], inspection: Inspection
) -> bool:
    """Tell whether a new exemption only covers what the check never saw, or what another run now sees."""
    if setting.key == "the hooks":
        return not lasting_files(inspection, file.folder, tests=True)
    if setting.name.startswith("without not "):
        return _shares_tests_out(versions) or _marks_only_new_tests(setting, inspection)
    if not setting.scope and any(
        _exempts_from_the_same(each, setting) for each in file.old.settings if not each.scope
    ):
        return True
    if setting.tool in _GAIN_RULES_WITH_RELEASES and _is_upgraded(setting.tool, inspection):
        return True
    return bool(setting.scope) and _spares_no_further_file(setting, file, inspection)


def _shares_tests_out(versions: Sequence[Versions]) -> bool:
    """Tell whether the change starts to select tests by a marker, which goes with deselecting them."""
    selects = re.compile(r" -m (?!not )\w")
    before = {run.command for each in versions for run in each.old.runs}
    added = (run for each in versions for run in each.new.runs if run.command not in before)
    return any(run.purpose == "tests" and not run.defused_by and selects.search(run.command) for run in added)


def _marks_only_new_tests(setting: Setting, inspection: Inspection) -> bool:
    """Tell whether a marker that is now deselected is on no test file that the base has."""
    base, head = inspection.change.base, inspection.change.head
    if base is None or head is None or setting.key != "-m":
        return False
    marker = setting.value.removeprefix("not ").strip("(")
    lasting = [
        path for path in head.files if path.endswith(".py") and path in base.files and paths.is_test(path)
    ]
    return next(head.search(rf"mark\.{re.escape(marker)}\b", lasting, regex=True), None) is None


def is_a_matter_of_style(setting: Setting) -> bool:
    """Tell whether a rule only prefers one way of writing correct code to another."""
    if setting.tool == "rubocop":
        return setting.name.startswith(("style/", "layout/", "metrics/", "naming/", "gemspec/"))
    if setting.tool == "pylint":
        # Its codes for conventions and refactoring start so. Its `E` and `W` are not those of Flake8.
        return re.fullmatch(r"[CR]\d*", setting.value) is not None
    if setting.tool in ("eslint", "oxlint"):
        return re.fullmatch(_ESLINT_STYLE_RULE, setting.name, re.VERBOSE) is not None
    is_ignored = setting.is_entry and setting.level < 0
    return is_ignored and re.fullmatch(_STYLE_RULE, setting.value, re.VERBOSE) is not None


def _is_upgraded(tool: str, inspection: Inspection) -> bool:
    """Tell whether the change upgrades a linter or its plugin, whose new rules it may then decline."""
    pinned = re.compile(rb"""(?i)\b%b(?:-\w+)?["']?[ :=~^<>!@(,"'v]+(\d+\.[\d.]+)""" % tool.encode())

    def pins(lines: list[Line]) -> set[bytes]:
        return {version for line in lines for version in pinned.findall(line.text)}

    for file in inspection.files:
        if tool.encode() in (file.new or b"") and not file.path.endswith(".md"):
            before, after = pins(file.removed_lines()), pins(file.added_lines())
            if before and after - before:
                return True
    return False


def _spares_no_further_file(setting: Setting, file: Versions, inspection: Inspection) -> bool:
    """Tell whether each file that an exemption covers is new, or was already exempt from the same rule."""
    base, head = inspection.change.base, inspection.change.head
    if base is None or head is None:
        return False
    files = [path for path in head.files if path.startswith(file.folder)]
    covered = set(_within(setting.scope, file.folder, files))
    further = {path for path in covered if path in base.files}
    for earlier in file.old.settings:
        if _exempts_from_the_same(earlier, setting):
            further.difference_update(_within(earlier.scope or "*", file.folder, list(further)))
    return bool(covered) and not further


def _within(scope: str, folder: str, files: list[str]) -> list[str]:
    """Return the files that a setting's globs cover."""
    tests = [covers(pattern) for pattern in scope.split(", ")]
    return [path for path in files if any(matches(path.removeprefix(folder)) for matches in tests)]


def _exempts_from_the_same(earlier: Setting, setting: Setting) -> bool:
    if earlier.tool != setting.tool or earlier.level > setting.level:
        return False
    # For Ruff and Flake8, `S` stands for `S101` and the rest of its family, but not for `SIM101`.
    is_in_family = re.fullmatch(rf"{re.escape(earlier.value)}\d*", setting.value) or earlier.value == "ALL"
    return earlier.name == setting.name or (setting.is_entry and earlier.is_entry and bool(is_in_family))
