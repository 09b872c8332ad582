"""Finds Go code that compiles, but doesn't do what it seems to."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from pullgate.analysis.syntax import misuse
from pullgate.analysis.syntax.source import Match, Source
from pullgate.analysis.syntax.structure import variables
from pullgate.analysis.syntax.tree import (
    Call,
    Checker,
    at,
    call_on,
    field,
    neighbour,
    parent_of_type,
    parts_of,
    text_of,
)

checker = Checker()
_LEAVES_LOOP = r"\b(?:return|break|goto)\b"


def check(source: Source) -> Iterator[Match]:
    """Yield the file's problems."""
    yield from checker.run(source)


@checker.on_pattern(r"(?m)^[ \t]*(?:strings\.(?:Trim|To|Replace)\w*|fmt\.(?:Sprintf|Errorf)|errors\.New)\(")
def _discarded(source: Source, package: Node) -> Match | None:
    call = call_on(package)
    if call is None or not misuse.is_statement(call.node):
        return None
    if call.name in ("Errorf", "New"):
        return at("dropped-error", call.node, "This error is created but never returned.")
    return misuse.result_is_dropped(call)


@checker.on_call("Sleep After NewTicker NewTimer WithTimeout")
def _nanoseconds(source: Source, call: Call) -> Match | None:
    if call.receiver not in ("time", "context") or not call.arguments:
        return None
    # A 1 asks for the shortest wait, and a huge number has been worked out in nanoseconds.
    duration = text_of(call.arguments[-1])
    is_small_number = re.fullmatch(r"[2-9]|[1-9]\d{1,4}", duration)
    if not is_small_number:
        return None
    return at("api-misuse", call.node, "A bare number is in nanoseconds. Multiply it by a unit.")


@checker.on_pattern(r"defer \w+\.Body\.Close\(\)\s*if err != nil")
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
    if call.receiver != "strings" or not misuse.is_affix(text_of(call.arguments[-1]).strip('"')):
        return None
    better = "TrimPrefix" if call.name == "TrimLeft" else "TrimSuffix"
    return at("api-misuse", call.node, f"`{call.name}` removes any of these characters. Use `{better}`.")


@checker.on_pattern(r"\bdefer [\w.]+\.R?Unlock\(\)")
def _unlock_after_loop(source: Source, word: Node) -> Match | None:
    loop = variables.enclosing(word, "for_statement")
    owner = re.escape(text_of(word.parent).removeprefix("defer ").partition(".")[0])
    code = variables.code_of(source, loop)
    has_lock_for_each_turn = re.search(rf"\b{owner}\b[\w, ]*:?= |\bvar {owner}\b", code)
    if loop is None or has_lock_for_each_turn or re.search(_LEAVES_LOOP, code):
        return None
    return at(
        "api-misuse", word, "`defer` waits for the function's end, so the next turn blocks on the lock."
    )


@checker.on_call_like(r"\bR?Lock\(\)\n\s*(?:[a-ce-z_]|d[^e])")
def _returns_while_locked(source: Source, call: Call) -> Match | None:
    # A lock that gives an error, as a file's does, is not held when that error is returned.
    if not misuse.is_statement(call.node):
        return None
    unlock = f"{call.receiver}.{call.name.replace('Lock', 'Unlock')}()"
    held, found, _ = variables.text_after(source, call.node).partition(unlock)
    if not found or held.endswith("defer ") or re.search(r"\b(?:func|defer)\b|(?i:unlock)", held):
        return None
    # A function that answers only `true` here hands the lock to its caller, as `TryLock` does.
    early = re.search(r"(?m)^\s*(return)\b(?! true\s*$)", held)
    if early is None:
        return None
    owner = re.escape(call.receiver.partition(".")[0])
    may_be_released = re.search(rf"\n\s*{owner}\.\w+\(.*\)\s*\Z", held[: early.start(1)])
    if may_be_released:
        return None
    offset = call.node.end_byte + len(held[: early.start(1)].encode())
    message = "This returns while the lock is still held. Unlock it first, or use `defer`."
    return Match("api-misuse", offset, offset + len("return"), message, twin=call.node.start_byte)


@checker.on_pattern(r"\bgo func\([^\n]*\{\s*\w+\.Add\(1\)\s*defer \w+\.Done\(")
def _counted_too_late(source: Source, word: Node) -> Match | None:
    message = "`Wait` may return before this goroutine calls `Add`. Call it before `go`."
    return at("async-mistake", word, message) if word.type == "go" else None


@checker.on_pattern(r"\bcase <-[\w.]*(?:Done\(\)|done|quit|stop\w*):\s*break\n")
def _break_in_select(source: Source, word: Node) -> Match | None:
    selection = variables.enclosing(word, "select_statement")
    loop = selection and variables.enclosing(selection, "for_statement")
    if selection is None or loop is None:
        return None
    has_condition = len(parts_of(loop)) > 1
    rest_of_loop = source.code[selection.end_byte : loop.end_byte].decode(errors="replace")
    if has_condition or re.search(_LEAVES_LOOP, rest_of_loop):
        return None
    return at("api-misuse", word, "This `break` leaves only the `select`, so the loop goes on. Use `return`.")


@checker.on_pattern(r"\berr :?= [^\n]*\)\s*(?:\w+, )*err :?= ")
def _error_overwritten(source: Source, name: Node) -> Match | None:
    first = variables.enclosing(name, "short_var_declaration", "assignment_statement")
    second = first and neighbour(first, 1)
    if first is None or "test" in source.kinds or not text_of(field(second, "left")).endswith("err"):
        return None
    if re.search(r"\berr\b", text_of(field(second, "right"))):
        return None
    return at("dropped-error", first, "The next line replaces this error before anything has checked it.")


@checker.on_call_like(r"""\b(?:Format|Parse)\("[\w ./:-]*(?:YYYY|yyyy|%Y|2006-02-01|(?:HH|hh):mm)""")
def _foreign_layout(source: Source, call: Call) -> Match | None:
    message = "Go lays out a date by its reference time, as in `2006-01-02`."
    return at("date-mistake", call.node, message) if b'"time"' in source.text else None


@checker.on_pattern(r"\bvar err error\n")
def _shadowed_error(source: Source, word: Node) -> Match | None:
    """Find an `err` that is read after a block, though the block has set only an `err` of its own."""
    declaration = parent_of_type(word, "var_declaration")
    if declaration is None or declaration.parent is None or declaration.parent.type == "source_file":
        return None
    shadow, shadowed_until = None, 0
    for use in variables.uses(source, "err", declaration.parent):
        if use.start_byte < max(declaration.end_byte, shadowed_until):
            continue
        statement = use.parent and use.parent.parent
        is_declared = statement and statement.type == "short_var_declaration"
        if statement and is_declared and field(statement, "left") == use.parent:
            scope = statement.parent
            if scope is None or scope == declaration.parent:
                return None
            shadowed_until = scope.end_byte
            # A block that returns its own error has dealt with it.
            if not re.search(rb"\breturn\b.*\berr\b", source.code[use.end_byte : scope.end_byte]):
                shadow = use
        elif shadow and _is_checked_or_returned(use):
            line = source.line_at(use.start_byte)
            message = f"`:=` declares a new `err` here, so the one on line {line} is always nil. Use `=`."
            return Match("dropped-error", *shadow.byte_range, message, twin=use.start_byte)
        else:
            return None
    return None


def _is_checked_or_returned(error: Node) -> bool:
    return bool(parent_of_type(error, "binary_expression") or variables.enclosing(error, "return_statement"))
