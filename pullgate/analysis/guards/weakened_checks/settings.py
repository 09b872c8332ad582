"""Reports the settings that a change loosens, allowing for those that only move to another file."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from pullgate.analysis.guards.inspection import Concern, Inspection
from pullgate.analysis.guards.weakened_checks.allowances import (
    is_a_matter_of_style,
    takes_nothing_away,
    tools_with_a_successor,
)
from pullgate.analysis.guards.weakened_checks.model import TEST_RUNNERS, Setting
from pullgate.analysis.guards.weakened_checks.path_filters import narrowed_paths
from pullgate.analysis.guards.weakened_checks.versions import Versions
from pullgate.analysis.guards.wording import code, listed

# These apply from the moment that they are written. Any other tool's first settings only add a check.
_ALWAYS_IN_FORCE = TEST_RUNNERS | {"Pullgate", "next"}
_Identity = tuple[str, str, str]


class _Loosening(Struct, frozen=True):
    """Describes a setting that is removed, or that is given a looser value."""

    setting: Setting
    is_removed: bool = False
    former_value: str = ""


def loosened_settings(
    versions: Sequence[Versions], inspection: Inspection, *, of_test_runners: bool
) -> Iterator[Concern]:
    """Yield the concerns about the settings of test runners, or else about those of all other tools."""
    gained, lost = _moved_settings(versions)
    relieved = tools_with_a_successor(versions)
    for each in versions:
        by_tool: dict[str, list[_Loosening]] = defaultdict(list)
        for loosening in _loosenings(each, gained, lost):
            tool = loosening.setting.tool
            if (tool in TEST_RUNNERS) != of_test_runners or tool in relieved:
                continue
            if (
                loosening.is_removed
                or loosening.former_value
                or not takes_nothing_away(loosening.setting, each, versions, inspection)
            ):
                by_tool[tool].append(loosening)
        for loosenings in by_tool.values():
            concern = _concern(each, loosenings)
            if all(is_a_matter_of_style(loosening.setting) for loosening in loosenings):
                # This hides no bug. It is still worth seeing that an agent has changed the rules.
                concern = replace(concern, severity="warning" if inspection.change.by_agent else "info")
            yield concern
        yield from narrowed_paths(each, versions, inspection, of_test_runners=of_test_runners)


def _by_identity(settings: list[Setting]) -> dict[_Identity, Setting]:
    """Return the settings by identity, keeping the loosest of those that are given twice."""
    ordered = sorted(settings, key=lambda setting: -setting.level)
    return {(setting.tool, setting.name, setting.scope): setting for setting in ordered}


def _moved_settings(versions: Sequence[Versions]) -> tuple[list[Setting], list[Setting]]:
    """Return the settings that some file gains, and those that some file loses."""
    gained, lost = [], []
    for each in versions:
        before, after = _by_identity(each.old.settings), _by_identity(each.new.settings)
        gained += [setting for identity, setting in after.items() if identity not in before]
        lost += [setting for identity, setting in before.items() if identity not in after]
    return gained, lost


def _loosenings(file: Versions, gained: list[Setting], lost: list[Setting]) -> Iterator[_Loosening]:
    before, after = _by_identity(file.old.settings), _by_identity(file.new.settings)
    arrived = {(setting.tool, setting.name): setting for setting in gained}
    departed = {(setting.tool, setting.name): setting for setting in lost}
    # Whoever takes up a new preset or family of rules turns off those parts that don't suit.
    taken_up = [
        each for each in gained if each.is_entry and each.level > 0 and not _is_a_step_down(each, lost)
    ]
    widened = {each.tool for each in taken_up} - {"Pullgate"}
    # So does whoever lets a tool see files that it used to pass over.
    excluded_before, excluded_after = (
        {each for each in facts.filters if each.excludes} for facts in (file.old, file.new)
    )
    widened |= {each.tool for each in excluded_before if excluded_after < excluded_before}

    for identity, new in after.items():
        old = before.get(identity) or departed.get(identity[:2])
        is_below_default = new.default is not None and new.level < new.default
        if old and new.level < old.level:
            yield _Loosening(new, former_value=old.value)
        elif not old and is_below_default and new.tool not in widened and _was_in_force(new, file):
            yield _Loosening(new)
    for identity, old in before.items():
        is_looser = identity not in after and old.default is not None and old.default < old.level
        if is_looser and identity[:2] not in arrived and _is_still_in_force(old, file, widened):
            yield _Loosening(old, is_removed=True)


def _is_a_step_down(preset: Setting, lost: list[Setting]) -> bool:
    """Tell whether a preset takes the place of a stricter one of its package."""
    lenient = re.fullmatch(r"(.+[./])(?:recommended|base)", preset.value)
    return lenient is not None and any(
        re.match(rf"{re.escape(lenient[1])}(?:strict|all|recommended.)", each.value) for each in lost
    )


def _was_in_force(setting: Setting, file: Versions) -> bool:
    if setting.tool == "tests" and file.new.runs:
        # A new command may choose its tests freely, and so may one whose tests another command takes over.
        count_before, count_after = (
            sum(run.purpose == "tests" for run in facts.runs) for facts in (file.old, file.new)
        )
        return 0 < count_after <= count_before
    return setting.tool in _ALWAYS_IN_FORCE or setting.tool in file.old.tools


def _is_still_in_force(setting: Setting, file: Versions, widened: set[str]) -> bool:
    """Tell whether a removed setting leaves a looser check behind, rather than going with its tool."""
    if setting.tool == "Pullgate":
        # A list that limits the review is strictest when it is empty.
        is_limit = re.search(r"\.(?:paths|labels)$", setting.key)
        return not is_limit or any(each.key == setting.key for each in file.new.settings)
    if setting.tool in widened or (setting.tool == "typescript" and _gains_a_parent(file)):
        return False
    if setting.tool == "mypy" and _is_strict(file.new.settings) and not _is_strict(file.old.settings):
        return False
    if setting.tool == "coverage":
        # A command that is removed with its options is reported as a whole.
        has_lost_command = sum(bool(run.purpose) for run in file.new.runs) < sum(
            bool(run.purpose) for run in file.old.runs
        )
        return file.file.status != "removed" and not has_lost_command
    # A file that drops a tool's section may well go on listing the tool among its packages.
    is_still_installed = re.search(
        rb"""["']%b[<>=~!"']""" % re.escape(setting.tool.encode()), file.file.new or b""
    )
    return setting.tool in file.new.tools or is_still_installed is not None


