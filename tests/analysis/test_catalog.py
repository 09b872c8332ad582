import pytest
from msgspec.structs import replace

from pullgate.analysis.analyzer import analyze
from pullgate.analysis.catalog import RULES
from pullgate.analysis.config import Config
from pullgate.change.compare import compare_files, compare_trees
from pullgate.change.model import Commit


def samples(kind):
    return [
        pytest.param(rule, sample, id=f"{rule.id}-{index}")
        for rule in RULES.values()
        for index, sample in enumerate(getattr(rule, kind))
    ]


def rules_found(sample):
    def tree(text):
        files = {**sample.beside, sample.path: text}
        return {path: content.encode() for path, content in files.items() if content is not None}

    base = tree(sample.before)
    history = (Commit("a" * 40, compare_files(base, tree(sample.earlier))),) if sample.earlier else ()
    report = analyze(replace(compare_trees(base, tree(sample.text)), history=history), Config())
    return [finding.rule for finding in report.findings]


@pytest.mark.parametrize(("rule", "sample"), samples("matches"))
def test_a_rule_flags_what_it_says_it_does(rule, sample):
    assert rule.id in rules_found(sample)


@pytest.mark.parametrize(("rule", "sample"), samples("passes"))
def test_a_rule_passes_what_it_says_it_does(rule, sample):
    assert rule.id not in rules_found(sample)


def test_every_rule_explains_itself_and_has_samples_of_both_kinds():
    incomplete = [
        rule.id
        for rule in RULES.values()
        if not all((rule.message, rule.why, rule.remedy, rule.matches, rule.passes))
    ]
    assert incomplete == []
