"""Finds a read from a variable that the code itself says may be null.

The evidence is a test for null after which the code goes on regardless, or a value that is null when
nothing is found. Only the next mention of the variable counts, so any check of it is taken for enough.
"""

import re
from collections.abc import Iterator

from msgspec import Struct
from tree_sitter import Node

from pullgate.analysis.finding import Severity
from pullgate.analysis.syntax.source import Match, Source
from pullgate.analysis.syntax.structure import variables
from pullgate.analysis.syntax.tree import Call, ancestors, field, parts_of, text_of

_BLOCKS = ("block", "module", "statement_block", "program")
# Each of these evaluates all of its parts whenever it is evaluated itself.
_UNCONDITIONAL = (
    *("expression_statement", "return_statement", "assignment", "augmented_assignment", "call", "await"),
    *("argument_list", "keyword_argument", "attribute", "subscript", "binary_operator", "not_operator"),
    *("comparison_operator", "string", "interpolation", "dictionary", "pair", "list", "tuple", "object"),
    *("lexical_declaration", "variable_declarator", "assignment_expression", "call_expression", "array"),
    *("arguments", "member_expression", "subscript_expression", "await_expression", "new_expression"),
    *("template_string", "template_substitution", "parenthesized_expression", "unary_expression"),
)
_LEAVES = rb"\b(?:return|raise|throw|continue|break|assert|exit)\b"
_ASSIGNED_NAME = rb"(?<![\w.])([\w$]+) = (?:await )?(?:self\.|this\.)?\Z"
_SEARCH = r"\.(?:get|getenv|find|first|match|search|exec|querySelector|\w+_or_none)\("
# `§` stands for the text or the list that is searched.
_TEST_OF_SUBJECT = r"\bif\b.*(?:\b§\.(?:some|starts[wW]ith)\(|\.(?:test|search|match)\((?:.*, )?§\))"
# Any other call may be one that never returns.
_ONLY_REPORTS = r"""(?x)
      print\( | console\. | [\w.()]* (?i:log\w*) (?:\(\))? \.(?:debug|info|warn|warning|error)\(
    | res\.(?:status|send|json) | reject\( | alert\(
"""


class NullTests(Struct, frozen=True):
    """Holds a language's patterns for an `if` that tests one variable, which is their group `name`."""

    pattern: str
    """It also has the groups `missing`, for a test that is true of null, and `exact`, for `is None`."""
    members_of_empty_values: str
    """A test of truth may be for an empty text or list, and reading one of these members is then safe."""


def check(source: Source, tests: NullTests) -> Iterator[Match]:
    """Yield each read that the null case of an earlier `if` runs into."""
    text = source.text
    for test in re.finditer(tests.pattern.encode(), text, re.VERBOSE):
        indentation = variables.indentation_at(text, test.start())
        body_end = variables.end_of_indented(text, test.end(), indentation)
        if test["missing"] and re.search(rb"\n[ \t]*" + _LEAVES, text[test.start() : body_end]):
            continue
        block_end = variables.end_of_indented(text, body_end - 1, indentation - 1)
        name = test["name"]
        offset = next(variables.mentions(text, name, body_end, block_end), None)
        if offset is None or not text.startswith((b".", b"["), offset + len(name)):
            continue
        may_be_empty = re.compile(tests.members_of_empty_values.encode()).match(text, offset + len(name))
        # A member is often tested out of habit, though its class always sets it.
        if test["exact"] or not (may_be_empty or b"." in name):
            yield from _read_after_test(source, test, offset)


def _read_after_test(source: Source, test: re.Match[bytes], offset: int) -> Iterator[Match]:
    keyword = variables.identifier_at(source, test.start(), b"if")
    statement = keyword and keyword.parent
    use = variables.identifier_at(source, offset, test["name"])
    if statement is None or use is None or statement.type != "if_statement":
        return
    if field(statement, "alternative") or not is_read_next(source, statement, use):
        return
    body = field(statement, "consequence")
    steps = parts_of(body) if body and body.type in _BLOCKS else [body]
    if test["missing"] and not all(re.match(_ONLY_REPORTS, text_of(step)) for step in steps):
        return
    line = source.line_at(statement.start_byte)
    message = f"The test on line {line} expects that `{text_of(use)}` may be missing, but that case "
    message += "comes here too and fails. Leave early, or move this line under the test."
    is_sure = test["exact"] or test["missing"] or _is_known_to_be_optional(source, statement, text_of(use))
    # A bare `if value:` is often written out of habit, for a value that is always there.
    severity: Severity | None = None if is_sure else "info"
    yield Match("unchecked-null", *use.byte_range, message, severity, twin=statement.start_byte)


