"""Finds options of argparse and click that don't reach the code that is meant to get them."""

import re

from tree_sitter import Node

from pullgate.analysis.languages.python.bugs.reading import (
    checker,
    decorators_of,
    keyword,
    parameter_names,
    string_text,
)
from pullgate.analysis.syntax.source import Match, Source
from pullgate.analysis.syntax.structure import variables
from pullgate.analysis.syntax.tree import Call, at, call_of, field, parent_of_type, text_of


def _is_in_add_argument(source: Source, offset: int) -> bool:
    return b"add_argument(" in source.text[max(0, offset - 400) : offset]


@checker.on_pattern(r"""\btype=bool\b|\bhelp=f?["'][^\n]*[\d}]%[ )"']""", _is_in_add_argument)
def _option(source: Source, name: Node) -> Match | None:
    node = variables.enclosing(name, "call")
    method = field(field(node, "function"), "attribute")
    call = call_of(method) if method else None
    if call is None or call.name != "add_argument" or b"argparse" not in source.text:
        return None
    if text_of(keyword(call, "type")) == "bool":
        return at("api-misuse", name, '`bool` makes any text true, "false" too. Use `action="store_true"`.')
    return at("format-mismatch", name, "argparse formats the help text, and fails on this `%`. Write `%%`.")


def _may_read_undeclared(source: Source, offset: int) -> bool:
    """Tell by the text whether the file reads an option that none of its strings names."""
    result = re.search(rb"(\w+) = \w+\.\Z", source.above(offset, 0))
    before = source.text[max(0, offset - 4 * variables.REACH) : offset].rpartition(b"\ndef ")[2]
    if result is None or b"ArgumentParser(" not in before or b"add_argument(" not in before:
        return False
    end = variables.end_of_indented(source.text, offset, variables.indentation_at(source.text, offset) - 1)
    names = set(re.findall(rb"\b%s\.(\w+)" % result[1], source.text[offset:end]))
    spelled = before.replace(b"-", b"_").replace(b"'", b'"')
    return any(name + b'"' not in spelled for name in names)


@checker.on_call_like(r"\bparse_args\(", _may_read_undeclared)
def _undeclared_option(source: Source, call: Call) -> Match | None:
    """Find `args.name` in the function that builds the whole parser, where no option has that name."""
    result = text_of(field(parent_of_type(call.node, "assignment"), "left"))
    scope = variables.scope_of(source, call.node)
    code = text_of(scope)
    if not result.isidentifier() or not _is_built_here(code, call.receiver):
        return None
    declared = {word.strip("-").replace("-", "_") for word in re.findall(r"""["']([\w-]+)["']""", code)}
    declared.update(re.findall(r"(\w+) ?=(?!=)", " ".join(re.findall(r"set_defaults\([^)]*", code))))
    declared.update(re.findall(rf"\b{result}\.(\w+) = ", code))
    for use in variables.uses(source, result, scope):
        member = parent_of_type(use, "attribute")
        name = text_of(field(member, "attribute"))
        if member and name not in declared and not name.startswith("_"):
            message = f"The parser declares no option `{name}`, so reading it fails."
            return Match("api-misuse", *member.byte_range, message, anywhere=True)
    return None


def _is_built_here(code: str, parser: str) -> bool:
    """Tell whether the code makes the parser, spells out each option, and hands it to nothing else."""
    if not re.search(rf"\b{re.escape(parser)} = argparse\.ArgumentParser\(", code) or "parents=" in code:
        return False
    parts = "|".join(re.findall(r"(\w+) = (?:argparse\.ArgumentParser|\w+\.add_\w+)\(", code))
    is_handed_on = re.search(rf"[(,=]\s*(?:{parts})\s*[,)]|setattr\(|namespace=", code)
    return not is_handed_on and not re.search(r"""add_argument\(\s*[^\s"']|set_defaults\(\*""", code)


@checker.on_pattern(r"@click\.(?:option|argument)\(")
def _unreceived_option(source: Source, mark: Node) -> Match | None:
    decorator = parent_of_type(mark, "decorator")
    function = field(decorator and decorator.parent, "definition")
    name = field(field(decorator and decorator.named_children[0], "function"), "attribute")
    call = call_of(name) if name else None
    if call is None or function is None or keyword(call, "expose_value"):
        return None
    # Another decorator may take the value for itself.
    if not all(
        re.match(r"click\.|staticmethod|[\w.]+\.(?:command|group)\b", each)
        for each in decorators_of(function)
    ):
        return None
    spellings = [string_text(argument) or "" for argument in call.arguments if argument.type == "string"]
    names = {word.partition("/")[0].strip("- ").replace("-", "_").lower() for word in spellings}
    parameters = {parameter.lower() for parameter in parameter_names(function)}
    if not names or names & parameters or any(each.startswith("**") for each in parameters):
        return None
    message = "The function has no parameter for this option, so the command fails when it runs."
    return Match("api-misuse", *call.node.byte_range, message, anywhere=True)
