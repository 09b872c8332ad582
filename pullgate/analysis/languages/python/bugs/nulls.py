"""Finds Python code that reads from a value that is None whenever something is missing."""

import re
from collections.abc import Iterator
from itertools import islice

from tree_sitter import Node

from pullgate.analysis.languages.python.bugs.reading import checker, string_text
from pullgate.analysis.syntax.source import Match, Source
from pullgate.analysis.syntax.structure import nulls, patterns, variables
from pullgate.analysis.syntax.tree import (
    Call,
    at,
    field,
    in_product_code,
    parent_of_type,
    parts_of,
    text_of,
    tokens,
)

_TESTS = nulls.NullTests(
    pattern=r"""
        if\ (?<!\wif\ )
        (?= (?P<missing> not\ | [\w.]++\ is\ None: ) | )
        (?:not\ )?+ (?P<name> [\w.]++ ) (?P<exact> \ is\ (?:not\ )?None )?+ : (?=\ *+[\n\#])
    """,
    members_of_empty_values=r"""(?x) \[ | \.(?:
          get|items|keys|values|append|extend|insert|add|update|setdefault|pop|clear|copy|sort|count|discard
        | [lr]?strip|r?split|splitlines|lower|upper|replace|startswith|endswith|encode|decode|format|join
        | remove\w*|r?find|r?partition|title|union|difference|intersection|reverse|most_common
    )\b""",
)
# Each costs a search of the file.
_MAX_FUNCTIONS = 100
_CONVERSIONS = ("int", "float", "len", "Path", "json.loads", "os.path.join")


def check(source: Source) -> Iterator[Match]:
    """Yield each read that a test for None, or a default of None, doesn't protect."""
    yield from nulls.check(source, _TESTS)
    if not source.kinds:
        for function in _optional_functions(source.text):
            yield from nulls.unchecked_results(source, function, "None")
    for default in tokens(source, "None", followed_by=r"(?=[,)]|\n\s*+\))", where=_is_read_after_default):
        yield from _optional_parameter(source, default)


def _optional_functions(text: bytes) -> Iterator[bytes]:
    """Yield the names of the functions whose one definition is annotated as giving None at times."""
    for result in islice(re.finditer(rb"\) -> (?:Optional\[|[\w.\[\], ]+ \| None:)", text), _MAX_FUNCTIONS):
        name = text[max(0, result.start() - 1000) : result.start()].rpartition(b"def ")[2].partition(b"(")[0]
        if text.count(b"def %s(" % name) == 1:
            yield name


def _is_read_after_default(default: re.Match[bytes]) -> bool:
    """Tell by the text whether this is a default of None, and the parameter is next used to read from it."""
    text, start = default.string, default.start()
    if not text.endswith((b"=", b"= "), 0, start):
        return False
    line = text[max(0, start - 100) : start]
    parameter = re.search(rb"(\w++)(?:: [\w.| ]*+(?:\[[^\n]*\][\w.| ]*+)?= |=)\Z", line)
    if parameter is None:
        return False
    name = parameter[1]
    for offset in variables.mentions(text, name, start, start + variables.REACH):
        following = text[offset + len(name) : offset + len(name) + 2]
        is_described = following.startswith((b":", b" ("))
        if not is_described:
            return following.startswith((b".", b"["))
    return False


def _optional_parameter(source: Source, default: Node) -> Iterator[Match]:
    parameter = parent_of_type(default, "default_parameter", "typed_default_parameter")
    function = variables.enclosing(default, "function_definition")
    body, name = field(function, "body"), text_of(field(parameter, "name"))
    # A framework may fill in the parameters of a decorated function.
    if (
        parameter is None
        or function is None
        or body is None
        or parent_of_type(function, "decorated_definition")
    ):
        return
    use = next(variables.uses(source, name, body), None)
    statement = use and nulls.statement_of(use)
    if use is None or statement is None or statement.parent != body or not _is_read_from(use):
        return
    may_have_left = re.search(r"\b(?:return|raise)\b", variables.text_before(source, statement))
    if nulls.is_always_evaluated(use, statement) and not may_have_left:
        message = f"`{name}` is None by default, and this line then fails. Test it first, or require it."
        yield Match("unchecked-null", *use.byte_range, message, twin=default.start_byte)


