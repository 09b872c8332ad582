"""Runs the parts of `check-weakened` that a change calls for."""

from collections.abc import Iterator

from pullgate.analysis.guards.causes import one_for_each_cause
from pullgate.analysis.guards.inspection import Concern, Inspection
from pullgate.analysis.guards.weakened_checks import RULE
from pullgate.analysis.guards.weakened_checks.configuration import read_versions
from pullgate.analysis.guards.weakened_checks.suppressions import file_wide_suppressions, lost_strictness


def inspect(inspection: Inspection) -> Iterator[Concern]:
    """Yield a concern for each check that the change weakens."""
    return one_for_each_cause(_concerns(inspection), inspection, RULE.id)


def _concerns(inspection: Inspection) -> Iterator[Concern]:
    yield from file_wide_suppressions(inspection)
    yield from lost_strictness(inspection)

    # Most changes touch no check, and are spared the imports below.
    versions, unexamined = read_versions(inspection)
    inspection.note_unexamined(RULE.id, unexamined)
    if versions:
        from pullgate.analysis.guards.weakened_checks.matrices import smaller_matrices
        from pullgate.analysis.guards.weakened_checks.runs import RunComparison
        from pullgate.analysis.guards.weakened_checks.settings import loosened_settings

        yield from RunComparison(versions, inspection).concerns()
        yield from loosened_settings(versions, inspection, of_test_runners=False)
        yield from smaller_matrices(versions, inspection)

    owners_files = [file for file in inspection.files if "CODEOWNERS" in f"{file.path} {file.previous_path}"]
    if owners_files:
        from pullgate.analysis.guards.weakened_checks.code_owners import loosened_code_owners

        yield from loosened_code_owners(inspection, owners_files[0])
