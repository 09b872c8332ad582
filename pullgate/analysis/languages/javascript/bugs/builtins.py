"""Finds calls and expressions in JavaScript and TypeScript that can't do what they were written for."""

import re

from tree_sitter import Node

from pullgate.analysis.languages.javascript.bugs.reading import CALLBACKS, checker, is_tested
from pullgate.analysis.languages.javascript.module_kind import is_provided
from pullgate.analysis.syntax import misuse
from pullgate.analysis.syntax.source import Match, Source
from pullgate.analysis.syntax.structure import variables
from pullgate.analysis.syntax.structure.nodes import is_condition, operation_of
from pullgate.analysis.syntax.tree import Call, at, field, parent_of_type, parts_of, text_of

checker.on_call("trimStart trimEnd toLowerCase toUpperCase padStart padEnd substring toFixed toSorted")(
    misuse.discarded_result
)
# A backslash that an ordinary string swallows, before a character that means something to a pattern.
_LOST_ESCAPE = re.compile(r"(?<!\\)(?:\\\\)*(\\[dDsSwW.(\[+*?|])")


@checker.on_call("trim replace replaceAll")
def _string_method(source: Source, call: Call) -> Match | None:
    """Routers and caches have methods of these names too, so the arguments must be those of a string's."""
    if call.name == "trim":
        return None if call.arguments else misuse.discarded_result(source, call)
    if len(call.arguments) != 2 or call.arguments[0].type != "regex":
        return None
    if call.name == "replaceAll" and "g" not in text_of(field(call.arguments[0], "flags")):
        return at("api-misuse", call.node, "`replaceAll` throws on a pattern without the `g` flag.")
    is_text = call.arguments[1].type in ("string", "template_string")
    return misuse.discarded_result(source, call) if is_text else None


@checker.on_call("matchMedia")
def _media_query(source: Source, call: Call) -> Match | None:
    message = "`matchMedia` returns an object, which is always true. Test its `matches`."
    return at("constant-condition", call.node, message) if is_tested(call.node) else None


@checker.on_call("filter find findIndex some every")
def _search(source: Source, call: Call) -> Match | None:
    if not call.receiver or len(call.arguments) != 1:
        return None
    # With `?.`, the test is for whether the receiver exists.
    if call.name == "filter" and "?." not in text_of(call.node) and is_tested(call.node):
        is_own_method = call.receiver == "this" or not re.search(r"s$|\)$|[lL]ist$", call.receiver)
        if call.arguments[0].type in CALLBACKS or not is_own_method:
            return at(
                "constant-condition", call.node, "`filter` returns an array, which is true even if empty."
            )
    if call.name == "findIndex" and is_condition(call.node):
        return at("api-misuse", call.node, "`findIndex` gives -1, which is true, when it finds nothing.")
    body = field(call.arguments[0], "body") if call.arguments[0].type in CALLBACKS else None
    if body is None or body.type != "statement_block" or misuse.is_statement(call.node):
        return None
    # A database's `find` takes a callback that gets an error and the rows.
    takes_error = re.match(r"(?:function\s*)?\(err", text_of(call.arguments[0]))
    if takes_error or not parts_of(body) or re.search(r"\b(?:return|throw)\b", text_of(body)):
        return None
    return at(
        "api-misuse", call.arguments[0], f"This callback returns nothing, so `{call.name}` sees no match."
    )


@checker.on_call("removeEventListener removeListener")
def _new_listener(source: Source, call: Call) -> Match | None:
    if len(call.arguments) < 2:
        return None
    listener = call.arguments[1]
    is_bound = text_of(field(field(listener, "function"), "property")) == "bind"
    if listener.type not in CALLBACKS and not is_bound:
        return None
    return at("api-misuse", listener, "This makes a new function, so the listener that was added stays.")


@checker.on_pattern(r"\.map\(parseInt\)")
def _index_as_radix(source: Source, dot: Node) -> Match | None:
    message = "`map` passes each index to `parseInt` as the radix. Use `Number`."
    return at("api-misuse", dot, message) if dot.type == "." else None


