"""Finds two arguments that are each named after the other's parameter, in a function of the same file."""

import re
from collections.abc import Iterator
from itertools import islice, pairwise

from pullgate.analysis.syntax.source import Match, Source
from pullgate.analysis.syntax.structure import variables
from pullgate.analysis.syntax.tree import Call, at, call_of, field, parts_of, text_of

# Each costs a search of the file.
_MAX_FUNCTIONS = 100
_PARAMETER = rb"(?:^|,)\s*+(?!self\b|cls\b)(\w++)(?=\s*+(?:[:=,?]|$))"
# Two things of one kind are often swapped on purpose, to undo a move or to sort the other way.
_ONE_OF_A_PAIR = r"""(?xi) ^.{1,2}$ | \d | [a-z_](?-i:[AB])$ | _[ab]$
    | old|new|from|source|src|left|first|start|before|prev|width|row|min|low|parent|expected|local|other|base
"""


def check(source: Source, keyword: bytes) -> Iterator[Match]:
    """Yield each call that swaps two neighbouring arguments. The keyword is what starts a definition."""
    # A test that swaps them fails at once, or means to.
    if "test" in source.kinds:
        return
    text = source.text
    headers = re.finditer(rb"%s (\w++)\(([^(),]*+,[^()]*+)\)" % keyword, text)
    for header in islice(headers, _MAX_FUNCTIONS):
        names = re.findall(_PARAMETER, header[2])
        swaps = [b"%s, %s" % (second, first) for first, second in pairwise(names) if first != second]
        if swaps and _is_called_with(text, header[1], swaps):
            yield from _swapped_calls(source, keyword, header)


def _is_called_with(text: bytes, function: bytes, swaps: list[bytes]) -> bool:
    """Tell by the text whether some call has one of these pairs, so that few files need to be parsed."""
    calls = text.split(function + b"(")[1:]
    return any(swap in call[:200].partition(b")")[0] for call in calls for swap in swaps)


def _swapped_calls(source: Source, keyword: bytes, header: re.Match[bytes]) -> Iterator[Match]:
    name = variables.identifier_at(source, header.start(1), header[1])
    if name is None or source.text.count(b"%s %s(" % (keyword, header[1])) > 1:
        return
    parameters = [
        re.split(r"[\s:=?]", text_of(each))[0] for each in parts_of(field(name.parent, "parameters"))
    ]
    receiver = parameters.pop(0) if parameters[:1] in (["self"], ["cls"]) else ""
    for found in re.finditer(rb"%s\(" % header[1], source.text):
        callee = variables.identifier_at(source, found.start(), header[1])
        call = call_of(callee) if callee else None
        # A function that calls itself with its arguments swapped is using its symmetry.
        if call and call.receiver == receiver and not variables.holds(name.parent, call.node):
            yield from _swapped_pair(source, call, parameters)


def _swapped_pair(source: Source, call: Call, parameters: list[str]) -> Iterator[Match]:
    given = pairwise(text_of(argument) for argument in call.arguments)
    for (first, second), arguments in zip(pairwise(parameters), given, strict=False):
        if first == second or arguments != (second, first):
            continue
        caller = variables.code_of(source, variables.scope_of(source, call.node))
        call_in_order = rf"(?<!def )(?<!function )\b{call.name}\([^()]*\b{first}, {second}[,)]"
        tries_both_ways = re.search(call_in_order, caller)
        if not tries_both_ways:
            may_be_meant = re.search(_ONE_OF_A_PAIR, first) or re.search(_ONE_OF_A_PAIR, second)
            message = f"`{call.name}` takes `{first}` before `{second}`, and this passes them the other way."
            yield at("api-misuse", call.node, message, severity="info" if may_be_meant else None)
