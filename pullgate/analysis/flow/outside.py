"""Evaluates a call to a function whose code is not at hand: a source, a sink, a check or any other."""

from msgspec.structs import replace

from pullgate.analysis.flow import conditions, form, library
from pullgate.analysis.flow.dialect import EVERY_RULE, PATH, Arguments
from pullgate.analysis.flow.evaluator import Evaluator
from pullgate.analysis.flow.parameters import parsed_into
from pullgate.analysis.flow.values import OWN, Origin, Value, member


def call_outside(
    evaluator: Evaluator, node: form.Call, callee: Value, name: str, arguments: Arguments
) -> Value:
    """Return the result of the call, and record what it does to its arguments."""
    dialect, scope = evaluator.dialect, evaluator.scope
    result = _result(evaluator, node, callee, name, arguments)
    for sink in dialect.sinks.find(name):
        evaluator.reaches.at_call(sink, name, node, arguments, result)
    if filler := dialect.fillers.first(name):
        for entry in node.arguments[filler.argument :][:1]:
            declared = evaluator.evaluate(entry.value).name
            evaluator.assign(entry.value, parsed_into(evaluator, declared, replace(result, name=declared)))
    for field in dialect.fields_checked_by(name, arguments):
        for holder in filter(None, (result, arguments.receiver)):
            scope.note_check(evaluator.read_member(holder, field, node), EVERY_RULE)
    if dialect.validators.find(name) or conditions.rejects_bad_values(name):
        for value in (*arguments.positional, *arguments.keywords.values()):
            scope.note_check(value, EVERY_RULE)
    elif arguments.receiver and library.method_key(name) == "relativeto":
        scope.note_check(arguments.receiver, frozenset({PATH}))
    if dialect.exits.find(name):
        scope.is_reached = False
    return result


def _result(evaluator: Evaluator, node: form.Call, callee: Value, name: str, arguments: Arguments) -> Value:
    dialect, receiver, first = evaluator.dialect, arguments.receiver, arguments.at(0)
    if source := dialect.sources.first(name):
        if first and not first.taints and not first.is_collection and source.origin is not Origin.REPLY:
            return member(callee, first.text)
        return callee
    if callee is OWN and first is None:
        # It reads a field that holds a number.
        return OWN
    has_callback = any(isinstance(entry.value, form.Function) for entry in node.arguments)
    if has_callback and library.method_key(name) in library.COLLECTS and arguments.positional:
        return arguments.positional[0]
    mutated = receiver and library.after_mutation(name, receiver, arguments)
    if mutated and isinstance(node.callee, form.Member) and not dialect.carriers.find(name):
        mutated = evaluator.reaches.at_text(node, mutated)
        evaluator.assign(_root_of_chain(node.callee.holder), mutated)
        return mutated
    result = library.result_of(dialect, name, arguments)
    return result if result is receiver else evaluator.reaches.at_text(node, result)


def _root_of_chain(node: form.Node) -> form.Node:
    """Return the builder in `builder.append(a).append(b)`."""
    while isinstance(node, form.Call) and isinstance(node.callee, form.Member):
        if library.method_key(node.callee.name) != "append":
            break
        node = node.callee.holder
    return node