@checker.on_call("encodeURI")
def _value_in_address(source: Source, call: Call) -> Match | None:
    before = source.above(call.node.start_byte, 1)
    if not re.search(rb"""(?:[?&]\w+=|data:[^"'`]*,)(?:["'`]\s*\+\s*|\$\{)\Z""", before):
        return None
    return at(
        "api-misuse", call.node, "`encodeURI` leaves `&` and `#` as they are. Use `encodeURIComponent`."
    )


@checker.on_pattern(r"""["'`](?:\^[^\n"'`]*\\|[^\n"'`]*\\[dsw][+*{])|RegExp\(["'`]""")
def _pattern_in_string(source: Source, token: Node) -> Match | None:
    string = parent_of_type(token, "string", "template_string")
    if text_of(token) == "RegExp" and token.parent:
        string = next(iter(parts_of(field(token.parent, "arguments"))), None)
    # A tag, such as `String.raw`, sees the backslashes, and so does an attribute in JSX.
    if string is None or parent_of_type(string, "call_expression", "jsx_attribute"):
        return None
    escapes = "".join(text_of(part) for part in parts_of(string) if part.type == "escape_sequence")
    lost = _LOST_ESCAPE.search(escapes)
    if lost is None:
        return None
    return at("api-misuse", string, f"The string drops the backslash of `{lost[1]}`. Write it twice.")


@checker.on_pattern(r"process\.env\.\w+ [=!]== (?:true|false|\d)|typeof [\w.$]+ [=!]==? (?:undefined|null)\b")
def _string_compared_with_other(source: Source, first: Node) -> Match | None:
    operand = first.parent if first.type == "typeof" else first.parent and first.parent.parent
    comparison = operand and parent_of_type(operand, "binary_expression")
    if comparison is None or operation_of(comparison) is None:
        return None
    return at("constant-condition", comparison, "The left side is a string, so it never equals this value.")


@checker.on_pattern(r"![\w.$\"']+ (?:in|instanceof) ")
def _negated_operand(source: Source, mark: Node) -> Match | None:
    negation = parent_of_type(mark, "unary_expression")
    test = negation and parent_of_type(negation, "binary_expression")
    if test is None or text_of(field(test, "operator")) not in ("in", "instanceof"):
        return None
    return at("constant-condition", test, "`!` applies to the left side alone. Put the test in parentheses.")


@checker.on_word("require __dirname __filename")
def _commonjs_in_module(source: Source, name: Node) -> Match | None:
    if not source.path.endswith(".mjs") or name.type != "identifier":
        return None
    # Some tools bundle their own settings file, and supply these names to it.
    if is_provided(text_of(name), source.text) or ".config." in source.path:
        return None
    message = f"An ES module has no `{text_of(name)}`."
    return Match("undefined-name", *name.byte_range, message)


@checker.on_pattern(r"![\w$]+ && [\w$]+\.")
def _read_when_missing(source: Source, mark: Node) -> Match | None:
    negation = parent_of_type(mark, "unary_expression")
    pair = negation and parent_of_type(negation, "binary_expression")
    if pair is None or field(pair, "left") != negation:
        return None
    is_read = text_of(field(pair, "right")).startswith(text_of(field(negation, "argument")) + ".")
    return at("null-dereference", pair) if is_read else None


@checker.on_pattern(r"\|\| true\b")
def _false_is_lost(source: Source, operator: Node) -> Match | None:
    pair = parent_of_type(operator, "binary_expression")
    left = field(pair, "left")
    if pair is None or left is None or left.type not in ("identifier", "member_expression"):
        return None
    is_value = parent_of_type(pair, "variable_declarator", "assignment_expression", "pair", "jsx_expression")
    return at("constant-condition", pair, "This is true even for `false`. Use `??`.") if is_value else None


