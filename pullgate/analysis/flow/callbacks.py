"""Runs a function that is written as a call's argument. It shares the variables around it."""

from pullgate.analysis.flow import conditions, form, library
from pullgate.analysis.flow.dialect import Arguments, Setting
from pullgate.analysis.flow.functions import Functions
from pullgate.analysis.flow.values import OWN, Value, collection, join, member

_TESTS_ITEMS = {"every": True, "allmatch": True, "all": True, "some": False, "anymatch": False, "any": False}
"""Gives the result with which each of these methods says that its callback gave the same for every item."""
_VISITS = {*library.MAPS, *_TESTS_ITEMS, "foreach", "each", "eachwithindex", "filter", "find", "done", "also"}
"""These give their receiver, or each of its items, to their callback."""
_GIVES_WHOLE = ("then", "done", "let")


def callback_in(argument: form.Node, earlier: Arguments) -> form.Function | None:
    """Return the function that an argument stands for, if it is written there."""
    if isinstance(argument, form.Function):
        return argument
    # A route's handler is often wrapped in a function that catches its errors.
    if isinstance(argument, form.Call) and len(argument.arguments) == 1 and earlier.text(0).startswith("/"):
        wrapped = argument.arguments[0].value
        return wrapped if isinstance(wrapped, form.Function) else None
    return None


def run_callback(engine: Functions, setting: Setting, earlier: Arguments) -> Value:
    """Run a callback where it stands. Return its result if that is what the call collects."""
    method = library.method_key(setting.given_to)
    function = setting.function
    given = _given_to_callback(method, earlier)
    if not given and not engine.is_relevant(function):
        engine.skipped.append(function)
        return OWN
    if not given and engine.scope is engine.module:
        # It runs later, when the whole file is defined.
        engine.define(setting, engine.scope)
        return OWN

    def run() -> Value:
        frame = engine.run_body(setting, given)
        engine.frames[-1].inner += frame.inner
        if method == "filter" and given:
            return collection({form.ANY_ITEM: frame.kept(given[0])})
        if method in _TESTS_ITEMS:
            checks = conditions.of_outcomes({}, frame.checks_when(True), frame.checks_when(False))
            engine.note_checks([check for check in checks if check.outcome is _TESTS_ITEMS[method]])
        return join(frame.results)

    names = [name for parameter in function.signature.parameters for name in form.names_in(parameter.target)]
    shadowed = {name: engine.scope.variables.get(name) for name in names}
    result = engine.maybe(run)
    engine.restore(shadowed)
    return result if method in library.COLLECTS else OWN


def _given_to_callback(method: str, earlier: Arguments) -> list[Value]:
    """Return the values with which a method is known to call its callback."""
    receiver = earlier.receiver
    if receiver is None:
        return []
    if method in _GIVES_WHOLE:
        return [receiver]
    if method in _VISITS:
        return [member(receiver, form.ANY_ITEM)]
    # A query builder's `when` passes on the value that it has tested.
    if method == "when" and earlier.positional:
        return [receiver, earlier.positional[0]]
    return []
