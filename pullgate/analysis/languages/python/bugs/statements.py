"""Finds Python statements and expressions that can't do what they were written for."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from pullgate.analysis.languages.python.bugs.reading import (
    checker,
    keyword,
    positional,
    string_text,
)
from pullgate.analysis.syntax import misuse
from pullgate.analysis.syntax.source import Match, Source
from pullgate.analysis.syntax.structure import variables
from pullgate.analysis.syntax.structure.nodes import is_literal
from pullgate.analysis.syntax.tree import (
    Call,
    ancestors,
    at,
    call_of,
    field,
    parent_of_type,
    parts_of,
    text_of,
    tokens,
)

_PROMISE_WITHOUT_RETURN = r"""(?=
    \ (?: str | int | float | bool | bytes | (?i:list|dict|set|tuple) (?:\[[^\n|]*\])? ) : [^\n]*+ \n++
    (?: [ \t]*+ \# [^\n]*+ \n++ )*+
    ([ \t]++) (?!return\b|raise\b|pass\b|\.\.\.) [^\n]*+ \n
    (?: \1 [ \t]*+ (?!return\b|raise\b|pass\b|\.\.\.) [^\n]*+ \n | [ \t]*+ (?:\#[^\n]*+)? \n )*+
    (?!\1)                                                   # The body ends here.
)"""
_DEBUG_FIELD = re.compile(r"(?<![$\\{])\{([a-z_]\w*)[\w.\[\]()]*=\}")


def check(source: Source) -> Iterator[Match]:
    """Yield the file's problems."""
    arrows = tokens(source, "->", followed_by=_PROMISE_WITHOUT_RETURN)
    yield from filter(None, (_never_returns(source, arrow) for arrow in arrows))


def _starts_statement(source: Source, offset: int) -> bool:
    return not source.text[max(0, offset - 200) : offset].rstrip().endswith((b"(", b"[", b","))


@checker.on_pattern(
    r"(?m)^[ \t]*[\w.]+\.(?:[lr]?strip|remove(?:pre|suf)fix|(?:starts|ends)with)\([^\n]*\)[ \t]*(?:#.*)?$",
    _starts_statement,
)
def _discarded(source: Source, first: Node) -> Match | None:
    call = _call_starting_at(first)
    return misuse.discarded_result(source, call) if call else None


def _call_starting_at(first: Node) -> Call | None:
    call = next((node for node in ancestors(first, 8) if node.type == "call"), None)
    name = field(field(call, "function"), "attribute")
    return call_of(name) if call and name and call.start_byte == first.start_byte else None


@checker.on_pattern(r"(?m)^[ \t]*(?:pytest\.raises|self\.assertRaises(?:Regex)?)\(")
def _unentered_context(source: Source, first: Node) -> Match | None:
    call = _call_starting_at(first)
    if call is None:
        return None
    has_callable = len(positional(call)) > (2 if call.name.endswith("Regex") else 1)
    if has_callable or "*" in text_of(call.node):
        return None
    if not misuse.is_statement(call.node):
        return None
    return at("empty-assertion", call.node, "Without `with`, this checks nothing.")


@checker.on_call_like(r"assertTrue\([^\n]*,\s*[\d\[TF]")
def _meant_as_equal(source: Source, call: Call) -> Match | None:
    if len(call.arguments) != 2 or call.arguments[1].type not in (
        "integer",
        "float",
        "list",
        "true",
        "false",
    ):
        return None
    return at("empty-assertion", call.node, "The second value is only the message. Use `assertEqual`.")


@checker.on_pattern(r"\bassert \([^()]*(?:\([^()]*\)[^()]*)*\bfor ")
def _generator_asserted(source: Source, word: Node) -> Match | None:
    tested = parts_of(parent_of_type(word, "assert_statement"))
    if not tested or tested[0].type != "generator_expression":
        return None
    return at("empty-assertion", tested[0], "A generator is always true. Wrap it in `all` or `any`.")


@checker.on_pattern(r"= [\w.]+\.(?:append|extend|sort|reverse)\(")
def _result_of_mutation(source: Source, equals: Node) -> Match | None:
    """Find `items = items.sort()` where `items` is known to be a list."""
    assignment = parent_of_type(equals, "assignment")
    name = text_of(field(field(field(assignment, "right"), "function"), "object"))
    if assignment is None or text_of(field(assignment, "left")) != name:
        return None
    is_list = re.search(
        rf"\b{re.escape(name)}(?:: [^=\n]+)? = (?:\[|list\(|sorted\()", variables.text_before(source, equals)
    )
    message = "This method changes the list and returns None, which then replaces the list."
    return at("api-misuse", assignment, message) if is_list else None


def _lacks_prefix(source: Source, offset: int) -> bool:
    return re.search(rb"""\b[fF]r?["']""", source.above(offset, 0)) is None


@checker.on_pattern(r"\{[a-z_][\w.\[\]()]*=\}", _lacks_prefix)
def _debug_field(source: Source, token: Node) -> Match | None:
    """Find `"{name=}"`, which only an f-string can fill in."""
    string = parent_of_type(token, "string")
    if string is None or "f" in text_of(string.children[0]).lower() or misuse.is_statement(string):
        return None
    found = _DEBUG_FIELD.search(text_of(string))
    is_in_scope = found and re.search(rf"\b{found[1]}\b", variables.text_before(source, string))
    return at("missing-interpolation", string) if is_in_scope else None


@checker.on_pattern(r"""(?:: |-> )(?:["'][\w.]+["'] \| |None \| ["'])""")
def _quoted_in_union(source: Source, mark: Node) -> Match | None:
    """Find `"Order" | None` in a signature, where it is evaluated unless annotations are postponed."""
    is_signature = parent_of_type(mark, "function_definition", "typed_parameter", "typed_default_parameter")
    if not is_signature or b"import annotations" in source.text or source.path.endswith(".pyi"):
        return None
    message = "A quoted type can't be joined with `|` before Python 3.14. Quote the whole annotation."
    return at("api-misuse", mark.next_named_sibling or mark, message)


@checker.on_call_like(r"\bbindparams\(")
def _unknown_bound_parameter(source: Source, call: Call) -> Match | None:
    statement = field(field(call.node, "function"), "object")
    arguments = parts_of(field(statement, "arguments"))
    is_text = text_of(field(statement, "function")).rpartition(".")[2] == "text"
    if not is_text or not arguments or not is_literal(arguments[0]):
        return None
    for argument in call.arguments:
        name = text_of(field(argument, "name"))
        if name and f":{name}" not in text_of(arguments[0]):
            return at("format-mismatch", call.node, f"The statement has no parameter `:{name}`.")
    return None


def _never_returns(source: Source, arrow: Node) -> Match | None:
    """Find a function that promises a value, and ends by computing one without returning it."""
    function = parent_of_type(arrow, "function_definition")
    body = field(function, "body")
    if body is None or re.search(
        rb"\b(?:return|yield|raise|exit|abort|fail|skip|NotImplemented)", source.code[slice(*body.byte_range)]
    ):
        return None
    last = parts_of(body)[-1]
    if last.type != "expression_statement" or parts_of(last)[0].type not in ("call", "await"):
        return None
    # The function that is called may be one that always raises.
    if re.search(
        r"(?i)raise|error|assert|never|unsupported|implemented|throw", text_of(last).partition("(")[0]
    ):
        return None
    promised = text_of(field(function, "return_type"))
    return at(
        "no-effect", last, f"This result is dropped, so the function returns None instead of `{promised}`."
    )


@checker.on_pattern(r"\[(?:\{\}|\[\]|set\(\)|\[[\w.]+\] \* \w+)\] \* ")
def _repeated_container(source: Source, bracket: Node) -> Match | None:
    items = parent_of_type(bracket, "list")
    product = items and parent_of_type(items, "binary_operator")
    name = text_of(field(product and parent_of_type(product, "assignment"), "left"))
    if product is None or not name:
        return None
    is_changed = re.search(
        rf"{re.escape(name)}\[[^\n\]]+\](?:\[[^\n\]]+\] \+?= |\.(?:append|add|update|extend)\()",
        variables.text_after(source, product),
    )
    message = "Every item is the same object, so changing one changes all. Use a comprehension."
    return at("api-misuse", product, message) if is_changed else None


@checker.on_call_like(r"""\b[lr]strip\(["'][\w./:-]*(?:[a-z][a-z]|[A-Z][A-Z])""")
def _affix_as_characters(source: Source, call: Call) -> Match | None:
    if not misuse.is_affix(string_text(call.arguments[0]) or ""):
        return None
    better = "removeprefix" if call.name == "lstrip" else "removesuffix"
    return at("api-misuse", call.node, f"`{call.name}` removes any of these characters. Use `{better}`.")


@checker.on_call_like(r"""\blstrip\(["']\./["']\)""")
def _leading_dots(source: Source, call: Call) -> Match | None:
    message = "This also turns `.github` into `github` and `../a` into `a`. Use `removeprefix`."
    return at("api-misuse", call.node, message)


@checker.on_pattern(r"""["']\\\\n["']\.join\(""")
def _escaped_line_break(source: Source, quote: Node) -> Match | None:
    string = parent_of_type(quote, "string")
    message = "The doubled backslash joins with a backslash and an `n`, not with a line break."
    return at("api-misuse", string, message) if string and string_text(string) == r"\\n" else None


@checker.on_pattern(r"""\b(?:not )?in \(["'][\w.-]+["']\)""")
def _tuple_without_comma(source: Source, operator: Node) -> Match | None:
    test = variables.enclosing(operator, "comparison_operator", "string")
    if test is None or parts_of(test)[-1].type != "parenthesized_expression":
        return None
    return at("api-misuse", test, "Without a comma this is a string, so any part of it matches too.")


@checker.on_pattern(r"""\bif (?:not )?[\w.]+\.find\(["'][^\n"']*[^\w\n"'\]]["']\):""")
def _position_as_condition(source: Source, word: Node) -> Match | None:
    """An element of an XML tree has a `find` too, so the cue leaves out what may be the name of a tag."""
    condition = field(word.parent, "condition")
    if condition is None:
        return None
    return at("api-misuse", condition, "`find` gives -1, which is true, when it finds nothing. Use `in`.")


@checker.on_pattern(r"\b(?:callable|any) \| |\| (?:callable|any)\b")
def _function_as_type(source: Source, token: Node) -> Match | None:
    annotation = variables.enclosing(token, "type", "string")
    if annotation is None or annotation.type != "type" or b"import annotations" in source.text:
        return None
    message = "`callable` and `any` are functions, so `|` fails on them. Use `Callable` or `Any`."
    return at("api-misuse", annotation, message)


@checker.on_pattern(r"(?m)^[ \t]*(?:[\w.]+\.)?(?:replace|model_copy|with_suffix|astimezone)\([^\n]*\)$")
def _copy_dropped(source: Source, first: Node) -> Match | None:
    """Paths and editors have a `replace` that acts, so the arguments must be those of one that copies."""
    call = call_of(first) or _call_starting_at(first)
    if call is None or "test" in source.kinds or not parent_of_type(call.node, "expression_statement"):
        return None
    arguments = positional(call)
    of_text = len(arguments) == 2 and all(argument.type == "string" for argument in arguments)
    of_record = b"dataclasses" in source.text and call.receiver in ("", "dataclasses") and len(arguments) == 1
    is_copy = call.name != "replace" or of_text or of_record or keyword(call, "tzinfo")
    may_act = call.receiver in ("self", "os") or keyword(call, "inplace") or variables.is_attempted(call.node)
    return misuse.result_is_dropped(call) if is_copy and not may_act else None


@checker.on_pattern(r"""(?:\+= |\.(?:append|write)\()"[^"{\n]*\{[a-z_]\w*\.[\w.()]+\}|f"[^"\n]* f\{\w""")
def _misplaced_prefix(source: Source, token: Node) -> Match | None:
    """Find a piece of a message that lacks its `f`, or has it inside the quotes."""
    quote = source.text.find(b'"', token.start_byte)
    start = source.root.descendant_for_byte_range(quote, quote + 1)
    string = parent_of_type(start, "string") if start and start.type == "string_start" else None
    if string is None:
        return None
    if string_text(string) is None:
        return at("missing-interpolation", string, "The `f` before the brace is printed. Remove it.")
    found = re.search(r"(?<![${])\{(\w+)\.", text_of(string))
    is_in_scope = found and re.search(
        rf"\b{found[1]}(?: =|[,:)]| in )", variables.text_before(source, string)
    )
    is_filled_later = parent_of_type(string, "attribute") or ".format" in variables.text_after(source, string)
    return at("missing-interpolation", string) if is_in_scope and not is_filled_later else None


def _ends_first_operand(source: Source, offset: int) -> bool:
    return re.search(rb"""\b(?:if|elif|assert|return) ["'][^"']*\Z""", source.above(offset, 0)) is not None


@checker.on_pattern(r"""["'] and ["'][^\n"']*["'] (?:not )?in """, _ends_first_operand)
def _only_last_is_sought(source: Source, quote: Node) -> Match | None:
    """Find `"a" and "b" in text`, but not `kind == "a" and "b" in text`."""
    string = parent_of_type(quote, "string")
    pair = string and parent_of_type(string, "boolean_operator")
    if pair is None or field(pair, "left") != string:
        return None
    return at("constant-condition", pair, "`in` applies to the last string alone. Test each of them.")


@checker.on_call_like(r"""\b(?:(?:Value|Type|Runtime)Error|Exception)\(["'][^\n]*%[sdr][^\n]*["'], """)
def _unformatted_error(source: Source, call: Call) -> Match | None:
    has_placeholder = re.search(r"%[sdr]", string_text(call.arguments[0]) or "")
    if call.receiver or not has_placeholder or len(positional(call)) < 2:
        return None
    return at("format-mismatch", call.node, "An exception doesn't fill in a format. Use an f-string.")
