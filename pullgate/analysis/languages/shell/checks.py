"""Checks shell scripts, and the commands of a Dockerfile."""

import re
from collections import Counter
from collections.abc import Iterator

from tree_sitter import Node

from pullgate.analysis.languages.shell import bugs, conditions
from pullgate.analysis.syntax.source import Match, Source
from pullgate.analysis.syntax.tree import (
    Checker,
    ancestors,
    at,
    field,
    parent_of_type,
    parts_of,
    text_of,
)
from pullgate.analysis.syntax.tree_errors import survey, unpaired_error

checker = Checker()
_BLOCKS = {"if": "fi", "do": "done", "case": "esac"}
# Here-documents, comments and strings go by uncounted.
_KEYWORD = re.compile(
    rb"(?ms)<<-? ?\S{1,40}\n.*?^\t*[A-Z_!]+$|\\.|(?<!\S)#[^\n]*|'[^']*'|\"(?:\\.|[^\"\\])*+\""
    rb"|(?:^|[;&|(){!`]|\bthen|\belse|(?<=\bdo))[ \t]*(if|fi|do|done|case|esac)(?![^\s;&|)`<>])"
)
_INSECURE = {
    "curl": r"--insecure|-[sSLfIiOv]*k[sSLfIiOv]*[oXHdu]?",
    "wget": r"--no-check-certificate",
    "git": r"http\.ssl[vV]erify[= ]false",
    "npm": r"(?:--)?strict-ssl[= ]false",
    "kubectl": r"--insecure-skip-tls-verify(?:=true)?",
}
_A_SHELL = r"(?:sudo (?:-\w+ )*)?(?:ba|z)?sh\b"
_LOCAL = re.compile(r"localhost|127\.0\.0\.1|\[::1\]|0\.0\.0\.0")


def check(source: Source) -> Iterator[Match]:
    """Yield the file's problems."""
    root = source.root
    yield from checker.run(source, root)
    yield from conditions.check(source)
    yield from bugs.check(source)
    may_hold_zsh = conditions.is_zsh(source) or b"zsh" in source.text
    if root.has_error and not may_hold_zsh and not re.search(rb"\{\{|\{%|<%", source.text):
        yield from _unclosed_block(source, root)


def _unclosed_block(source: Source, root: Node) -> Iterator[Match]:
    """Yield a block without its end. The grammar misreads much valid shell, so a plain count must agree."""
    words = Counter(_KEYWORD.findall(source.text))
    fault, tokens = survey(root)
    for opening, closing in _BLOCKS.items():
        if tokens[opening] != tokens[closing] and words[opening.encode()] != words[closing.encode()]:
            yield unpaired_error(fault, "shell", opening, closing)
            return
    opened, closed = (len(re.findall(brace, source.text)) for brace in (rb"\{", rb"\}"))
    if tokens["{"] != tokens["}"] and opened - closed == tokens["{"] - tokens["}"]:
        yield unpaired_error(fault, "shell", "{", "}")


def _command(word: Node) -> tuple[Node, list[Node]] | None:
    """Return the command that this word names, also after `sudo`, and the arguments after the word."""
    name = parent_of_type(word, "command_name")
    command = parent_of_type(name or word, "command")
    if command is None or not (name or text_of(field(command, "name")) in ("sudo", "exec", "env")):
        return None
    return command, [part for part in parts_of(command) if part.start_byte > word.start_byte]


@checker.on_word(" ".join(_INSECURE))
def _insecure_flag(source: Source, word: Node) -> Match | None:
    if not (found := _command(word)) or _LOCAL.search(text_of(found[0])):
        return None
    words = " ".join(text_of(argument) for argument in found[1] if "string" not in argument.type)
    is_off = re.search(rf"(?<!\S)(?:{_INSECURE[text_of(word)]})(?!\S)", words)
    return at("tls-verification-off", found[0]) if is_off else None


@checker.on_word("curl wget")
def _piped_download(source: Source, word: Node) -> Match | None:
    if not (found := _command(word)):
        return None
    is_piped = re.search(rf"\|\s*{_A_SHELL}", text_of(parent_of_type(found[0], "pipeline")))
    is_substituted = re.search(
        rf'\b{_A_SHELL} (?:<|-c "?\$)\($', source.above(word.start_byte, 0).decode(errors="replace")
    )
    if not (is_piped or is_substituted):
        return None
    address = text_of(found[0])
    in_the_clear = "http://" in address and not _LOCAL.search(address)
    return at("unverified-download", found[0], severity=None if in_the_clear else "info")


@checker.on_pattern(
    r"\b(?:NODE_TLS_REJECT_UNAUTHORIZED|PYTHONHTTPSVERIFY)=[\"']?0|\bGIT_SSL_NO_VERIFY=[\"']?[1t]"
)
def _insecure_variable(source: Source, name: Node) -> Match | None:
    assignment = parent_of_type(name, "variable_assignment")
    return at("tls-verification-off", assignment) if assignment else None


@checker.on_pattern(r"\[\[? [^\n\]]+ \]")
def _test(source: Source, bracket: Node) -> Match | None:
    test = parent_of_type(bracket, "test_command")
    if test is None or any(parent.is_error for parent in ancestors(test, 2)):
        return None
    words = text_of(test).split()[1:-1]
    if len(words) == 3 and words[0] == words[2] and "$" in words[0] and words[1] in ("=", "==", "!="):
        return at("self-comparison", test)
    if len(words) == 1 and re.fullmatch(r'"?\$\{?\w+\}?"?(?:==?|!=)[^=\s]+', words[0]):
        return at("no-effect", test, "Without spaces around the operator this is one word, and always true.")
    return None
