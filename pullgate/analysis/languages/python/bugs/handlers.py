"""Finds `except` clauses that catch more than was meant, or can never catch anything."""

import builtins
import re
from collections.abc import Iterator

from tree_sitter import Node

from pullgate.analysis.patterns import compiled
from pullgate.analysis.syntax.source import Match, Source
from pullgate.analysis.syntax.structure import variables
from pullgate.analysis.syntax.tree import at, field, parent_of_type, parts_of, text_of, tokens

_CATCH_ALL = ("", "Exception", "BaseException")
_BUILT_ON = {"json.JSONDecodeError": ValueError, "JSONDecodeError": ValueError}
_PASSES_FAILURE_ON = r"raise|assert|fail|exit| = |append"
_BROAD_HANDLER = r"""(?=
    \ (?:Exception|BaseException|OSError|IOError|ValueError|LookupError|RuntimeError) \b
)"""


def check(source: Source) -> Iterator[Match]:
    """Yield the mistakes in the file's handlers."""
    for word in tokens(source, "except", followed_by=_BROAD_HANDLER, where=_has_another_handler):
        if clause := parent_of_type(word, "except_clause"):
            yield from _hidden_handlers(clause)
    if b"except" not in source.text:
        return
    for found in compiled(r"raise HTTPException\(|\babort\(4").finditer(source.text):
        if _may_be_attempted(source.text, found.start()):
            yield from _caught_response(source, source.root.descendant_for_byte_range(*found.span()))
    if "test" in source.kinds:
        for word in tokens(
            source, "except", followed_by=r"(?=(?:\ Exception(?:\ as\ \w+)?)?:)", where=_follows_assertion
        ):
            yield from _caught_assertion(source, word)


def _has_another_handler(word: re.Match[bytes]) -> bool:
    text = word.string
    indentation = variables.indentation_at(text, word.start())
    following = variables.end_of_indented(text, word.end(), indentation)
    # The usual last handler, for `Exception`, is narrower than no other.
    following_clause = text[following + indentation : following + indentation + len("except Exception")]
    return following_clause.startswith(b"except ") and following_clause != b"except Exception"


def _follows_assertion(word: re.Match[bytes]) -> bool:
    before = word.string[max(0, word.start() - variables.REACH) : word.start()]
    return b"assert" in before.rpartition(b"try:")[2]


def _may_be_attempted(text: bytes, offset: int) -> bool:
    function = text[max(0, offset - variables.REACH) : offset].rpartition(b"def ")[2]
    return b"try:" in function and b"except" not in function.rpartition(b"try:")[2]


def _caught_names(clause: Node) -> list[str]:
    """Return the classes that a clause names. A bare `except` gives one empty name."""
    header = text_of(clause).partition(":")[0].removeprefix("except").partition(" as ")[0]
    return re.findall(r"[\w.]+", header) or [""]


def _class_named(name: str) -> type | None:
    found = getattr(builtins, name, None)
    return found if isinstance(found, type) else None


def _hidden_handlers(clause: Node) -> Iterator[Match]:
    broad = _caught_names(clause)[0]
    for later in parts_of(clause.parent):
        if later.type != "except_clause" or later.start_byte <= clause.start_byte:
            continue
        if all(name != broad and _is_kind_of(name, broad) for name in _caught_names(later)):
            message = f"`except {broad}` above already catches this. Put the narrower handler first."
            yield Match("unreachable-code", *later.children[0].byte_range, message, twin=clause.start_byte)


def _is_kind_of(name: str, broad: str) -> bool:
    narrow, wide = _class_named(name) or _BUILT_ON.get(name), _class_named(broad)
    if narrow and wide:
        return issubclass(narrow, wide)
    is_ordinary = name.endswith(("Error", "Exception")) and "Cancel" not in name
    return broad in _CATCH_ALL and is_ordinary


def _caught_response(source: Source, start: Node | None) -> Iterator[Match]:
    """Yield an HTTP error that the function's own `except Exception` turns into another one."""
    attempt = start and variables.enclosing(start, "try_statement", "string")
    if start is None or attempt is None or not variables.holds(field(attempt, "body"), start):
        return
    for clause in parts_of(attempt):
        names = _caught_names(clause) if clause.type == "except_clause" else []
        if any("HTTP" in name for name in names):
            return
        if any(name in _CATCH_ALL for name in names):
            passes_it_on = re.search(
                r"\braise(?: \w+)?(?:\n|\Z)|isinstance\(", variables.code_of(source, clause)
            )
            if not passes_it_on and re.search(r"500|INTERNAL", text_of(clause)):
                message = f"This also catches the HTTP error of line {source.line_at(start.start_byte)}, and "
                message += "answers 500 instead. Put `except HTTPException: raise` before it."
                yield Match("dropped-error", *clause.children[0].byte_range, message, twin=start.start_byte)
            return


def _caught_assertion(source: Source, word: Node) -> Iterator[Match]:
    """Yield a test's handler that also catches the failure of the assertions above it."""
    clause = parent_of_type(word, "except_clause")
    attempt = clause and clause.parent
    function = variables.enclosing(word, "function_definition")
    if clause is None or attempt is None or not text_of(field(function, "name")).startswith("test"):
        return
    assertions = re.findall(r"(?m)^\s*(?:assert |self\.assert).*", text_of(field(attempt, "body")))
    handling = variables.code_of(source, parts_of(clause)[-1])
    is_polled = variables.enclosing(attempt, "for_statement", "while_statement")
    is_passed_on = "AssertionError" in text_of(attempt) or re.search(_PASSES_FAILURE_ON, handling)
    # A lone `assert store.is_ready()` whose failure skips the test only checks that it can run here.
    is_precondition = "skip" in handling and len(assertions) == 1 and "==" not in assertions[0]
    if assertions and not is_polled and not is_passed_on and not is_precondition:
        message = "This also catches the failed assertions above, so they never count."
        yield at("empty-assertion", word, message)
