"""Works out what a parameter holds from its declared type, or from a framework's convention."""

import re

from msgspec.structs import replace

from pullgate.analysis.flow.dialect import EVERY_RULE, NUMBER, Setting
from pullgate.analysis.flow.evaluator import NUMBER_TYPE, Evaluator
from pullgate.analysis.flow.form import ANY_ITEM
from pullgate.analysis.flow.summaries import Model
from pullgate.analysis.flow.values import OWN, UNNAMED, Value, changed, cleared, member

_TEXT_TYPE = re.compile(
    r"""
      ^\W*$ | ^\? | \.Field$    # a type that is not known
    | str | char | byte | object | ^any$ | interface | json | file | path | ur[il]
    | list | set | map | vec | array | collection | enumerable | sequence | tuple | dict | record
    | option | union | unknown
    """,
    re.IGNORECASE | re.VERBOSE,
)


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
    if position == 0 and convention:
        _note_checked_fields(evaluator, setting, replace(value, name=name))
    if dialect.sources.find(name):
        return parsed_into(evaluator, spelled, evaluator.named(name, parameter.target))
    own_class = evaluator.scope.look_up(spelled)
    if own_class and own_class.definition and own_class.fields is not None:
        methods = {key: each for key, each in own_class.fields.items() if each.definition or each is OWN}
        return replace(value, name=own_class.name, fields=methods)
    return value if name == UNNAMED else replace(value, name=name)


def _note_checked_fields(evaluator: Evaluator, setting: Setting, request: Value) -> None:
    """Take the fields of a handler's request for harmless if its middleware has checked them."""
    find_fields, place = evaluator.dialect.fields_checked_before, setting.signature.parameters[0].target
    for part, field in find_fields(setting) if find_fields else ():
        evaluator.scope.note_check(member(evaluator.read_member(request, part, place), field), EVERY_RULE)


def parsed_into(evaluator: Evaluator, class_name: str, given: Value) -> Value:
    """Return an input after it is parsed into the class of this name, which converts some of its fields."""
    own_class = evaluator.scope.look_up(class_name)
    if own_class and own_class.definition:
        model = model_of(evaluator, own_class)
    else:
        name = evaluator.type_name(class_name)
        evaluator.models.add(name)
        model = evaluator.foreign[name].model if name in evaluator.foreign else Model()
    fields = {name: _as_object(member(given, name)) for name in model.objects}
    fields |= dict.fromkeys(model.converted, OWN)
    return replace(given, fields=fields or None)


def model_of(evaluator: Evaluator, own_class: Value) -> Model:
    """Sort a class's fields by their declared types and their validators."""
    converted = evaluator.validated_fields(own_class)
    objects = []
    for name, field in (own_class.fields or {}).items():
        if field is OWN or NUMBER_TYPE.fullmatch(field.name):
            converted.append(name)
        elif not field.definition and not _TEXT_TYPE.search(field.name):
            objects.append(name)
    # A getter reads a field by its name in lower case.
    return Model([*converted, *map(str.lower, converted)], [*objects, *map(str.lower, objects)])


def _as_object(value: Value) -> Value:
    """Return a value that is harmless as a whole and as an enum's `value`, but not in its other members."""
    return replace(cleared(value, EVERY_RULE), fields={ANY_ITEM: value, "value": OWN}, is_collection=True)
