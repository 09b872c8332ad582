"""Finds calls of Python's standard library that always fail, or silently do something else."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from pullgate.analysis.languages.python.bugs.reading import (
    checker,
    has_unpacking,
    keyword,
)
from pullgate.analysis.syntax.source import Match, Source
from pullgate.analysis.syntax.structure import variables
from pullgate.analysis.syntax.structure.nodes import is_condition
from pullgate.analysis.syntax.tree import (
    Call,
    at,
    call_of,
    field,
    find_in_file,
    in_product_code,
    parent_of_type,
    parts_of,
    text_of,
    tokens,
)

_MISSING_FROM = {
    "module": "now|utcnow|fromtimestamp|fromisoformat|strptime",
    "class": "datetime|timedelta|timezone|UTC",
}
_SUBMODULES = {
    "urllib": "parse request error",
    "importlib": "util metadata resources",
    "concurrent": "futures",
    "logging": "config handlers",
    "xml": "etree dom sax",
    "http": "client server cookies",
    "email": "mime utils",
    "unittest": "mock",
}


def check(source: Source) -> Iterator[Match]:
    """Yield the file's problems."""
    yield from _module_or_class(source)
    yield from _unloaded_submodules(source)


def _module_or_class(source: Source) -> Iterator[Match]:
    """Find `datetime.now` where `datetime` is the module, and `datetime.timedelta` where it is the class."""
    actual = _what_datetime_is(source) if b"datetime." in source.text else None
    if actual is None:
        return
    for name in tokens(source, "datetime", followed_by=rf"(?=\.(?:{_MISSING_FROM[actual]})\b)"):
        if attribute := parent_of_type(name, "attribute"):
            member = text_of(field(attribute, "attribute"))
            message = f"`datetime` is imported as the {actual}, which has no `{member}`."
            yield Match("api-misuse", *attribute.byte_range, message, anywhere=True)


def _what_datetime_is(source: Source) -> str | None:
    """Return `module` or `class`, or None if the file binds the name in both ways, or in another."""
    kinds = set()
    for line in re.findall(rb"(?m)^[ \t]*(?:from \S+ )?import [^#\n]*", source.text):
        origin, _, names = line.strip().partition(b"import ")
        imports_it = re.search(rb"(?:^|[ ,(])datetime(?! as)\b", names)
        if b"*" in names or (origin == b"from datetime " and b"(" in names):
            return None
        if imports_it:
            kinds.add({b"": "module", b"from datetime ": "class"}.get(origin))
    is_rebound = find_in_file(source, rb"[\s(]datetime = ")
    return kinds.pop() if len(kinds) == 1 and not is_rebound else None


@checker.on_call_like(r"\b(?:subn?|split)\((?:[^\n]*|[^()]*),\s*re\.[A-Z]")
def _flag_as_count(source: Source, call: Call) -> Match | None:
    position = 2 if call.name == "split" else 3
    if call.receiver != "re" or len(call.arguments) <= position:
        return None
    value = call.arguments[position]
    if not re.match(r"re\.[A-Z]", text_of(value)):
        return None
    return at("api-misuse", value, "In this position the flag is taken for a count. Write `flags=`.")


@checker.on_pattern(r"\bisinstance\([\w.]+, (?i:list|dict|set|tuple)\[")
def _generic_as_class(source: Source, name: Node) -> Match | None:
    call = call_of(name)
    return at("api-misuse", call.node, "`isinstance` fails on a type with parameters.") if call else None


@checker.on_pattern(r"""\bget(?:env)?\([^()]*, ["'](?i:false|0|no|off)["']\)(?:[):]| else )""")
def _text_as_switch(source: Source, name: Node) -> Match | None:
    call = call_of(name)
    if call is None or call.receiver not in ("os", "os.environ") or len(call.arguments) != 2:
        return None
    default = call.arguments[1]
    outer = call.node.parent and call.node.parent.parent
    is_converted = text_of(field(outer, "function")) == "bool" and len(parts_of(call.node.parent)) == 1
    if not is_condition(call.node) and not is_converted:
        return None
    return at("constant-condition", call.node, f"Any text is true, and so is {text_of(default)}.")


@checker.on_call_like(r"\bi?glob\([^\n]*\*\*/")
def _flat_glob(source: Source, call: Call) -> Match | None:
    if call.receiver != "glob" or keyword(call, "recursive") or has_unpacking(call):
        return None
    return at("api-misuse", call.node, "Without `recursive=True`, `**` matches exactly one folder.")


@checker.on_call_like(r"""\b[ri]?glob\(["'][^\n"']*\.\{\w+,""")
def _braces_in_glob(source: Source, call: Call) -> Match | None:
    message = "Python's patterns have no `{a,b}`, so this matches nothing. Search for each ending."
    return at("api-misuse", call.node, message) if call.receiver and b"wcmatch" not in source.text else None