def _is_known_to_be_optional(source: Source, test: Node, name: str) -> bool:
    """Tell whether the function declares the variable as optional, or gets it from a search."""
    origin = rf"\b{re.escape(name)}(?::| ?=) ?[^\n]*(?:\b(?:None|null|Optional)\b|{_SEARCH})"
    return re.search(origin, variables.text_before(source, test)) is not None


def unchecked_search(source: Source, call: Call, use: Node | None, message: str) -> Match | None:
    """Report the use of a search's result, unless the function seems to have checked for it beforehand."""
    if use is None:
        return None
    # Another mention of the same key or pattern is most likely its check, and so is a test of the subject.
    sought, before = text_of(call.arguments[0]), variables.text_before(source, call.node)
    if sought in before or text_of(statement_of(call.node)).count(sought) > 1:
        return None
    subject = text_of(call.arguments[1]) if call.receiver == "re" and call.arguments[1:] else call.receiver
    if re.search(_TEST_OF_SUBJECT.replace("§", re.escape(subject)), before):
        return None
    return Match("unchecked-null", *use.byte_range, message, twin=call.node.start_byte)


def first_unchecked_read(source: Source, name: Node) -> Node | None:
    """Given the target of an assignment, return its next mention if that reads from it without a test."""
    statement = statement_of(name)
    if statement is None or statement.parent is None or variables.is_attempted(name):
        return None
    word = name.text or b""
    end = min(statement.parent.end_byte, statement.end_byte + variables.REACH)
    offset = next(variables.mentions(source.text, word, statement.end_byte, end), None)
    if offset is None or not source.text.startswith((b".", b"["), offset + len(word)):
        return None
    use = variables.identifier_at(source, offset, word)
    return use if use and is_read_next(source, statement, use) else None


def unchecked_results(source: Source, function: bytes, absent: str) -> Iterator[Match]:
    """Yield the reads from the result of one of the file's functions, which says that it may give null."""
    text = source.text
    opening = function + b"("
    offset = -1
    while (offset := text.find(opening, offset + 1)) >= 0:
        line = source.above(offset, 0)
        assigned = b" = " in line and re.search(_ASSIGNED_NAME, line)
        if not assigned or not _is_next_read_from(text, assigned[1], offset + len(opening)):
            continue
        name = variables.identifier_at(source, offset - len(line) + assigned.start(1), assigned[1])
        value = field(name and name.parent, "right", "value")
        if name is None or value is None or not value.type.startswith(("call", "await")):
            continue
        is_single_call = text_of(value).endswith(")") and text_of(value).count("(") == 1
        if is_single_call and (use := first_unchecked_read(source, name)):
            message = f"`{function.decode()}` may return {absent}, and this line then fails. "
            message += "Test the result first."
            yield Match("unchecked-null", *use.byte_range, message, twin=name.start_byte)


def _is_next_read_from(text: bytes, name: bytes, start: int) -> bool:
    offset = next(variables.mentions(text, name, text.find(b"\n", start), start + variables.REACH), None)
    return offset is not None and text.startswith((b".", b"["), offset + len(name))


def is_read_next(source: Source, statement: Node, use: Node) -> bool:
    """Tell whether a later statement of the same block always evaluates the use, once this one has run."""
    later = statement_of(use)
    if later is None or later.parent != statement.parent:
        return False
    # A test of something else, such as a flag that was set along with the variable, may rule out null.
    if re.search(_LEAVES, source.code[statement.end_byte : later.start_byte]):
        return False
    return is_always_evaluated(use, later)


def statement_of(node: Node) -> Node | None:
    """Return the statement of the nearest block that holds the node."""
    for ancestor in ancestors(node):
        if ancestor.type in _BLOCKS:
            return node
        node = ancestor
    return None


def is_always_evaluated(use: Node, statement: Node) -> bool:
    """Tell whether running the statement always evaluates a part of it."""
    node = use
    while node != statement and node.parent:
        parent = node.parent
        if parent.type == "if_statement":
            is_first = field(parent, "condition") == node
        elif parent.type in ("for_statement", "for_in_statement"):
            is_first = field(parent, "right") == node
        else:
            is_first = parent.type in ("boolean_operator", "binary_expression") and parent.children[0] == node
        if not is_first and parent.type not in _UNCONDITIONAL:
            return False
        node = parent
    return True
