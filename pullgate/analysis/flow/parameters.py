"""Works out what a parameter holds from its declared type, or from a framework's convention."""

from msgspec.structs import replace

from pullgate.analysis.flow.dialect import NUMBER, Setting
from pullgate.analysis.flow.evaluator import NUMBER_TYPE, Evaluator
from pullgate.analysis.flow.values import OWN, UNNAMED, Value, changed


def typed(evaluator: Evaluator, setting: Setting, position: int, value: Value) -> Value:
    """Return the value of the parameter at a position, given what is known about it without its type."""
    dialect, parameter = evaluator.dialect, setting.signature.parameters[position]
    declared = evaluator.type_name(parameter.type)
    convention = dialect.type_by_convention(setting, position)
    is_number = NUMBER_TYPE.fullmatch(declared) is not None
    if convention == NUMBER or (is_number and (convention or dialect.enforces_types)):
        return OWN
    if declared in ("number", "boolean"):
        return changed(value, is_likely_own=True)
    own_class = evaluator.scope.look_up(parameter.type.strip("*&: "))
    name = convention or declared
    if dialect.sources.find(name):
        return parsed_into(own_class, evaluator.named(name, parameter.target))
    if own_class and own_class.definition and own_class.fields is not None:
        methods = {key: each for key, each in own_class.fields.items() if each.definition or each is OWN}
        return replace(value, name=own_class.name, fields=methods)
    return value if name == UNNAMED else replace(value, name=name)


def parsed_into(model: Value | None, given: Value) -> Value:
    """Return an input after it is parsed into a class, which converts the fields that it types as numbers."""
    fields = model.fields or {} if model else {}
    numbers = {key: OWN for key, field in fields.items() if field is OWN or NUMBER_TYPE.fullmatch(field.name)}
    return replace(given, fields=numbers or None)
