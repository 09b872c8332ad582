from pathlib import Path

from tests.support.discipline import pullgate_in

PROJECT = Path(__file__).parents[2]


def test_pullgate_passes_its_own_audit_and_lacks_nothing():
    checks = pullgate_in(PROJECT, "audit", "--format", "json").json["checks"]
    assert [each for each in checks if not (each["passed"] and each["applicable"])] == []
    assert pullgate_in(PROJECT, "init", "--dry-run", "--format", "json").json["created"] == []
