"""Decides which inputs a condition vouches for, and for which rules."""

import re
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from pullgate.analysis.flow.dialect import ADDRESS_RULES, EVERY_RULE, PATH, Arguments
from pullgate.analysis.flow.library import method_key, words_of
from pullgate.analysis.flow.scope import Checks
from pullgate.analysis.flow.values import Origin, Taint, Value

_HOLDS = frozenset(
    {"includes", "include", "contains", "containskey", "has", "haskey", "key", "hasownproperty"}
)
_HOLDS_SECOND = frozenset({"hasown", "contains", "call"})
_HOLDS_FIRST = frozenset({"inarray", "arraykeyexists", "in", "issubset"})
_EQUALS = frozenset({"equals", "equalsignorecase", "equalfold"})
_BOUNDS = frozenset(
    {"startswith", "startwith", "hasprefix", "endswith", "endwith", "hassuffix", "strstartswith"}
)
_STAYS_INSIDE = frozenset({"isrelativeto", "relativeto", "commonpath", "commonprefix", "islocal"})
_TESTS_FORM = re.compile(
    r"""
      match | ^test$                                                # a regular expression
    | ^is(?:digit|alnum|alpha|numeric|decimal|identifier|nan|integer|finite|uuid|ip)
    | ^ctype | ^filtervar | ^tryparse
    | valid | allowed | safe | trusted | permitted | whitelist | allowlist
    | within | inside | ^islocalurl | sameorigin
    """,
    re.VERBOSE,
)
# Such a function fetches something, whatever else its name says, as `find_matches` does.
_LOOKS_UP = re.compile(r"(?:find|get|fetch|load|list|count)(?:all)?(?:match|valid|allowed)")
_APPROVES = re.compile(r"(?:is|has|urlhas)(?:valid|allowed|safe|trusted|permitted)")
_REJECTS = re.compile(r"^(?:validate|assert|ensure|verify|check)|^require(?:valid|safe)")
_ASSERTIONS = frozenset({"require", "check", "assert", "invariant", "checkargument", "istrue", "abortunless"})
_NO_HOST = re.compile(r"/|https?:?/{0,2}|\.\w{1,4}")


class Check(Struct, frozen=True):
    """Says that a value is harmless for some rules when a condition has a certain outcome."""

    value: Value
    rules: frozenset[str]
    outcome: bool | None = True
    """None where the test may as well look for good values as for bad ones, so that both ways count."""


def of_operator(operator: str, left: Value, right: Value) -> Iterator[Check]:
    """Yield the checks that a comparison makes."""
    if operator == "=~":
        yield Check(left, EVERY_RULE, None)
    elif operator == "in":
        if ".." in left.text or left.text == "/":
            yield Check(right, frozenset({PATH}), False)
        elif any(taint.field == "parents" for taint in right.taints):
            yield Check(_without_member(right, "parents"), frozenset({PATH}))
        elif not _is_input(right):
            yield Check(left, EVERY_RULE)
    elif operator in ("-", "<=") and right.is_collection and not _is_input(right):
        # A set has only allowed items if it is a subset of them, or if nothing is left without them.
        yield Check(left, EVERY_RULE, operator == "<=")
    # Go's `err == nil` says nothing about the value that came with the error.
    elif operator == "==" and right.text != "nil":
        for value, other in ((left, right), (right, left)):
            if not _is_input(other) and not any(taint.origin is Origin.CALLER for taint in other.taints):
                yield Check(value, EVERY_RULE)


def of_call(name: str, arguments: Arguments) -> Iterator[Check]:
    """Yield the checks that a call makes when its result is a condition."""
    method = method_key(name)
    given = [*arguments.positional, *arguments.keywords.values()]
    operands = [arguments.receiver, *given] if arguments.receiver else given
    # A function takes as two arguments what a method takes as its receiver and one.
    pair = operands[-2:] if len(operands) > 1 else None
    if _LOOKS_UP.match(method):
        return
    if _APPROVES.match(method):
        yield from (Check(value, EVERY_RULE) for value in operands)
    elif method == "isinstance" and pair:
        if all(kind.name in ("int", "float", "bool") for kind in words_of([pair[1]])):
            yield Check(pair[0], EVERY_RULE)
    elif _TESTS_FORM.search(method) or (method == "search" and _is_pattern_search(name, arguments)):
        yield from (Check(value, EVERY_RULE, None) for value in operands)
    elif method in _STAYS_INSIDE:
        yield from (Check(value, frozenset({PATH}), None) for value in operands)
    elif method in _HOLDS_FIRST and len(operands) > 1:
        yield from of_operator("in", operands[0], operands[1])
    elif pair and (method in _HOLDS or method in _HOLDS_SECOND):
        yield from of_operator("in", pair[1], pair[0])
    elif pair and method in _EQUALS:
        yield from of_operator("==", *pair)
    elif pair and method in _BOUNDS and not _names_no_host(pair[1]):
        yield Check(pair[0], ADDRESS_RULES, None)
    elif pair and method in ("indexof", "strpos", "strstr"):
        is_search_in_input = _is_input(pair[0])
        yield Check(pair[0], ADDRESS_RULES, None) if is_search_in_input else Check(pair[1], EVERY_RULE, None)


def of_outcomes(before: Checks, if_true: Checks, if_false: Checks) -> list[Check]:
    """Return what a whole condition checks, given what is known before it and on each way out of it."""
    return [
        Check(Value(taints=(Taint(key=key),)), rules, outcome)
        for outcome, after in ((True, if_true), (False, if_false))
        for key, rules in after.items()
        if before.get(key) != rules
    ]


def is_assertion(name: str) -> bool:
    """Tell whether a function raises an error unless the condition that it is given holds."""
    return method_key(name) in _ASSERTIONS


def rejects_bad_values(name: str) -> bool:
    """Tell whether a function whose code is out of sight is named as one that raises on a bad argument."""
    method = method_key(name)
    return _REJECTS.match(method) is not None and method not in ("checkoutput", "checkcall", "checkout")


def _is_pattern_search(name: str, arguments: Arguments) -> bool:
    """Tell a regular expression's `search` from that of an index or a service."""
    receiver = arguments.receiver
    return (
        name.startswith(("re.", "regex.")) or receiver is None or not receiver.taints or _is_input(receiver)
    )


def _names_no_host(bounds: Value) -> bool:
    """Tell whether a prefix or a suffix, or each of several, is only a scheme or a file's extension."""
    return all(_NO_HOST.fullmatch(bound.text) for bound in words_of([bounds]))


def _without_member(value: Value, name: str) -> Value:
    """Return the value that this one was read from as a member."""
    taints = (replace(each, key=each.key[:-1]) if each.key[-1:] == (name,) else each for each in value.taints)
    return Value(taints=tuple(taints))


def _is_input(value: Value) -> bool:
    return any(taint.origin >= Origin.USER for taint in value.taints)