@checker.on_call_like(r"""\bjoin\([^\n"']+, f?["']/\w""")
def _absolute_part(source: Source, call: Call) -> Match | None:
    parts = (text_of(argument) for argument in call.arguments[1:])
    if call.receiver != "os.path" or not any(re.match(r"""f?["']/\w""", part) for part in parts):
        return None
    return at("api-misuse", call.node, "A part that starts with `/` discards all the parts before it.")


@checker.on_pattern(r"""\.suffix(?:\.lower\(\))? (?:[=!]= |(?:not )?in [(\[{])["']\w""")
def _suffix_without_dot(source: Source, dot: Node) -> Match | None:
    test = variables.enclosing(dot, "comparison_operator", "string")
    if test is None or test.type == "string" or b"pathlib" not in source.text:
        return None
    return at("constant-condition", test, "A path's `suffix` starts with its dot, so it never equals this.")


@checker.on_pattern(r"""\.(?:lower\(\) [=!]= ["'][a-z_ ]*[A-Z]|upper\(\) [=!]= ["'][A-Z_ ]*[a-z])""")
def _other_case(source: Source, dot: Node) -> Match | None:
    test = variables.enclosing(dot, "comparison_operator", "string")
    if test is None or test.type == "string" or parts_of(test)[-1].type != "string":
        return None
    return at("constant-condition", test, "The two sides differ in case, so they are never equal.")


@checker.on_pattern(r"""["'][a-z_ ]*[A-Z][\w .:-]*["'] (?:not )?in [\w.()]+\.lower\(\)""")
def _capital_in_lower_case(source: Source, quote: Node) -> Match | None:
    string = parent_of_type(quote, "string")
    test = string and parent_of_type(string, "comparison_operator")
    if test is None or test.start_byte != quote.start_byte or not text_of(test).endswith(".lower()"):
        return None
    return at("constant-condition", test, "A text in lower case never holds this capital letter.")


@checker.on_call_like(r"\b(?:debug|info|warning|error|exception|critical)\([^\n]*, (?:file|end|flush|error)=")
def _unknown_log_option(source: Source, call: Call) -> Match | None:
    made_here = re.escape(call.receiver).encode() + rb" = logging\.getLogger\("
    if not call.receiver or not (call.receiver == "logging" or find_in_file(source, made_here)):
        return None
    unknown = next((name for name in ("file", "end", "flush", "error") if keyword(call, name)), None)
    return (
        at("api-misuse", call.node, f"A logger takes no `{unknown}`, so this call fails.")
        if unknown
        else None
    )


def _unloaded_submodules(source: Source) -> Iterator[Match]:
    """Find `urllib.parse` after a bare `import urllib`, which works only while something else imports it."""
    for package in re.findall(rb"import (%s)\n" % "|".join(_SUBMODULES).encode(), source.text):
        for submodule in _SUBMODULES[package.decode()].split():
            name = b"%s.%s" % (package, submodule.encode())
            # `urllib.request` imports the other parts of its package.
            imports_it = rb"(?:import|from) (?:%s|urllib\.request)\b|from %s import" % (name, package)
            offset = next(variables.mentions(source.text, name, 0, len(source.text)), None)
            if offset is None or find_in_file(source, imports_it):
                continue
            if variables.identifier_at(source, offset, name):
                message = f"`import {package.decode()}` doesn't load `{name.decode()}`. Import that too."
                yield Match("api-misuse", offset, offset + len(name), message, anywhere=True)


@checker.on_call_like(r"""\b(?:open|makedirs|exists|listdir|Path)\(["']~/""", in_product_code)
def _tilde(source: Source, call: Call) -> Match | None:
    # A default that is stored for later may be expanded there.
    is_used_here = call.name != "Path" or parent_of_type(call.node, "attribute")
    if not is_used_here or b"expanduser" in source.line_around(call.node.end_byte):
        return None
    is_standard = call.receiver in ("", "os", "os.path", "pathlib")
    return (
        at("api-misuse", call.arguments[0], "Only a shell expands `~`. Use `expanduser`.")
        if is_standard
        else None
    )


def _is_never_flushed(source: Source, offset: int) -> bool:
    block = variables.statement_at(source, offset)
    return b".name" in block and not re.search(rb"flush|close\(|seek\(|buffering|delete=False", block)


@checker.on_call_like(r"\bNamedTemporaryFile\([^\n]*\) as \w+:", _is_never_flushed)
def _read_before_flush(source: Source, call: Call) -> Match | None:
    block = variables.enclosing(call.node, "with_statement")
    file = re.escape(text_of(call.node.next_named_sibling))
    code = variables.code_of(source, block)
    handed_on = re.search(rf"\b{file}\.write\([\s\S]*?[(\[,] ?({file}\.name)\b", code)
    if block is None or handed_on is None:
        return None
    offset = block.start_byte + len(code[: handed_on.start(1)].encode())
    message = "What was written may still be in the buffer. Call `flush` before this."
    return Match("api-misuse", offset, offset + len(handed_on[1]), message)
