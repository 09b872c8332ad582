"""Finds parameters and local variables whose value never reaches the place that it was meant for."""

import re
from collections.abc import Iterator
from functools import lru_cache

from msgspec.structs import replace
from tree_sitter import Node

from pullgate.analysis.languages.python.bugs.reading import (
    checker,
    has_unpacking,
    keyword,
    parameter_names,
    positional,
)
from pullgate.analysis.syntax.source import Match, Source
from pullgate.analysis.syntax.structure import variables
from pullgate.analysis.syntax.tree import (
    Call,
    at,
    call_of,
    field,
    find_in_file,
    parent_of_type,
    parts_of,
    text_of,
)

_RULE = "lost-value"
_HAS_OPTIONS = rb"def (\w++)\((?=[^=)]*+=[^=)]*+=)"


def check(source: Source) -> Iterator[Match]:
    """Yield each recursive call that passes on some of its options, and forgets another."""
    text = source.text
    for found in re.finditer(_HAS_OPTIONS, text):
        end = variables.end_of_indented(text, found.end(), variables.indentation_at(text, found.start()))
        offset = text.find(found[1] + b"(", found.end(), end)
        is_own = offset > 0 and text.endswith((b" ", b"(", b"[", b"self.", b"cls."), 0, offset)
        name = variables.identifier_at(source, offset, found[1]) if is_own else None
        call = call_of(name) if name else None
        function = name and variables.enclosing(name, "function_definition")
        if call and function and text_of(field(function, "name")) == call.name:
            yield from _forgotten_option(call, function)


def _forgotten_option(call: Call, function: Node) -> Iterator[Match]:
    is_method = _is_method(function)
    if call.receiver not in (("self", "cls") if is_method else ("",)):
        return
    options = [part for part in parts_of(field(function, "parameters")) if "default" in part.type]
    names = [text_of(field(option, "name")) for option in options]
    values = {text_of(field(argument, "value") or argument) for argument in call.arguments}
    omitted = [name for name in names if _is_omitted(call, function, name)]
    # A call under `if retry:` leaves `retry` out on purpose, so that it ends.
    condition = text_of(field(variables.enclosing(call.node, "if_statement"), "condition"))
    if len(omitted) == 1 and values.intersection(names) and omitted[0] not in re.findall(r"\w+", condition):
        message = (
            f"This call passes on the other options, but not `{omitted[0]}`, which goes back to its default."
        )
        yield at(_RULE, call.node, message)


def _is_method(function: Node) -> bool:
    return parameter_names(function)[:1] in (["self"], ["cls"])


def _is_omitted(call: Call, function: Node, parameter: str) -> bool:
    """Tell whether the function has the parameter, and the call gives it no value."""
    names = [name for name in parameter_names(function) if name not in ("self", "cls", "/")]
    if parameter not in names or keyword(call, parameter) or has_unpacking(call):
        return False
    return names.index(parameter) >= len(positional(call))


def unused_parameter(source: Source, match: Match) -> Match | None:
    """Keep ruff's report of an unused parameter if the function was plainly meant to pass it on."""
    name = source.text[match.start : match.end]
    if name.startswith(b"_") or "test" in source.kinds:
        return None
    end = variables.end_of_indented(source.text, match.end, _depth_of_header(source, match.start))
    body = source.text[match.end : end]
    callees = [
        each for each in set(re.findall(rb"(\w++)\(", body)) if name in _headers(source).get(each, b"")
    ]
    if not callees:
        return None
    node = variables.identifier_at(source, match.start, name)
    function = node and variables.enclosing(node, "function_definition")
    if function is None:
        return None
    if callee := _callee_that_lacks(source, function, sorted(callees), name.decode()):
        message = (
            f"`{name.decode()}` is never used, though `{callee}`, which is called here, takes it. Pass it on."
        )
        return replace(match, message=message)
    return None


def _depth_of_header(source: Source, parameter: int) -> int:
    return variables.indentation_at(source.text, max(0, source.text.rfind(b"def ", 0, parameter)))


@lru_cache(maxsize=1)
def _headers(source: Source) -> dict[bytes, bytes]:
    """Return the start of each function's parameters by its name, or empty bytes if two share the name."""
    headers: dict[bytes, bytes] = {}
    for name, parameters in re.findall(rb"def (\w++)\(([^)]{0,1000})", source.text):
        headers[name] = b"" if name in headers else parameters
    return headers


def _callee_that_lacks(source: Source, function: Node, callees: list[bytes], parameter: str) -> str | None:
    """Return one of these functions of the file, if it is called without a value for such a parameter."""
    for callee in callees:
        word = variables.identifier_at(source, source.text.find(b"def %s(" % callee), b"def")
        for found in re.finditer(rb"\b%s\(" % callee, function.text or b""):
            name = variables.identifier_at(source, function.start_byte + found.start(), callee)
            call = call_of(name) if name else None
            is_own = call is not None and call.receiver in ("", "self", "cls")
            if call and is_own and word and word.parent and _is_omitted(call, word.parent, parameter):
                return call.name
    return None


def unused_variable(source: Source, match: Match) -> Match | None:
    """Keep ruff's report of an unused variable if another variable was meant to get the value."""
    name = source.text[match.start : match.end]
    # A leading underscore says that the author knows.
    if name.startswith(b"_") or "test" in source.kinds or not source.text.startswith(b" = ", match.end):
        return None
    node = variables.identifier_at(source, match.start, name)
    assignment = node and parent_of_type(node, "assignment")
    if assignment is None:
        return None
    if find_in_file(source, rb"(?m)^%s(?:: [^\n=]+)? = " % re.escape(name)):
        message = (
            f"This sets a new local `{name.decode()}`, which nothing reads. "
            "To set the module's, add `global`."
        )
        return replace(match, message=message)
    if text_of(field(assignment, "right")) in ("True", "False"):
        return replace(
            match, message=f"Nothing reads the flag `{name.decode()}`, so setting it has no effect."
        )
    is_option = re.match(
        r"(?:\w+\.)*(?:get|getenv|pop)\([\"']|args\.\w+$", text_of(field(assignment, "right"))
    )
    if is_option and ".pop(" not in text_of(assignment):
        # This may be an option that is ignored, but is more often a leftover.
        message = f"`{name.decode()}` is looked up but never used, so it has no effect."
        return replace(match, message=message, severity="info")
    return None


def _is_tested_for_truth(source: Source, offset: int) -> bool:
    name = source.text[offset : offset + 80].partition(b":")[0]
    return b"if %s:" % name in source.text[offset : offset + variables.REACH]


@checker.on_pattern(r"\b\w+: (?:bool \| None|Optional\[bool\]) = None", _is_tested_for_truth)
def _false_is_dropped(source: Source, name: Node) -> Match | None:
    """Find `if flag:` around the line that passes the flag on, where None means "leave it as it is"."""
    function = parent_of_type(name, "typed_default_parameter") and variables.scope_of(source, name)
    for use in variables.uses(source, text_of(name), function) if function else ():
        test = parent_of_type(use, "if_statement")
        passes_it_on = re.fullmatch(rf"[^\n]+ = {text_of(name)}", text_of(field(test, "consequence")))
        if passes_it_on and not field(test, "alternative"):
            return at(
                _RULE,
                use,
                "This treats False like None, so the option can't be turned off. Test `is not None`.",
            )
    return None
