"""Summarizes what a file offers to the others under a dotted name."""

from msgspec.structs import replace

from pullgate.analysis.flow import form
from pullgate.analysis.flow.engine import Engine
from pullgate.analysis.flow.parameters import model_of
from pullgate.analysis.flow.summaries import Summary
from pullgate.analysis.flow.values import Value, member, unknown


def exported(engine: Engine, dotted: str) -> Value:
    """Return what the module offers under a dotted name. The empty name is its default export."""
    variables = engine.module.variables
    roots = [Value(fields=variables), variables.get(form.DEFAULT_EXPORT), variables.get("exports")]
    if "module" in variables:
        roots.append(member(variables["module"], "exports"))
    roots.append(Value(fields={key.rpartition(":")[2]: value for key, value in engine.classes.items()}))
    # An instance has its class's members.
    members = [name for name in dotted.split(".") if name not in ("", "new")]
    for value in filter(None, roots):
        has_export = members[0] in (value.fields or ()) if members else bool(value.name)
        if has_export:
            for name in members:
                value = member(_made_by(engine, value), name)
            return value
    return Value(name=dotted)


def summary_of(engine: Engine, value: Value) -> Summary | None:
    """Return the summary of a function, a class or a library's sink, or None if the file doesn't have it."""
    if value.definition in engine.classes:
        return _of_class(engine, value)
    if not value.definition and engine.dialect.sinks.find(value.name):
        return Summary("", value.name, [], alias=value.name)
    summary = engine.summary_for(value, value.name)
    owner = engine.definitions[value.definition].owner if value.definition in engine.definitions else None
    # A service object inherits a `call` that gives its arguments to the constructor.
    if summary and owner and summary.name == "call" and not summary.parameters:
        return _of_class(engine, owner)
    return summary


def _made_by(engine: Engine, value: Value) -> Value:
    """Return a factory's result, since that goes by the factory's name, and any other value as it is."""
    is_function = value.definition in engine.definitions and not value.fields
    summary = engine.summarize(value.definition) if is_function else None
    return summary.result if summary else value


def _of_class(engine: Engine, owner: Value) -> Summary:
    """Return the summary of a class's constructor, with the sinks at which the methods use its fields."""
    model = model_of(engine, owner)
    summary = None
    if constructor := engine.constructor_of(owner):
        for method in engine.methods_of(owner):
            engine.summarize(method)
        summary = engine.summarize(constructor)
    summary = summary or Summary(owner.definition, owner.name, [], result=unknown())
    return replace(summary, is_constructor=True, model=model)
