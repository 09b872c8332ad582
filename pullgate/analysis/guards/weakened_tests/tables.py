"""Finds the tables of cases that drive tests. This runs in the isolated process."""

import re

from tree_sitter import Node

from pullgate.analysis.guards.weakened_tests.model import Row
from pullgate.analysis.guards.weakened_tests.skips import skip_in_heading
from pullgate.analysis.guards.weakened_tests.statements import lower, words_of
from pullgate.analysis.syntax.source import Source
from pullgate.analysis.syntax.tree import field, parts_of, text_of

_TABLES = frozenset(
    {"list", "tuple", "array", "literal_value", "string_array", "array_expression"}
    | {"element_value_array_initializer", "array_creation_expression", "initializer_expression"}
)
# These only wrap a value, as `[…] as const` and Go's `[]row{…}` do.
_WRAPPERS = ("as_expression", "satisfies_expression", "expression_list", "composite_literal")
DECLARATIONS = ("assignment", "variable_declarator", "var_spec", "short_var_declaration")
_ITERATING_CALLS = ("call_expression", "call")
LOOPS = ("for_statement", "for_in_statement", "for_expression", "range_clause", *_ITERATING_CALLS)
_ONE_CASE = re.compile(r"#?\[\s*(?:InlineData|TestCase|DataRow|case|test_case)\b")
_LISTS_CASES = re.compile(r"@[\w.]*(?:parametrize|parameterized\.expand|ValueSource|CsvSource)\b")
_DRIVING_NAME = r"""(?x)
      (?: \b (?: for\ [^\n:]{1,80}?\ (?: in | of ) | range ) [ ]
        | \. (?: each | for | expand ) \( | \bparams= ) (\w+)
    | parametrize\( \s* (?: "[^"]*" | '[^']*' | \([^()]*\) | \[[^][]*\] ) ,\s* (\w+)
    | \b (\w+) (?= \. (?: forEach | each ) \b )
    | (?: [dD]ataProvider | MethodSource | MemberData ) [\ (]+ (?: nameof\( | ["'] )? (\w+)
"""


def table_in(node: Node) -> tuple[str, Node] | None:
    """Return the name and the table of a declaration of one, or of a loop over one."""
    name, value = field(node, "name", "left", "pattern"), field(node, "value", "right")
    if node.type in _ITERATING_CALLS:
        name, value = _iteration_in(node)
    while value and value.type in _WRAPPERS and value.named_child_count:
        value = field(value, "body") or value.named_children[0]
    if value is None or value.type not in _TABLES:
        return None
    return text_of(name).strip("()|"), value


def _iteration_in(call: Node) -> tuple[Node | None, Node | None]:
    """Return the parameters and the receiver of JavaScript's `forEach` or Ruby's `each`."""
    callee = field(call, "function") or call
    if text_of(field(callee, "property", "method")) not in ("forEach", "each"):
        return None, None
    arguments = field(call, "arguments")
    callback = arguments.named_children[0] if arguments and arguments.named_children else field(call, "block")
    return field(callback or call, "parameters", "parameter"), field(callee, "object", "receiver")


def driving_names(text: str) -> set[str]:
    """Return the names that source text loops over, or hands to the runner as cases."""
    return {match[match.lastindex or 0] for match in re.finditer(_DRIVING_NAME, text)}


def lists_cases(mark: Node) -> bool:
    """Tell whether a mark holds cases, so that a skip in it is one case's and not the test's."""
    return (
        bool(_LISTS_CASES.match(text_of(mark)) or _ONE_CASE.match(text_of(mark))) and mark.type != "modifiers"
    )


def rows_of_table(source: Source, node: Node) -> list[Row]:
    """Return the rows of the longest table in a node."""
    return [_row(source, each) for each in _longest_table(node)]


def rows_of_test(source: Source, test: Node, marks: list[Node]) -> list[Row]:
    """Return the rows of the tables in a test's marks, in its heading and in its own loops."""
    rows = []
    for mark in marks:
        if _ONE_CASE.match(text_of(mark)):
            rows.append(_row(source, mark))
            continue
        # Java has all of a method's annotations in one node.
        for part in mark.named_children if mark.type == "modifiers" else [mark]:
            if _LISTS_CASES.match(text_of(part)):
                rows += rows_of_table(source, _cases_argument(part))
    callee = field(test, "function")
    if callee and callee.type == "call_expression":
        rows += rows_of_table(source, callee) or _rows_of_template(field(callee, "arguments"))
    text = text_of(test)
    waiting = [test] if re.search(r"\b(?:for|forEach|each)\b", text) else []
    looped_over = driving_names(text) if waiting else set()
    while waiting:
        node = waiting.pop()
        named = table_in(node) if node.type in (*DECLARATIONS, *LOOPS) else None
        if named and (named[0] in looped_over if node.type in DECLARATIONS else _can_fail(node)):
            rows += rows_of_table(source, named[1])
        waiting += reversed(node.named_children)
    return rows


def _can_fail(loop: Node) -> bool:
    """Tell a loop that checks each case from one that only prepares the test."""
    whole = loop.parent if loop.type == "range_clause" else loop
    return re.search(r"(?i)assert|expect\b|raises|\bt\.|require\.", text_of(whole)) is not None


def _cases_argument(mark: Node) -> Node:
    """Return the second argument of `parametrize`, since the others may be lists of names."""
    call = mark.named_children[0]
    arguments = field(call, "arguments")
    if (
        arguments
        and text_of(field(call, "function")).endswith("parametrize")
        and len(parts_of(arguments)) > 1
    ):
        return parts_of(arguments)[1]
    return mark


def _rows_of_template(template: Node | None) -> list[Row]:
    """Return the lines of a table that is written as a template string, less its heading."""
    lines = (line.strip() for line in text_of(template).split("\n") if "${" in line)
    return [Row(frozenset(re.findall(r"\w+", line)), line, line.replace(" ", "")) for line in lines]


def _longest_table(node: Node) -> list[Node]:
    """Return the elements of the longest list in a node that is not inside another."""
    if node.type in _TABLES:
        return parts_of(node)
    return max(map(_longest_table, node.named_children), key=len, default=[])


def _row(source: Source, node: Node) -> Row:
    row = lower(source, node)
    return Row(
        words_of([row]),
        text_of(node),
        " ".join(token for token in row.tokens if token != ","),
        is_skipped=_is_marked(row.code) and skip_in_heading(row.code) is not None,
    )


def _is_marked(code: str) -> bool:
    """Tell a mark on a case from data that merely has a field such as `skip`."""
    return re.search(r"\bmarks =|\b(?:Skip|Ignore) = ", code) is not None
