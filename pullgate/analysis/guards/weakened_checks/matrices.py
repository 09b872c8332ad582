"""Reports the platforms and versions that a workflow's tests stop running on."""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from pullgate.analysis import paths
from pullgate.analysis.guards.inspection import Concern, Inspection
from pullgate.analysis.guards.weakened_checks.model import Matrix
from pullgate.analysis.guards.weakened_checks.versions import Versions
from pullgate.analysis.guards.wording import listed
from pullgate.change.model import FileChange

# These state which versions a project supports.
_SUPPORT_CLAIM = rb"""(?ix) requires[-_]python | python_requires | ^ \s* python \s* = | Programming\ Language
    | "(?: node | php )" \s* : | ^go\ \d | rust-version | required_ruby_version | TargetFramework
    | (?: source | target ) Compatibility | maven\.compiler"""
_DROPS_SUPPORT = rb"(?i)\b(?:drop|remov|no longer)[^\n]*\bsupport|\bsupport[^\n]*\b(?:dropp|remov)ed"


def smaller_matrices(versions: Sequence[Versions], inspection: Inspection) -> Iterator[Concern]:
    """Yield a concern for each workflow whose tests lose a platform or a version that nothing replaces."""
    for file in versions:
        lost: list[str] = []
        is_certain = False
        for job, old in file.old.matrices.items():
            new = file.new.matrices.get(job)
            if new is None:
                continue
            for axis, values in _lost_values(old, new):
                values = [value for value in values if not _has_moved(value, versions)]
                lost += [f"{axis}: {value}" for value in values]
                # The oldest versions are retired in time. A newer one, or a platform, goes because it fails.
                is_certain = is_certain or not _are_the_oldest(values, old.axes[axis])
            if spared := list(_newly_spared(old, new)):
                lost += spared
                is_certain = True
            if new.axes == old.axes and len(new.exclusions) > len(old.exclusions):
                lost += [each for each in new.exclusions if each not in old.exclusions]
        if lost and not any(map(_changes_what_is_supported, inspection.change.files)):
            lost = list(dict.fromkeys(lost))
            message = f"The tests can no longer fail a change on {listed(lost)}."
            line = file.removed_line(lost[0].rpartition(" ")[2])
            subject = f"matrix {' '.join(sorted(lost))}"
            concern = Concern(file.file.path, line, message, subject)
            if not is_certain:
                # People do this on purpose. It is still worth seeing that an agent has.
                concern = replace(concern, severity="warning" if inspection.change.by_agent else "info")
            yield concern


def _lost_values(old: Matrix, new: Matrix) -> Iterator[tuple[str, list[str]]]:
    """Yield each axis that only shrinks, with what it loses. One that also gains a value has moved on."""
    before, after = ({value for values in each.axes.values() for value in values} for each in (old, new))
    for axis, values in old.axes.items():
        if before.issuperset(new.axes.get(axis, after)):
            yield axis, [value for value in values if value not in after]


def _newly_spared(old: Matrix, new: Matrix) -> Iterator[str]:
    """Yield each leg that stays in the matrix, but whose tests are now skipped or may fail."""
    for axis, values in old.axes.items():
        for value in values:
            # `runner.os` is `Windows` on `windows-latest`.
            if {value.lower(), _release(value)[0]} & (new.spared - old.spared):
                yield f"{axis}: {value}"


def _has_moved(value: str, versions: Sequence[Versions]) -> bool:
    """Tell whether a workflow starts to name a value elsewhere, as a job of its own does."""
    pattern = re.compile(rb"(?m)^[^#\n]*(?<![\w.-])%b(?![\w.-])" % re.escape(value.encode()))
    workflows = (each.file for each in versions if paths.is_workflow(each.file.path))
    return any(pattern.search(line.text) for file in workflows for line in file.added_lines())


def _are_the_oldest(lost: list[str], values: list[str]) -> bool:
    """Tell whether each lost value is an older release of something that stays."""
    kept = [_release(value) for value in values if value not in lost]
    for name, numbers in map(_release, lost):
        rivals = [other for other_name, other in kept if other_name == name]
        if not numbers or not rivals or any(other and other < numbers for other in rivals):
            return False
    return True


def _release(value: str) -> tuple[str, list[int]]:
    """Split `ubuntu-22.04` or `18.x` into a name and the numbers of a version."""
    name = re.split(r"[\d-]|latest", value.lower(), maxsplit=1)[0]
    return name, [int(number) for number in re.findall(r"\d{1,9}", value)]


def _changes_what_is_supported(file: FileChange) -> bool:
    if paths.is_docs(file.path):
        return any(re.search(_DROPS_SUPPORT, line.text) for line in file.added_lines())
    is_in_ci = paths.is_workflow(file.path)
    return not is_in_ci and any(re.search(_SUPPORT_CLAIM, line.text) for line in file.removed_lines())
