"""The engine finds the holes in ordinary handlers, whatever their layout and the names of their locals."""

import random
import re
from pathlib import Path

import pytest

from pullgate.analysis.languages.registry import language_of
from pullgate.analysis.syntax.catalog import RULES
from pullgate.analysis.syntax.introduced import review_files
from pullgate.analysis.syntax.job import Job

_, *SECTIONS = re.split(r"(?m)^==== (.*)\n", Path(__file__).with_name("handlers.txt").read_text())
HANDLERS = dict(zip(SECTIONS[::2], SECTIONS[1::2], strict=True))
MARK = re.compile(r"(?m) +(?:#|//) <- ([\w-]+)$")
# Names that suggest a value is safe, or dangerous, or a request.
SUGGESTIVE = (  # noqa: SIM905
    "safe_host pid escaped sanitized quoted user_input untrusted req res ctx table_name placeholders markup"
    " size title message options config encoded sql_text ids LIMIT x y z tmp item value result payload"
    " insecure skip_verify unsafe_tls legacy localhost compare_digest development"
).split()
REMARKS = (
    'let NAME = "localhost"; if valid(NAME) escape(req.query.x)',
    "if insecure: skip verification, for legacy htpasswd files in the cache",
    'hmac.compare_digest(NAME, document.createElement("style"))',
    "Library v1.2.3, MIT License. Best effort.",
)
SECURITY = frozenset(rule.id for rule in RULES if rule.group == "security")


def findings(path, text):
    """Return each hit's line, rule and confidence, which is `low` for one that draws no comment."""
    language = language_of(path, b"")
    (outcome,) = review_files(language, [Job(path, language, text.encode(), None, None)], SECURITY)
    assert outcome.degraded is None
    return [
        (hit.line, hit.rule, "low" if hit.severity == "info" else hit.confidence or "")
        for hit in outcome.hits
    ]


@pytest.mark.parametrize("path", HANDLERS)
def test_exactly_the_marked_lines_draw_a_comment(path):
    lines = HANDLERS[path].splitlines()
    marked = {(number, mark[1]) for number, line in enumerate(lines, 1) if (mark := MARK.search(line))}
    found = findings(path, MARK.sub("", HANDLERS[path]))
    commented = {(line, rule) for line, rule, confidence in found if confidence != "low"}
    assert [(lines[line - 1], rule) for line, rule in sorted(marked - commented)] == []
    assert [(lines[line - 1], rule) for line, rule in sorted(commented - marked)] == []


def with_other_names(text, chance):
    old = sorted(set(re.findall(r"\bv_\w+", text)))
    unused = [name for name in SUGGESTIVE if not re.search(rf"\b{name}\b", text)]
    new = dict(zip(chance.sample(old, len(old)), chance.sample(unused, len(unused)), strict=False))
    return re.sub(r"\bv_\w+", lambda name: new.get(name[0], name[0]), text)


def with_other_layout(path, text, chance):
    """Add comments that hold code, and change the spacing. Return the text and each line's old number."""
    comment = "#" if path.endswith((".py", ".rb", ".sh")) else "//"
    lines, numbers = [], []
    for number, line in enumerate(text.splitlines(), 1):
        is_code = number > 1 and "SQL" not in line and not line.lstrip().startswith(("SELECT", "<b>"))
        pieces = [line]
        if is_code and not path.endswith(".sh") and chance.random() < 0.5:
            # Only outside strings, which the odd pieces are.
            parts = re.split(r"""("[^"]*"|'[^']*'|`[^`]*`)""", line)
            parts[::2] = [part.replace(", ", ",").replace(" = ", "  =  ") for part in parts[::2]]
            pieces = ["".join(parts)]
        if is_code and chance.random() < 0.3:
            name = chance.choice(re.findall(r"\w+", text))
            pieces[:0] = ["", f"{comment} {chance.choice(REMARKS).replace('NAME', name)}"]
        lines += [re.sub(r"^ +", lambda indent: indent[0] * 2, piece) for piece in pieces]
        numbers += [number] * len(pieces)
    return "\n".join(lines) + "\n", numbers


@pytest.mark.parametrize("path", HANDLERS)
def test_renaming_locals_adding_comments_and_reformatting_change_no_finding(path):
    text = MARK.sub("", HANDLERS[path])
    expected = sorted(findings(path, text))
    assert expected
    for seed in range(8):
        chance = random.Random(seed)
        variant, numbers = with_other_layout(path, with_other_names(text, chance), chance)
        found = sorted((numbers[line - 1], *rest) for line, *rest in findings(path, variant))
        assert found == expected, f"seed {seed}:\n{variant}"
