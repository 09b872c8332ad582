"""Finds Go code that compiles, but doesn't do what it seems to."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from pullgate.analysis.syntax import misuse
from pullgate.analysis.syntax.source import Match, Source
from pullgate.analysis.syntax.structure import variables
from pullgate.analysis.syntax.tree import (
    GAP,
    Call,
    Checker,
    at,
    call_of,
    field,
    neighbour,
    parent_of_type,
    parts_of,
    text_of,
)

checker = Checker()


def check(source: Source) -> Iterator[Match]:
    """Yield the file's problems."""
    yield from checker.run(source)


@checker.on_pattern(r"(?m)^[ \t]*(?:strings\.(?:Trim|To|Replace)\w*|fmt\.(?:Sprintf|Errorf)|errors\.New)\(")
def _discarded(source: Source, package: Node) -> Match | None:
    name = field(package.parent, "field")
    call = name and call_of(name)
    if call is None or not misuse.is_statement(call.node):
        return None
    if call.name in ("Errorf", "New"):
        return at("dropped-error", call.node, "This error is created but never returned.")
    return misuse.result_is_dropped(call)


@checker.on_call("Sleep After NewTicker NewTimer")
def _nanoseconds(source: Source, call: Call) -> Match | None:
    if (
        call.receiver != "time"
        or not call.arguments
        or not re.fullmatch(r"[2-9]|[1-9]\d{1,3}", text_of(call.arguments[0]))
    ):
        return None
    return at("api-misuse", call.node, "A bare number is in nanoseconds. Multiply it by a unit.")


@checker.on_pattern(rf"defer \w+\.Body\.Close\(\){GAP}if err != nil")
def _closed_before_check(source: Source, keyword: Node) -> Match | None:
    deferred = parent_of_type(keyword, "defer_statement")
    assigned = text_of(field(deferred and neighbour(deferred, -1), "left"))
    response = text_of(deferred).removeprefix("defer ").partition(".")[0]
    if deferred is None or assigned != f"{response}, err":
        return None
    return at("null-dereference", deferred, f"`{response}` is nil when `err` is set. Check the error first.")


@checker.on_pattern(r"\bvar \w+ map\[[^\n=]*\n")
def _write_to_nil_map(source: Source, word: Node) -> Match | None:
    name = field(word.next_named_sibling, "name")
    function = variables.enclosing(word, *variables.FUNCTIONS)
    if name is None or function is None:
        return None
    later = [
        use for use in variables.uses(source, text_of(name), function) if use.start_byte > name.start_byte
    ]
    entry = parent_of_type(later[0], "index_expression") if later else None
    if entry is None or not source.text.startswith((b" = ", b"++", b" += "), entry.end_byte):
        return None
    return at(
        "null-dereference", entry, f"`{text_of(name)}` is a nil map, so writing to it panics. Use `make`."
    )


@checker.on_call_like(r"""\bTrim(?:Left|Right)\([^\n]*, "[\w./:-]{3,}"\)""")
def _affix_as_characters(source: Source, call: Call) -> Match | None:
    affix = "".join(map(text_of, call.arguments[1:]))
    letters = re.findall(r"[a-z]", affix)
    if call.receiver != "strings" or letters == sorted(letters) or "0123" in affix:
        return None
    better = "TrimPrefix" if call.name == "TrimLeft" else "TrimSuffix"
    return at("api-misuse", call.node, f"`{call.name}` removes any of these characters. Use `{better}`.")


@checker.on_pattern(r"\bdefer [\w.]+\.R?Unlock\(\)")
def _unlock_after_loop(source: Source, word: Node) -> Match | None:
    loop = variables.enclosing(word, "for_statement")
    lock = re.escape(text_of(word.parent).removeprefix("defer ").partition(".")[0])
    header = text_of(loop).partition("\n")[0]
    if (
        loop is None
        or re.search(rf"\b{lock}\b.*:=", header)
        or re.search(rf"return|break|{lock} :=", variables.code_of(source, loop))
    ):
        return None
    return at(
        "api-misuse", word, "`defer` waits for the function's end, so the next turn blocks on the lock."
    )


@checker.on_call_like(r"\bR?Lock\(\)\n\s*(?:[a-ce-z_]|d[^e])")
def _returns_while_locked(source: Source, call: Call) -> Match | None:
    unlock = f"{call.receiver}.{call.name.replace('Lock', 'Unlock')}()"
    held, found, _ = variables.text_after(source, call.node).partition(unlock)
    if not found or held.endswith("defer ") or re.search(r"func\b|(?i:unlock)", held):
        return None
    early = re.search(r"(?m)^\s*(return)\b", held)
    if early is None:
        return None
    offset = call.node.end_byte + len(held[: early.start(1)].encode())
    message = "This returns while the lock is still held. Unlock it first, or use `defer`."
    return Match("api-misuse", offset, offset + len("return"), message, twin=call.node.start_byte)


@checker.on_pattern(rf"\bgo func\([^\n]*\{{{GAP}\w+\.Add\(1\){GAP}defer \w+\.Done\(")
def _counted_too_late(source: Source, word: Node) -> Match | None:
    message = "`Wait` may return before this goroutine calls `Add`. Call it before `go`."
    return at("async-mistake", word, message) if word.type == "go" else None


@checker.on_pattern(rf"\bcase <-[\w.]*(?:Done\(\)|done|quit|stop\w*):{GAP}break\n")
def _break_in_select(source: Source, word: Node) -> Match | None:
    selection = variables.enclosing(word, "select_statement")
    loop = selection and variables.enclosing(selection, "for_statement")
    if loop is None or len(parts_of(loop)) > 1:
        return None
    return at("api-misuse", word, "This `break` leaves only the `select`, so the loop goes on. Use `return`.")


@checker.on_pattern(rf"\berr :?= [^\n]*\){GAP}(?:\w+, )*err :?= ")
def _error_overwritten(source: Source, name: Node) -> Match | None:
    first = variables.enclosing(name, "short_var_declaration", "assignment_statement")
    second = first and neighbour(first, 1)
    if first is None or "test" in source.kinds or not text_of(field(second, "left")).endswith("err"):
        return None
    if re.search(r"\berr\b", text_of(field(second, "right"))):
        return None
    return at("dropped-error", first, "The next line replaces this error before anything has checked it.")


@checker.on_call_like(r"""\b(?:Format|Parse)\("(?:YYYY|yyyy|%Y|2006-02-01)""")
def _foreign_layout(source: Source, call: Call) -> Match | None:
    message = "Go lays out a date by its reference time, as in `2006-01-02`."
    return at("date-mistake", call.node, message) if b'"time"' in source.text else None
