"""Works out what a parameter holds from its declared type, or from a framework's convention."""

from msgspec.structs import replace

from pullgate.analysis.flow.dialect import NUMBER, Setting
from pullgate.analysis.flow.evaluator import NUMBER_TYPE, Evaluator
from pullgate.analysis.flow.values import OWN, UNNAMED, Value, changed


def parameter_value(evaluator: Evaluator, setting: Setting, position: int, value: Value) -> Value:
    """Return the value of the parameter at a position, given what is known about it without its type."""
    dialect, parameter = evaluator.dialect, setting.signature.parameters[position]
    declared = evaluator.type_name(parameter.type)
    convention = dialect.type_by_convention(setting, position)
    is_number = NUMBER_TYPE.fullmatch(declared) is not None
    if convention == NUMBER or (is_number and (convention or dialect.enforces_types)):
        return OWN
    if declared in ("number", "boolean"):
        return changed(value, is_likely_own=True)
    spelled = parameter.type.strip("*&: ")
    name = convention or declared
    if dialect.sources.find(name):
        return parsed_into(evaluator, spelled, evaluator.named(name, parameter.target))
    own_class = evaluator.scope.look_up(spelled)
    if own_class and own_class.definition and own_class.fields is not None:
        methods = {key: each for key, each in own_class.fields.items() if each.definition or each is OWN}
        return replace(value, name=own_class.name, fields=methods)
    return value if name == UNNAMED else replace(value, name=name)


def parsed_into(evaluator: Evaluator, model: str, given: Value) -> Value:
    """Return an input after it is parsed into the class of this name, which converts some of its fields."""
    own_class = evaluator.scope.look_up(model)
    if own_class and own_class.definition:
        converted = converted_fields(evaluator, own_class)
    else:
        name = evaluator.type_name(model)
        evaluator.models.add(name)
        converted = evaluator.foreign[name].converted if name in evaluator.foreign else []
    return replace(given, fields=dict.fromkeys(converted, OWN) or None)


def converted_fields(evaluator: Evaluator, model: Value) -> list[str]:
    """Return the fields that a class validates or declares as numbers or choices, also as getters."""
    names = evaluator.validated_fields(model)
    fields = (model.fields or {}).items()
    names += [name for name, field in fields if field is OWN or NUMBER_TYPE.fullmatch(field.name)]
    return [*names, *map(str.lower, names)]
