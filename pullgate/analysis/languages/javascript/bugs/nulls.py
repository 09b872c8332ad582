"""Finds JavaScript that reads from a value that is null whenever something is missing."""

import re
from collections.abc import Iterator
from itertools import islice

from tree_sitter import Node

from pullgate.analysis.languages.javascript.bugs.reading import callback_of, checker, variable_given
from pullgate.analysis.syntax.source import Match, Source
from pullgate.analysis.syntax.structure import nulls, patterns, variables
from pullgate.analysis.syntax.tree import Call, at, field, parent_of_type, text_of, tokens

_TESTS = nulls.NullTests(
    pattern=r"""
        if\ \( (?<!else\ if\ \()
        (?= (?P<missing> ! | [\w$.]++\ == ) | )
        (?:!\ ?)?+ (?P<name> [\w$.]++ ) (?P<exact> \ [=!]==?\ (?:null|undefined) )?+ \)\ \{ (?=\ *+[\n/])
    """,
    members_of_empty_values=r"""(?x) \.(?:
        length|trim\w*|split|replace\w*|to[A-Z]\w*|includes|\w+sWith|slice|substring|indexOf|match|pad\w+
    )\b""",
)
# Each costs a search of the file.
_MAX_NAMES = 100
_NEVER_SET = rb"let (\w++)(?::[^=;{\n]++)?+(?: ?= (?:null|undefined))?+;"


def check(source: Source) -> Iterator[Match]:
    """Yield each read that a test for null doesn't protect, and each variable that is never set."""
    # TypeScript's compiler finds the first kind, and knows of functions that rule null out.
    if source.language == "javascript":
        yield from nulls.check(source, _TESTS)
        for function in () if source.kinds else sorted(_optional_functions(source)):
            yield from nulls.unchecked_results(source, function, "null")
    # A component's template may set a variable.
    if not source.host:
        yield from _never_set(source)


def _optional_functions(source: Source) -> set[bytes]:
    """Return the names of the functions that have a `return null`."""
    words = islice(tokens(source, "return", followed_by=r"(?=\ null\b)"), _MAX_NAMES)
    names = (field(variables.scope_of(source, word), "name") for word in words)
    return {name.text for name in names if name and name.text}


def _never_set(source: Source) -> Iterator[Match]:
    text = source.text
    for found in islice(re.finditer(_NEVER_SET, text), _MAX_NAMES):
        name = found[1]
        is_alone = not any(variables.mentions(text, name, 0, found.start()))
        if not is_alone or text.find(name + b" = ", found.end()) >= 0:
            continue
        later = list(variables.mentions(text, name, found.end(), len(text)))
        if not later or not all(_is_only_read(text, offset, name) for offset in later):
            continue
        declared = variables.identifier_at(source, found.start(1), name)
        if declared and b"declare " not in source.above(found.start(), 0):
            message = f"`{name.decode()}` is read, but nothing ever gives it a value."
            yield Match("lost-value", *declared.byte_range, message, anywhere=True)


def _is_only_read(text: bytes, offset: int, name: bytes) -> bool:
    """Tell by the text that a mention is no assignment, pattern, loop variable or `ref={name}`."""
    after = text[offset + len(name) : offset + len(name) + 200]
    is_assigned = re.match(rb"\s*(?:[-+*|&?]{0,2}=(?!=)|\+\+|--|of |in )|[\w\s,:.]*[\]}]\s*=(?![=>])", after)
    return not is_assigned and not text.endswith((b"ref={", b"++", b"--"), 0, offset)


def _is_read_from(value: Node) -> bool:
    parent = parent_of_type(value, "member_expression", "subscript_expression")
    return parent is not None and parent.children[0] == value and not field(parent, "optional_chain")


def _is_unchecked_code(source: Source, offset: int) -> bool:
    """Tell whether this is product code that no compiler checks for null."""
    return source.language == "javascript" and not source.kinds


def _unchecked(source: Source, call: Call, absent: str) -> Match | None:
    """Report a call whose result is read at once, or by the next mention of its variable."""
    if variables.is_attempted(call.node):
        return None
    use: Node | None = call.node
    if not _is_read_from(call.node):
        name = variable_given(call.node)
        use = nulls.first_unchecked_read(source, name) if name else None
    message = f"`{call.name}` gives {absent}, and this line then throws. Test the result first."
    return nulls.unchecked_search(source, call, use, message)


@checker.on_call_like(r"\bmatch\(/", _is_unchecked_code)
def _match_result(source: Source, call: Call) -> Match | None:
    if patterns.always_matches(text_of(field(call.arguments[0], "pattern"))):
        return None
    return _unchecked(source, call, "null when nothing matches")


@checker.on_call_like(r"\bfind\(\(?\w+\)? =>", _is_unchecked_code)
def _search_result(source: Source, call: Call) -> Match | None:
    return _unchecked(source, call, "undefined when nothing fits") if callback_of(call) else None


@checker.on_call_like(r"\bgetItem\([^()\n]+\)\.", _is_unchecked_code)
def _stored_item(source: Source, call: Call) -> Match | None:
    return _unchecked(source, call, "null for a missing key") if call.receiver.endswith("Storage") else None


@checker.on_pattern(r"\bprocess\.env\.[A-Z_]+\.[a-z]")
def _environment_variable(source: Source, process: Node) -> Match | None:
    variable = process.parent and process.parent.parent
    if source.language != "javascript" or variable is None or not _is_read_from(variable):
        return None
    if source.text.count(variable.text or b"") > 1 or variables.is_attempted(variable):
        return None
    return at("unchecked-null", variable, "This throws when the variable is not set. Give it a default.")


@checker.on_pattern(r"\?\.(?:(?:indexOf|findIndex)\([^\n]*\) !== -1|length !== 0|\w+ !== null\b)")
def _missing_counts_as_present(source: Source, chain: Node) -> Match | None:
    test = variables.enclosing(chain, "binary_expression", "string", "template_string")
    if test is None or text_of(field(test, "operator")) != "!==":
        return None
    owner = text_of(field(test, "left")).partition("?.")[0]
    statement = text_of(nulls.statement_of(test))
    if "undefined" in statement or f"{owner} &&" in statement:
        return None
    message = "When the value before `?.` is missing, it gives undefined, and this test is then true as well."
    return at("unchecked-null", test, message)
