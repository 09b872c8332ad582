"""Finds a branch of an `if` chain that an earlier, wider test takes every case from."""

import re

from tree_sitter import Node

from pullgate.analysis.syntax.source import Match, Source
from pullgate.analysis.syntax.structure.nodes import unwrapped
from pullgate.analysis.syntax.tree import Checker, field, find_in_file, parts_of, text_of

_CUE = (
    r"\b(?:elif |else if \()"
    r"""(?:["']|isinstance\(|[\w.]+(?:\.(?:starts[wW]ith|ends[wW]ith|includes)\(| [<>]=? \d))"""
)
_FORMS = r"""(?x)
      ["'](?P<part>[^"'\\]+)["'] \ in \ (?P<text>[\w.]+(?:\(\))?)
    | (?P<receiver>[\w.]+) \. (?P<method>starts[wW]ith|ends[wW]ith|includes) \( ["'](?P<affix>[^"'\\]+)["'] \)
    | (?P<quantity>[\w.]+) \ (?P<operator>[<>])=? \ (?P<bound>\d+(?:\.\d+)?)
    | isinstance\( (?P<value>[\w.]+), \ (?P<kind>\w+) \)
"""
_SUBCLASSES = {("int", "bool"), ("date", "datetime")}
_REACH = 2000


def register(checker: Checker) -> None:
    """Add the check to a language's checker."""
    checker.on_pattern(_CUE, _follows_wider_test)(_hidden_branch)


def _follows_wider_test(source: Source, offset: int) -> bool:
    """Tell by the text whether some test shortly before this one covers it."""
    test = re.search(_FORMS, source.excerpt(offset, offset + 160).partition("\n")[0])
    before = source.excerpt(max(0, offset - _REACH), offset)
    earlier = (re.match(_FORMS, line) for line in re.findall(r"if \(?([^\n]{0,160})", before))
    return test is not None and any(each and _covers(each, test) for each in earlier)


def _hidden_branch(source: Source, word: Node) -> Match | None:
    branch = word.parent
    if branch and branch.type == "else_clause":
        branch = next(iter(parts_of(branch)), None)
    condition = field(branch, "condition")
    test = _test_of(branch)
    if branch is None or condition is None or test is None:
        return None
    for earlier in _earlier_branches(branch):
        wider = _test_of(earlier)
        if wider and _covers(wider, test) and not _may_be_collection(source, wider):
            message = f"The test on line {source.line_at(earlier.start_byte)} holds whenever this one does, "
            message += "so this branch never runs. Put the narrower test first."
            return Match("unreachable-code", *condition.byte_range, message, twin=earlier.start_byte)
    return None


def _test_of(branch: Node | None) -> re.Match[str] | None:
    condition = field(branch, "condition")
    return re.fullmatch(_FORMS, text_of(unwrapped(condition))) if condition else None


def _earlier_branches(branch: Node) -> list[Node]:
    if branch.type == "elif_clause" and branch.parent:
        clauses = [part for part in parts_of(branch.parent) if part.type == "elif_clause"]
        return [branch.parent, *(each for each in clauses if each.start_byte < branch.start_byte)]
    earlier = []
    while branch.parent and branch.parent.type == "else_clause" and branch.parent.parent:
        branch = branch.parent.parent
        earlier.append(branch)
    return earlier


def _may_be_collection(source: Source, test: re.Match[str]) -> bool:
    """`in` and `includes` also look for a whole item or key, so the code must show that it searches text."""
    if not test["text"] and test["method"] != "includes":
        return False
    subject = test["text"] or test["receiver"]
    name = re.escape(subject).encode()
    made_as_text = (
        rb"\b%s(?:: str(?:ing)?\b| = [^\n]*(?:\.lower\(\)|\.toLowerCase\(\)|\.message|str\(\w+\));?\n)" % name
    )
    return not subject.endswith((".lower()", ".message")) and not find_in_file(source, made_as_text)


def _covers(wide: re.Match[str], narrow: re.Match[str]) -> bool:
    """Tell whether the first test holds whenever the second does, though they differ."""
    if any(
        wide[name] != narrow[name] for name in ("text", "receiver", "method", "quantity", "operator", "value")
    ):
        return False
    if wide["kind"]:
        return (wide["kind"], narrow["kind"]) in _SUBCLASSES
    if wide["bound"]:
        gap = float(narrow["bound"]) - float(wide["bound"])
        return gap > 0 if wide["operator"] == ">" else gap < 0
    short, long = wide["part"] or wide["affix"], narrow["part"] or narrow["affix"]
    method = (wide["method"] or "").lower()
    if method == "startswith":
        return short != long and long.startswith(short)
    if method == "endswith":
        return short != long and long.endswith(short)
    return short != long and short in long
