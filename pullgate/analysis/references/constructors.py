"""Works out how a Python class can be made, from the fields and abstract methods of it and its bases."""

from collections.abc import Callable

from msgspec.structs import replace

from pullgate.analysis.references.facts import FIELDS, Definition, Parameter, Signature
from pullgate.analysis.references.outcomes import Broken, Place, Problem, Value

_MODEL_BASE = "pydantic.BaseModel"
_TUPLE_BASE = "typing.NamedTuple"
_BASES_WITHOUT_FIELDS = ("object", "abc.ABC", "typing.Generic", "Exception")


def check_is_concrete(instance: Value, ancestry: list[Value | None], trail: list[Place]) -> None:
    """Raise `Broken` if the class leaves an abstract method unimplemented, and add that to `trail`."""
    libraries = library_bases(ancestry)
    if "abc.ABC" not in libraries or not libraries.issubset(_BASES_WITHOUT_FIELDS):
        return
    seen: set[str] = set()
    for each in filter(None, ancestry):
        for name, member in each.definition.members.items():
            if member.is_abstract and name not in seen:
                trail.append(Place(each.path, name, member.line, member.last_line))
                message = (
                    f"`{instance.name}` can't be made, because it doesn't implement the abstract `{name}`."
                )
                raise Broken(Problem("arguments", instance.name, message, instance, instance.is_certain))
            seen.add(name)


def generated_constructor(
    instance: Value, ancestry: list[Value | None], trail: list[Place], may_have_default: Callable[[str], bool]
) -> Value | None:
    """Return the constructor of a dataclass, a pydantic model or a named tuple, if all its fields are known.

    The classes that give it fields are added to `trail`. `may_have_default` tells whether the type of a
    model's field may give it a default.
    """
    classes = [each for each in ancestry if each is not None and each.kind != "library"]
    libraries = library_bases(ancestry)
    libraries.difference_update(_BASES_WITHOUT_FIELDS)
    if libraries not in (set(), {_MODEL_BASE}, {_TUPLE_BASE}):
        return None
    if libraries and any("__init__" in each.definition.members for each in classes):
        return None

    parameters: dict[str, Parameter] = {}
    is_wrapped = False
    sources = []
    for each in reversed(classes):
        members = each.definition.members
        fields = members.get(FIELDS if libraries else "__init__")
        if fields is None or fields.signature is None or not (libraries or fields.is_generated):
            continue
        for name in parameters.keys() & members.keys():
            # A class can give an inherited field a default without annotating it again.
            parameters[name] = replace(parameters[name], is_required=False)
        for parameter in fields.signature.parameters:
            has_inherited_default = parameter.name in parameters and not libraries
            is_required = parameter.is_required and not has_inherited_default
            parameters[parameter.name] = replace(parameter, is_required=is_required)
        is_wrapped |= fields.is_wrapped
        sources.append(Place(each.path, "__init__", fields.line, fields.last_line))
    if not sources:
        return None
    trail += sources

    is_model = _MODEL_BASE in libraries
    if is_model:
        for name, parameter in parameters.items():
            is_required = parameter.is_required and not may_have_default(name)
            parameters[name] = replace(parameter, is_required=is_required, by_position=False)
    signature = Signature(
        tuple(parameters.values()),
        takes_any_keyword=is_model and is_wrapped,
        ignores_unknown_keywords=is_model,
    )
    definition = Definition("function", sources[-1].line, signature=signature, is_wrapped=is_wrapped)
    return Value("function", sources[-1].path, "__init__", definition, owner=instance)


def library_bases(ancestry: list[Value | None]) -> set[str]:
    """Return the names of the bases from outside the repository. An unknown one has an empty name."""
    return {each.name if each else "" for each in ancestry if each is None or each.kind == "library"}
