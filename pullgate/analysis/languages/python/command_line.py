"""Lists the attributes that `argparse` gives to the arguments which a file parses."""

import re

from tree_sitter import Node

from pullgate.analysis.references.facts import Definition
from pullgate.analysis.syntax.source import Source
from pullgate.analysis.syntax.tree import call_of, field, text_of

PARSED_ARGUMENTS = "args@"
"""The result of `parse_args` is a member of its module under this name, which no code can have."""
_PARSER_VARIABLE = rb"""(?x)
    ([\w.]+) \ =\  [\w.]*
    (?: ArgumentParser | add_parser | add_subparsers | add_argument_group | add_mutually_exclusive_group ) \(
"""
# With one of these, attributes come from elsewhere.
_OPENS_IT = rb"""(?x)
      parents \ ?=\ ? (?! True | False | \  )      # Other parsers
    | \( argparse\.\w+ \):                        # A class of parsers or of actions
    | parse_args\( [^()]* (?: , | namespace )      # An object to fill in
    | (?: vars\( \w+ \) | \.__dict__ ) (?: \.update | \.setdefault | \[ | \r?\n )   # Its dictionary
"""


def parsed_arguments(source: Source) -> Definition | None:
    """Describe what the file's parsers return, or return None unless this file alone sets all of it."""
    text = source.text
    if b"ArgumentParser(" not in text or b".parse_args(" not in text or re.search(_OPENS_IT, text):
        return None
    parsers = set(re.findall(_PARSER_VARIABLE, text))
    made_by_a_function = re.findall(rb"(\w+) = (\w*parser\w*)\(\)", text)
    parsers.update(name for name, function in made_by_a_function if b"def %b(" % function in text)
    is_own = parsers.issuperset(re.findall(rb"([\w.)]+)\.parse_args\(", text))
    if not is_own or any(_is_handed_over(source, name) for name in parsers):
        return None
    members: dict[str, Definition] = {}
    for found in re.finditer(rb"\.(add_argument|add_subparsers|set_defaults)\(", text):
        token = source.root.descendant_for_byte_range(*found.span(1))
        call = call_of(token) if token else None
        names = _destinations(call.name, call.arguments) if call else []
        if names is None:
            return None
        if call is not None:
            line, last_line = map(source.line_at, call.node.byte_range)
            members |= {name: Definition("value", line, last_line) for name in names}
    return Definition("object", 1, members=members) if members else None


def _is_handed_over(source: Source, parser: bytes) -> bool:
    """Tell whether a parser is given to a function of another file, which may add arguments to it."""
    for found in re.finditer(rb"[(,=]\s*(%b)\s*[,)]" % re.escape(parser), source.text):
        callee = re.search(rb"(\w+)\([^()]*\Z", source.text[max(0, found.start() - 300) : found.start(1)])
        if callee is None or b"def %b(" % callee[1] not in source.text:
            return True
    return False


def _destinations(method: str, arguments: list[Node]) -> list[str] | None:
    """Return the attributes that a call declares, or None if it computes their names."""
    keywords = {
        text_of(field(each, "name")): field(each, "value") for each in arguments if field(each, "name")
    }
    positional = [each for each in arguments if each.type != "keyword_argument"]
    if method == "set_defaults":
        return None if positional else list(keywords)
    if "action" in keywords and not text_of(keywords["action"]).startswith(("'", '"', "argparse.")):
        return None
    written = [keywords["dest"]] if "dest" in keywords else positional
    if not all(re.fullmatch(r"""["'][\w-]+["']""", text_of(each)) for each in written):
        return None
    flags = [text_of(each)[1:-1] for each in written]
    chosen = [flag for flag in flags if flag.startswith("--")] or flags
    return [flag.lstrip("-").replace("-", "_") for flag in chosen[:1]]
