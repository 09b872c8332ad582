"""Runs the rules on the files in `bug_cases/`.

A line `== PATH` starts a source file. Each line of it that ends in `<- RULE` must draw that rule, and no
other line may draw anything.
"""

import random
import re
from pathlib import Path

import pytest

from pullgate.analysis.syntax import engine
from pullgate.analysis.syntax.catalog import RULES
from pullgate.change.compare import compare_files

MARK = re.compile(r" +<- ([\w-]+)$", re.MULTILINE)
# The cases are fragments, which use names that they don't define.
ENABLED = [rule.id for rule in RULES if rule.group == "bugs" and rule.id != "undefined-name"]


def read_cases():
    cases = {}
    for file in sorted(Path(__file__).with_name("bug_cases").glob("*.txt")):
        _, *parts = re.split(r"(?m)^== (\S+)\n", file.read_text(encoding="utf-8"))
        cases.update(zip(parts[::2], parts[1::2], strict=True))
    return cases


CASES = read_cases()


def review(files):
    contents = {path: text.encode() for path, text in files.items()}
    return engine.start(compare_files({}, contents), ENABLED).result()


@pytest.mark.parametrize("path", CASES)
def test_only_the_marked_lines_draw_a_finding(path):
    lines = CASES[path].splitlines()
    outcome = review({path: MARK.sub("", CASES[path])})[path]
    found = {(hit.line, hit.rule, lines[hit.line - 1]) for hit in outcome.hits}
    marked = {(number, mark[1], line) for number, line in enumerate(lines, 1) if (mark := MARK.search(line))}
    assert outcome.degraded is None
    assert sorted(found ^ marked) == []


@pytest.mark.parametrize("path", [path for path in CASES if path.endswith((".py", ".js", ".ts", ".go"))])
def test_a_comment_above_each_line_changes_nothing(path):
    def rules_found(text):
        return [hit.rule for hit in review({path: text})[path].hits]

    plain = MARK.sub("", CASES[path])
    remark = f"{'#' if path.endswith('.py') else '//'} We could raise, return or break for this order."
    assert rules_found(re.sub(r"(?m)^( *)(?=\S)", rf"\1{remark}\n\1", plain)) == rules_found(plain)


def test_half_written_code_breaks_no_check():
    chance = random.Random(1)
    files = {}
    for path, text in CASES.items():
        for number in range(8):
            pieces = re.split(r"(\w+|\W)", MARK.sub("", text))
            for _ in range(1 + number * 2):
                pieces[chance.randrange(len(pieces))] = chance.choice(["", "", "/**/", "()", '""'])
            files[f"{number}/{path}"] = "".join(pieces)
    assert {path: outcome.degraded for path, outcome in review(files).items() if outcome.degraded} == {}
