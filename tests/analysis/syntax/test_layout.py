"""Reformatting and comments change no finding of a bug rule."""

import random
import re

import pytest

from pullgate.analysis.languages import registry
from pullgate.analysis.syntax import engine
from pullgate.analysis.syntax.catalog import RULES
from pullgate.change.compare import compare_files
from tests.analysis.languages.test_bug_cases import CASES, ENABLED, MARK
from tests.analysis.syntax.reformatting import REMARK, reformatted

BUG_RULES = [rule for rule in RULES if rule.group == "bugs" and rule.id != "broken-syntax"]


def has_free_layout(language):
    shapes = language and registry.module_of(language, "shapes")
    return bool(shapes and shapes.SHAPES.has_expressions)


def findings(files, rules):
    outcomes = engine.start(compare_files({}, files), rules).result()
    return {
        path: sorted(
            (hit.rule, hit.severity or "", re.sub(r"line \d+|'|\"", "", hit.message or ""), len(hit.related))
            for hit in outcomes[path].hits
        )
        for path in files
    }


def changed_by_reformatting(texts, rules, seed=1, remark=REMARK):
    plain, rewritten = {}, {}
    for index, (path, text) in enumerate(texts):
        language = registry.language_of(path, text.encode())
        if has_free_layout(language):
            plain[f"{index}/{path}"] = text.encode()
            rewritten[f"{index}/{path}"] = reformatted(language, text.encode(), random.Random(seed), remark)
    before, after = findings(plain, rules), findings(rewritten, rules)
    return [
        (rewritten[path].decode(), before[path], after[path]) for path in plain if before[path] != after[path]
    ]


@pytest.mark.parametrize("rule", BUG_RULES, ids=lambda rule: rule.id)
def test_reformatting_changes_nothing_in_a_rules_samples(rule):
    samples = [(sample.path, sample.text) for sample in rule.matches + rule.passes if not sample.before]
    # A comment in a handler is how an author explains why it drops the error.
    remark = b"" if rule.id in ("swallowed-error", "dropped-error") else REMARK
    assert changed_by_reformatting(samples, [rule.id], remark=remark) == []


@pytest.mark.parametrize("path", CASES)
def test_reformatting_changes_nothing_in_a_file_of_cases(path):
    assert changed_by_reformatting([(path, MARK.sub("", CASES[path]))], ENABLED) == []
