"""Finds names in JavaScript that silently mean something other than what is near them."""

from tree_sitter import Node

from pullgate.analysis.languages.javascript.bugs.reading import checker
from pullgate.analysis.languages.javascript.names import first_unbound_use
from pullgate.analysis.syntax.source import Match, Source
from pullgate.analysis.syntax.structure import variables
from pullgate.analysis.syntax.tree import ancestors, at, field, find_in_file, parent_of_type, text_of

_GIVE_THIS = (
    *("class_body", "method_definition", "function_declaration", "function_expression"),
    *("generator_function", "generator_function_declaration", "ERROR"),
)


def _has_no_class(source: Source, offset: int) -> bool:
    return (
        not source.host and find_in_file(source, rb"class \w+ (?:\{|extends|implements)|class \w+<") is None
    )


@checker.on_pattern(r"\bthis\.\w", _has_no_class)
def _this_of_module(source: Source, word: Node) -> Match | None:
    around = [node.type for node in ancestors(word)]
    if word.type != "this" or around[-1] != "program" or "arrow_function" not in around:
        return None
    if any(kind in _GIVE_THIS for kind in around) or not find_in_file(source, rb"require\(|import "):
        return None
    return at(
        "api-misuse", word, "An arrow function has no `this`, and no function or class around it has one."
    )


def _follows_try(source: Source, offset: int) -> bool:
    return b"try {" in source.text[max(0, offset - variables.REACH) : offset]


@checker.on_pattern(
    r"\b(?:const|let) (?:name|status|event|origin|location|parent|length|history) = ", _follows_try
)
def _global_instead_of_local(source: Source, word: Node) -> Match | None:
    """Find a variable of a `try` in its handler. Browsers have globals of these names, so no linter does."""
    block = word.parent and word.parent.parent
    attempt = block and parent_of_type(block, "try_statement")
    name = text_of(field(word.next_named_sibling, "name"))
    if attempt is None or not name:
        return None
    offsets = list(variables.mentions(source.text, name.encode(), 0, len(source.text)))
    use = first_unbound_use(name.encode(), offsets, source.text, source.root)
    if use is None or not variables.holds(attempt, use):
        return None
    message = f"`{name}` is declared inside the `try`, so it is not that variable here."
    return Match("undefined-name", *use.byte_range, message, twin=word.start_byte)


@checker.on_pattern(r"\bif \([^\n(){}\[\]\"'`]*(?:\([^\n()]*\)[^\n(){}\[\]\"'`]*)*, ")
def _comma_as_operator(source: Source, word: Node) -> Match | None:
    condition = field(parent_of_type(word, "if_statement"), "condition")
    sequence = condition and condition.named_children[0]
    if sequence is None or sequence.type != "sequence_expression":
        return None
    if sequence.named_children[0].type not in ("binary_expression", "unary_expression", "identifier"):
        return None
    return at("no-effect", sequence, "The comma discards the test before it. Use `&&` or `||`.")
