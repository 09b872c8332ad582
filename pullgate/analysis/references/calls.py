"""Checks that a call fits its function: its arguments, and what is done with its result."""

from msgspec.structs import replace

from pullgate.analysis.references.facts import (
    CONSUME,
    DISCARD,
    UNPACK,
    Arguments,
    Definition,
    Signature,
    is_attribute,
)
from pullgate.analysis.references.index import PYTHON_SUFFIXES
from pullgate.analysis.references.outcomes import Broken, Problem, Value


def check_arguments(function: Value, shown: str, arguments: Arguments) -> None:
    """Raise `Broken` if a call doesn't fit the function, which the message calls `shown`."""
    definition = function.definition
    if arguments.is_awaited and definition.has_plain_result:
        message = f"`{shown}` is not async, so its result can't be awaited."
        # Only an annotation says so, and that may be wrong.
        raise Broken(
            Problem("await", function.name, message, function.owner, function.is_certain, is_tolerated=True)
        )
    signature = definition.signature
    wrong = mismatch(signature, arguments, is_bound=function.is_bound) if signature else None
    if signature is None or wrong is None:
        return
    is_certain = function.is_certain and not definition.is_wrapped
    problem = Problem("arguments", function.name, f"`{shown}` {wrong}.", function.owner, is_certain)
    if signature.ignores_unknown_keywords and wrong.startswith("has no parameter"):
        problem = replace(problem, message=f"`{shown}` {wrong}, and ignores it.", is_tolerated=True)
    raise Broken(problem)


def check_unpacking(function: Value, count: int) -> None:
    """Raise `Broken` if the function returns a tuple of another length. It may have other results too."""
    returned = function.definition.result_count
    if returned != count:
        message = f"`{function.name}` returns {returned} values, and is unpacked into {count}."
        raise Broken(
            Problem(
                "arguments", function.name, message, function.owner, function.is_certain, is_tolerated=True
            )
        )


def check_needs_no_result(function: Value, step: str) -> None:
    """Raise `Broken` if a step needs a value, which the function doesn't return."""
    if step in (CONSUME, UNPACK) or (is_attribute(step) and not step.startswith("__")):
        message = f"`{function.name}` returns nothing, but its result is used."
        # A test such as `main() or 0` may expect None, so it counts only if it used to get a value.
        is_certain = function.is_certain and step != CONSUME
        raise Broken(
            Problem("arguments", function.name, message, function.owner, is_certain, is_tolerated=True)
        )


def check_needs_no_await(promise: Value, step: str) -> None:
    """Raise `Broken` if a step makes sense only on what the promise or coroutine resolves to."""
    is_python = promise.path.endswith(PYTHON_SUFFIXES)
    if is_python:
        is_its_own = step in ("send", "throw", "close") or step.startswith(("cr_", "__"))
    else:
        is_its_own = step in ("then", "catch", "finally")
    if step == DISCARD and is_python:
        message = f"`{promise.name}` is async, so it never runs unless it is awaited."
    elif step in (CONSUME, UNPACK) or (is_attribute(step) and not is_its_own):
        message = f"`{promise.name}` is async, and its result is used without `await`."
    else:
        return
    raise Broken(Problem("await", promise.name, message, promise.owner, promise.is_certain))


def check_literal(expected: Value, ancestry: list[Value | None], literal: Arguments) -> None:
    """Raise `Broken` if an object literal has a key that its type lacks, or lacks one that is required."""
    members: dict[str, Definition] = {}
    is_complete = True
    for ancestor in reversed(ancestry):
        is_complete &= (
            ancestor is not None and ancestor.definition.is_type and not ancestor.definition.is_dynamic
        )
        members |= ancestor.definition.members if ancestor else {}
    for key in literal.keywords if is_complete and members else ():
        if key not in members:
            message = f"`{expected.name}` has no attribute `{key}`."
            raise Broken(Problem("attribute", key, message, expected, expected.is_certain, is_tolerated=True))
    for name, member in () if literal.unpacks or expected.origin == "partial" else members.items():
        # The content of a JSX element is its `children`, and attributes such as `aria-label` are not listed.
        may_be_given = name in (*literal.keywords, "children", "key", "ref") or not name.isidentifier()
        if not member.is_optional and not may_be_given:
            message = f"`{expected.name}` needs the property `{name}`."
            raise Broken(
                Problem("arguments", expected.name, message, expected, expected.is_certain, is_tolerated=True)
            )


def mismatch(signature: Signature, arguments: Arguments, *, is_bound: bool) -> str | None:
    """Say what is wrong with a call, in words that follow the function's name, or return None.

    `is_bound` says that the first parameter is filled by the object on which the method is called.
    """
    parameters = signature.parameters
    if is_bound and parameters and parameters[0].by_position:
        parameters = parameters[1:]
    elif is_bound and not signature.takes_any_count:
        return "has no parameter for the object that it is called on"
    positional = [each for each in parameters if each.by_position]
    filled = {each.name for each in positional[: arguments.count]}
    keywords = {each.name for each in parameters if each.by_keyword}

    for keyword in arguments.keywords:
        if keyword not in keywords and not signature.takes_any_keyword:
            return f"has no parameter `{keyword}`"
        if keyword in filled and keyword in keywords:
            return f"is given `{keyword}` twice"
    if arguments.count > len(positional) and not signature.takes_any_count:
        return f"takes at most {len(positional)} by position, and is given {arguments.count} arguments"
    if not arguments.unpacks:
        unfilled = positional[arguments.count :] + [each for each in parameters if not each.by_position]
        for parameter in unfilled:
            if parameter.is_required and parameter.name not in arguments.keywords:
                return f"needs the argument `{parameter.name}`"
    return None


def accepts_all_calls_of(new: Signature, old: Signature) -> bool:
    """Tell whether every call that fits the old signature is sure to fit the new one."""
    kept, added = new.parameters[: len(old.parameters)], new.parameters[len(old.parameters) :]
    is_as_open = new.takes_any_count >= old.takes_any_count and new.takes_any_keyword >= old.takes_any_keyword
    return kept == old.parameters and is_as_open and not any(each.is_required for each in added)


def shifted_argument(old: Signature, new: Signature, count: int) -> tuple[str, str] | None:
    """Return the old and new parameter of the first of `count` arguments that now goes to another one.

    That happens when a parameter is inserted or removed before others. A renamed one stays the same, and
    two that only swap places were probably made to match their callers.
    """
    before, after = ([each.name for each in side.parameters if each.by_position] for side in (old, new))
    if set(before) == set(after):
        return None
    optional = {each.name for each in old.parameters if not each.is_required}
    now_required = {each.name for each in new.parameters if each.is_required and each.name in optional}
    for was, becomes in zip(before[:count], after, strict=False):
        if was not in after and becomes in now_required:
            # An optional parameter has taken over the job of the removed one.
            continue
        if was != becomes and "{…}" not in (was, becomes) and (was in after or becomes in before):
            return was, becomes
    return None
