"""Describes what a function does with its parameters, and applies that to the arguments of a call."""

from collections.abc import Callable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from pullgate.analysis.finding import Related
from pullgate.analysis.flow.dialect import RETURN, Arguments, Use
from pullgate.analysis.flow.values import (
    HOLE,
    MAX_TAINTS,
    OWN,
    Origin,
    Taint,
    Value,
    collection,
    join,
    stepped,
    surrounded,
)

_MAX_REACHES = 200
"""Beyond this many sinks in one function, a call is not followed to the others."""


class Reach(Struct, frozen=True):
    """Records that a taint arrives at a sink."""

    rule: str
    use: Use
    sink: str
    """The sink's own name, without its receiver."""
    place: Related
    start: int
    end: int
    taint: Taint
    message: str | None = None
    silenced_on: int | None = None
    """For a sink in another file, the line of a linter's ignore comment that covers it."""


class Model(Struct, frozen=True):
    """Describes what a class does to an input that is parsed into it."""

    converted: list[str] = []
    """The fields that hold no free text."""
    objects: list[str] = []
    """The fields that hold an enum or another model. They are harmless as a whole, unlike their members."""


class Summary(Struct):
    """Holds all that a caller needs to know about a function."""

    id: str
    name: str
    parameters: list[str]
    takes_rest: bool = False
    result: Value = OWN
    reaches: list[Reach] = []
    """The sinks that its parameters arrive at."""
    checks: list[tuple[Taint, frozenset[str]]] = []
    """The parameters that it rejects unless they are harmless for these rules."""
    tests: list[tuple[Taint, frozenset[str], bool]] = []
    """The parameters that are harmless for these rules when its result is true, or when it is false."""
    never_returns: bool = False
    is_constructor: bool = False
    """A call of it from another file gives an instance, whatever the function itself returns."""
    model: Model = Model()
    """For a class, what it does to an input that is parsed into it."""
    alias: str = ""
    """The name of the library's sink that it is, such as a method of a shared HTTP client."""

    @property
    def carries_input(self) -> bool:
        """Tell whether a call can bring an input to a sink, or give one back."""
        gives_back = any(taint.origin is not Origin.UNKNOWN for taint in self.result.taints)
        return bool(self.reaches or self.alias or gives_back)

    def argument_for(self, parameter: Taint, arguments: Arguments) -> Value:
        """Return the part of a call's arguments that a parameter's taint stands for."""
        position = parameter.position
        if self.takes_rest and position == len(self.parameters) - 1:
            named = {key: value for key, value in arguments.keywords.items() if key not in self.parameters}
            rest = arguments.positional[position:]
            return join([*rest, collection(named)] if named else rest)
        return arguments.at(position, self.parameters[position]) or OWN


class Application:
    """Puts the arguments of one call in the place of a summary's parameters."""

    def __init__(
        self,
        summary: Summary,
        arguments: Arguments,
        step: Related,
        read_member: Callable[[Value, str], Value],
    ) -> None:
        self._read_member = read_member
        self._summary = summary
        self._arguments = arguments
        self._step = step

    def given(self, parameter: Taint) -> Value:
        """Return the value that the call gives for a parameter, or for the member of it that is meant."""
        value = self._summary.argument_for(parameter, self._arguments)
        for name in parameter.key[1:]:
            value = self._read_member(value, name)
        return value

    def reaches(self) -> Iterator[Reach]:
        """Yield the sinks that the arguments arrive at."""
        for reach in self._summary.reaches[:_MAX_REACHES]:
            # What a function returns to its caller is not yet a response.
            if reach.sink == RETURN:
                continue
            for taint in self._substitute(reach.taint):
                yield replace(reach, taint=taint)

    def result(self) -> Value:
        """Return the value of the call."""
        return self._substitute_value(self._summary.result, depth=0)

    def _substitute_value(self, value: Value, depth: int) -> Value:
        traced = map(self._with_function_step, value.taints)
        taints = tuple(each for taint in traced for each in self._substitute(taint))
        fields = value.fields
        if fields and not value.definition:
            nested = fields.items() if depth < 2 else ()
            fields = {key: self._substitute_value(each, depth + 1) for key, each in nested} or None
        text = OWN.text if value.text == HOLE and not taints else value.text
        return replace(value, text=text, taints=taints[:MAX_TAINTS], fields=fields)

    def _with_function_step(self, taint: Taint) -> Taint:
        """Add the function to the trace of a parameter that it returns, if it is in another file."""
        if taint.function != self._summary.id or not taint.steps or taint.steps[0].path == self._step.path:
            return taint
        declaration, *inside = taint.steps
        message = f"It passes through `{self._summary.name or 'this function'}`."
        passage = replace(declaration, message=message)
        return replace(taint, steps=(declaration, passage, *inside))

    def _substitute(self, parameter: Taint) -> Iterator[Taint]:
        if parameter.function != self._summary.id:
            yield parameter
            return
        for taint in self.given(parameter).taints:
            inside = stepped(taint, self._step, *parameter.steps[1:])
            yield replace(
                surrounded(inside, parameter.before, parameter.after),
                cleared=taint.cleared | parameter.cleared,
                field=parameter.field or taint.field,
                is_derived=taint.is_derived or parameter.is_derived,
                is_likely_own=taint.is_likely_own or parameter.is_likely_own,
            )
