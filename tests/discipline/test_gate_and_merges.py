import pytest

from pullgate.change.model import Change, FileChange
from pullgate.discipline.gate import LEDGER_PATHS, GateResult, check_ledger, touches_ledger
from tests.support.discipline import event_line

LOG, PROJECTION = LEDGER_PATHS


def changing(*paths):
    return Change(tuple(FileChange(path, "modified") for path in paths))


def judge(base, head, checks=None, also=(), own="pullgate", tip=None):
    return check_ledger(changing(LOG, PROJECTION, *also), base, head, checks or {}, own, tip)


def rules(result):
    return [(finding.rule, finding.severity) for finding in result.findings]


@pytest.fixture
def base(repo, feature):
    feature("add", "a", "A", "--check", "tests", "--verify", "./check.sh a")
    feature("add", "b", "B")
    repo.commit()
    return feature.files()


def test_a_claim_waits_for_its_check_and_passes_only_on_success(feature, base):
    feature.finish("a")
    head = feature.files()
    assert judge(base, head) == judge(base, head, {"tests": "pending"}) == GateResult((), ("tests",))
    assert judge(base, head, {"tests": "success", "other": "failure"}) == GateResult()
    for conclusion in ("failure", "skipped", "neutral", "cancelled"):
        (finding,) = judge(base, head, {"tests": conclusion}).findings
        assert (finding.rule, finding.severity, finding.source) == ("ledger-check-failed", "error", "gate")
        assert (finding.path, finding.line) == (LOG, 4)


def test_only_a_new_claim_waits(feature, base):
    feature.finish("a")
    passing = feature.files()
    feature.finish("b")
    assert judge(passing, feature.files()) == GateResult()
    feature.finish("a")
    assert judge(passing, feature.files()).waiting_for == ("tests",)


@pytest.mark.parametrize("name", ["", "easy"])
def test_the_base_names_the_check(feature, base, name):
    feature("update", "a", "--check", name)
    feature.finish("a")
    result = judge(base, feature.files(), {"easy": "success"})
    assert (rules(result), result.waiting_for) == ([("ledger-verification-changed", "warning")], ("tests",))


def test_the_bases_tip_outranks_the_merge_base(feature, base):
    feature.finish("a")
    tip = {LOG: base[LOG] + event_line("update", "a", 2, ci_check="stricter")}
    assert judge(base, feature.files(), {"tests": "success"}, tip=tip).waiting_for == ("stricter",)


def test_a_new_ledger_names_its_own_checks(feature, base):
    feature.finish("a")
    assert judge({}, feature.files()).waiting_for == ("tests",)


def test_the_gate_never_waits_for_itself(feature, base):
    feature.finish("a")
    result = judge(base, feature.files(), {"tests": "success"}, own="Tests")
    assert (rules(result), result.waiting_for) == ([("ledger-own-check", "error")], ())


def test_changing_the_means_of_proof_is_pointed_out(feature, base):
    feature.finish("a")
    result = judge(
        base, feature.files(), {"tests": "success"}, [".github/workflows/ci.yml", "check.sh", "x.py"]
    )
    assert rules(result) == [
        ("ledger-verification-changed", "warning"),
        ("ledger-workflow-changed", "warning"),
    ]
    assert len({finding.fingerprint for finding in result.findings}) == 2


def test_tampering_blocks(base):
    renamed = {path: content.replace(b'"B"', b'"C"') for path, content in base.items()}
    for head, rule in (
        ({}, "ledger-deleted"),
        ({PROJECTION: base[PROJECTION]}, "ledger-deleted"),
        (renamed, "ledger-rewritten"),
        (base | {LOG: base[LOG] + event_line("verify", "b", 2)}, "ledger-corrupt"),
        (base | {LOG: base[LOG] + b'{"v":1,'}, "ledger-corrupt"),
        (base | {PROJECTION: renamed[PROJECTION]}, "ledger-projection"),
        ({LOG: base[LOG]}, "ledger-projection"),
    ):
        assert rules(judge(base, head)) == [(rule, "error")]


def test_line_endings_are_no_rewrite_and_a_corrupt_base_can_be_mended(base):
    assert judge(base, {path: text.replace(b"\n", b"\r\n") for path, text in base.items()}) == GateResult()
    assert judge(base | {LOG: base[LOG] + b"oops\n"}, base) == GateResult()


def test_a_repository_with_no_ledger_sees_nothing():
    assert not touches_ledger(changing("app.py", "docs/feature_list.json"))
    assert touches_ledger(Change((FileChange("moved", "renamed", previous_path=LOG),)))
    assert judge({PROJECTION: b"[]"}, {PROJECTION: b"not even JSON"}) == GateResult()


def diverge(repo, feature, on_topic, on_main):
    """Leaves `topic` in the middle of merging `main`, and gives main's ledger."""
    repo.branch("topic")
    feature.finish(on_topic)
    repo.commit()
    repo.git("switch", "main")
    feature("start", on_main)
    feature("verify", on_main, "--evidence", "seen on main")
    repo.commit()
    main = feature.files()
    repo.git("switch", "topic")
    repo.git("merge", "--no-commit", "main", check=False)
    return main


@pytest.mark.parametrize("style", ["union", "merge", "diff3"])
def test_different_features_merge_with_one_command(repo, feature, base, style):
    if style != "union":
        repo.commit({".harness/features/.gitattributes": None})
        repo.git("config", "merge.conflictStyle", style)
    main = diverge(repo, feature, "b", "a")
    feature("merge")
    assert feature.statuses() == {"a": "passing", "b": "passing"}
    assert judge(main, feature.files()) == GateResult()
    repo.commit()
    assert "copies" not in repo.git("ls-files")


def test_a_true_conflict_keeps_both_sides(repo, feature, base):
    main = diverge(repo, feature, "b", "b")
    conflicted = feature.log.read_bytes()
    assert "pullgate feature merge" in feature.attempt("check").out
    assert "b is blocked" in feature("merge").err
    assert feature.log.read_bytes().startswith(conflicted)
    assert [piece["text"] for piece in feature.all()["b"]["evidence"]] == ["saw b work", "seen on main"]
    assert judge(main, feature.files()) == GateResult()
    feature.finish("b")
    assert judge(main, feature.files()) == GateResult()