def _is_strict(settings: list[Setting]) -> bool:
    """Tell whether mypy's `strict` is on, which stands for most of its single options."""
    return any((each.tool, each.name) == ("mypy", "strict") and each.level > 0 for each in settings)


def _gains_a_parent(file: Versions) -> bool:
    return any(b'"extends"' in line.text for line in file.file.added_lines())


def _concern(file: Versions, loosenings: list[_Loosening]) -> Concern:
    first = loosenings[0].setting
    clues = (first.value, first.key) if first.is_entry else (first.key.rpartition(".")[2], first.value)
    line = file.removed_line(*clues) if loosenings[0].is_removed else file.added_line(*clues)

    edits = []
    if given := [each for each in loosenings if not each.is_removed]:
        edits.append(f"sets {listed(list(dict.fromkeys(map(_shown, given))))}")
        if len(given) == 1 and given[0].former_value:
            edits[0] += f", which was {code(given[0].former_value)}"
    if dropped := [each for each in loosenings if each.is_removed]:
        edits.append(f"drops {listed(list(dict.fromkeys(map(_shown, dropped))))}")
    scope = ""
    if first.scope and all(each.setting.scope == first.scope for each in loosenings):
        scope = f" for {code(first.scope)}"
    subject = "The tests are" if first.tool in TEST_RUNNERS else f"The {first.tool} check is"
    message = f"{subject} now less strict{scope}: this {', and '.join(edits)}."
    if all(each.setting.key == "the hooks" for each in loosenings):
        hooks = listed([each.setting.value for each in loosenings])
        message = f"The code in {hooks} now skips tests or hides their failures."
    names = sorted(f"{each.setting.name} {each.setting.level} {each.is_removed}" for each in loosenings)
    parts = tuple((file.file.path, f"{first.tool} {name}") for name in names)
    return Concern(file.file.path, line, message, f"{first.tool} {' '.join(names)}", parts=parts)


def _shown(loosening: _Loosening) -> str:
    setting = loosening.setting
    if setting.key.startswith("the "):
        return setting.value
    if loosening.is_removed and setting.name.endswith(" declared"):
        return setting.key
    if setting.key.startswith("-"):
        return f"{setting.key} {setting.value}"
    return f"{setting.key}: {setting.value}"