def _is_read_from(value: Node) -> bool:
    parent = parent_of_type(value, "attribute", "subscript")
    return parent is not None and parent.children[0] == value


def _is_needed(value: Node) -> bool:
    """Tell whether the expression around the value fails on None."""
    arguments = parent_of_type(value, "argument_list")
    is_converted = arguments and text_of(field(arguments.parent, "function")) in _CONVERSIONS
    return bool(is_converted) or _is_read_from(value)


def _unchecked(source: Source, call: Call, cause: str) -> Match | None:
    """Report a call whose result is needed at once, or by the next mention of its variable."""
    # A test that fails here has done its job.
    if "test" in source.kinds or variables.is_attempted(call.node):
        return None
    use: Node | None = call.node
    if not _is_needed(call.node):
        target = field(parent_of_type(call.node, "assignment"), "left")
        use = nulls.first_unchecked_read(source, target) if target and target.type == "identifier" else None
    message = f"`{call.name}` gives None when {cause}, and this line then fails. Test the result first."
    return nulls.unchecked_search(source, call, use, message)


@checker.on_call_like(
    r"\b(?:match|search|fullmatch)\([^\n]*\)(?:\.group|\[|\s*(?:return|[\w, ]+ =) [^\n]*\.group)",
    in_product_code,
)
def _match_result(source: Source, call: Call) -> Match | None:
    if call.receiver != "re" or not call.arguments:
        return None
    pattern = string_text(call.arguments[0])
    if pattern and call.name != "fullmatch" and patterns.always_matches(pattern):
        return None
    return _unchecked(source, call, "nothing matches")


@checker.on_call_like(r"""\bget(?:env)?\(["']\w+["']\)(?:\.[a-z]|\[)""", in_product_code)
def _looked_up(source: Source, call: Call) -> Match | None:
    member = text_of(field(call.node.parent, "attribute"))
    # Other things have a `get` too, so the result must be used as a text or a dictionary.
    is_plain_value = re.fullmatch(
        r"|get|items|keys|values|[lr]?strip|split|lower|upper|\w+swith|replace", member
    )
    if not is_plain_value or not call.receiver or string_text(call.arguments[0]) is None:
        return None
    # An object knows which keys its own state has.
    return None if call.receiver.startswith("self") else _unchecked(source, call, "the key is missing")


@checker.on_pattern(r"""\b(?:int|float|Path)\(os\.(?:getenv|environ\.get)\(["']\w+["']\)\)""")
def _converted_variable(source: Source, conversion: Node) -> Match | None:
    lookup = next(iter(parts_of(field(conversion.parent, "arguments"))), None)
    if lookup is None or lookup.type != "call":
        return None
    name = text_of(field(field(lookup, "function"), "attribute"))
    call = Call(lookup, "os", name, parts_of(field(lookup, "arguments")))
    return _unchecked(source, call, "the variable is not set")


@checker.on_pattern(r"\bor True\b")
def _false_is_lost(source: Source, word: Node) -> Match | None:
    pair = parent_of_type(word, "boolean_operator")
    if pair is None or text_of(field(pair, "right")) != "True":
        return None
    if parent_of_type(pair, "assert_statement"):
        return at("empty-assertion", pair, "With `or True`, this assertion always holds.")
    left = field(pair, "left")
    # `print(line) or True` runs something inside an expression.
    if left is None or (left.type == "call" and ".get(" not in text_of(left)):
        return None
    is_value = parent_of_type(pair, "assignment", "keyword_argument", "pair", "return_statement")
    message = "This is true even for False. Use the default only when the value `is None`."
    return at("constant-condition", pair, message) if is_value else None