@checker.on_pattern(r"""["'`] \+ [\w$.]+ (?:\|\||\?\??) """)
def _joined_before_test(source: Source, quote: Node) -> Match | None:
    joined = quote.parent and parent_of_type(quote.parent, "binary_expression")
    if joined is None or len(text_of(quote.parent)) <= len("''") or joined.parent is None:
        return None
    is_first = field(joined.parent, "condition", "left") == joined
    if not is_first or text_of(field(joined.parent, "operator")) not in ("", "||", "??"):
        return None
    message = "`+` applies first, and the joined text is always true. Put the choice in parentheses."
    return at("constant-condition", joined.parent, message)


@checker.on_call_like(r"\b(?:Number|parseInt|parseFloat|String)\([^\n]*\) \?\? ")
def _never_null(source: Source, call: Call) -> Match | None:
    pair = parent_of_type(call.node, "binary_expression")
    if pair is None or text_of(field(pair, "operator")) != "??" or field(pair, "left") != call.node:
        return None
    message = f"`{call.name}` never gives null, even for a missing value, so the default is never used."
    return at("constant-condition", pair, message) if call.receiver in ("", "Number") else None


@checker.on_call_like(r"\bstringify\((?:e|err|error)\)")
def _error_as_json(source: Source, call: Call) -> Match | None:
    clause = variables.enclosing(call.node, "catch_clause")
    if call.receiver != "JSON" or text_of(field(clause, "parameter")) != text_of(call.arguments[0]):
        return None
    if re.search(r"instanceof|\.message|typeof", text_of(clause)):
        return None
    return at("api-misuse", call.node, "An `Error` turns into `{}`. Use its `message`.")


@checker.on_call_like(r"""\b(?:split|join)\(["']\\\\n["']\)""")
def _escaped_line_break(source: Source, call: Call) -> Match | None:
    # One step of a chain may turn escaped line breaks into real ones, or the other way round.
    if re.search(
        r"""["']\\n["']|replace|stringify""",
        text_of(variables.enclosing(call.node, "call_expression") or call.node),
    ):
        return None
    return at("api-misuse", call.arguments[0], "This is a backslash and an `n`, not a line break.")


@checker.on_call_like(r"\b(?:indexOf|search)\([^()\n]*\)\) ")
def _position_as_condition(source: Source, call: Call) -> Match | None:
    if call.name == "search" and not (call.arguments and call.arguments[0].type == "regex"):
        return None
    message = f"`{call.name}` gives -1, which is true, when it finds nothing. Compare it with -1."
    return at("api-misuse", call.node, message) if is_condition(call.node) else None


@checker.on_call_like(r"\b(?:setTimeout|setInterval)\([\w$.]+\([^()\n]*\),")
def _called_at_once(source: Source, call: Call) -> Match | None:
    callee = text_of(field(call.arguments[0], "function"))
    # These make the function that is to run later.
    if not callee or re.search(
        r"(?i)bind|proxy|debounce|throttle|make|create|wrap|factory|handler|callback|partial|^[\w$]$", callee
    ):
        return None
    return at("async-mistake", call.arguments[0], "This runs now, not later. Wrap it in `() =>`.")


def _is_in_assignment(source: Source, offset: int) -> bool:
    return b" = " in source.above(offset, 0)


@checker.on_pattern(r"[\w)\]\"'`];?\n\s*(?:case [^\n]+|default):", _is_in_assignment)
def _falls_through(source: Source, token: Node) -> Match | None:
    """Find a case that ends in an assignment, which the next case then replaces."""
    case = variables.enclosing(token, "switch_case")
    if case is None:
        return None
    last = parts_of(case)[-1]
    if last.type != "expression_statement" or not variables.holds(last, token):
        return None
    target = re.escape(text_of(field(parts_of(last)[0], "left")))
    # A next case that builds on the value, as in `size = size * 1024`, is meant to run too.
    replaces_it = rf"(?<![\w.]){target} = (?![^\n]*\b{target}\b)"
    if not target or not re.search(replaces_it, text_of(case.next_named_sibling)):
        return None
    return at("lost-value", last, "Without a `break`, the next case runs too and replaces this value.")
