"""Reformatting and comments change no finding of a bug rule."""

import random
import re

import pytest

from pullgate.analysis.languages import registry
from pullgate.analysis.syntax import engine
from pullgate.analysis.syntax.catalog import RULES
from pullgate.change.compare import compare_files
from tests.analysis.languages.test_bug_cases import CASES, ENABLED, MARK
from tests.analysis.syntax.reformatting import REMARK, reformatted, with_other_locals
from tests.support.analysis import review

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


@pytest.mark.parametrize("path", [path for path in CASES if path.endswith((".py", ".js", ".jsx", ".ts"))])
def test_renaming_locals_changes_nothing_in_a_file_of_cases(path):
    def lines_found(text):
        outcome = engine.start(compare_files({}, {path: text}), ENABLED).result()[path]
        return [(hit.line, hit.rule, hit.severity) for hit in outcome.hits]

    text = MARK.sub("", CASES[path]).encode()
    renamed = with_other_locals(registry.language_of(path, text), text, random.Random(1))
    assert lines_found(renamed) == lines_found(text)


@pytest.mark.parametrize("indent", ["    ", "  ", "\t"])
def test_an_edit_beside_a_long_unchanged_method_is_found_on_its_line(found, indent):
    steps = "".join(f"{indent * 2}self.step_{number} = {number}\n" for number in range(80))
    old = f"class Order:\n{indent}def reset(self):\n{steps}"
    new = f"{old}\n{indent}def stem(self):\n{indent * 2}return self.name.rstrip(\n  '.json',\n)\n"
    assert found("shop/order.py", new, old) == [("api-misuse", 85)]


def test_the_report_says_when_a_change_is_too_large_to_be_formatted(monkeypatch):
    monkeypatch.setattr(engine, "MAX_FORMATTED_BYTES", 10)
    assert review({"shop/total.py": "TOTAL = 1\nTAX = 2\n"}, only=["api-misuse"]).notes == (
        engine.NOT_FORMATTED,
    )
