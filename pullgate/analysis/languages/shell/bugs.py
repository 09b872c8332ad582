"""Finds shell commands that stop a script by accident, hide a failure, or need another shell."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from pullgate.analysis.languages.shell.conditions import is_zsh
from pullgate.analysis.syntax.source import Match, Source
from pullgate.analysis.syntax.structure import home_folders, variables
from pullgate.analysis.syntax.tree import (
    Checker,
    ancestors,
    at,
    field,
    find_in_file,
    neighbour,
    parent_of_type,
    parts_of,
    text_of,
)

checker = Checker()
checker.on_pattern(home_folders.CUE)(home_folders.personal_path)
_RULE = "shell-mistake"
_OPTION_LETTERS = {"errexit": b"e", "nounset": b"u"}
_SEQUENCES = ("program", "compound_statement", "do_group", "else_clause", "case_item", "if_statement")
# Every login or every run of Bash sets these.
_ALWAYS_SET = r"HOME|PATH|PWD|USER|SHELL|OSTYPE|BASH\w*|E?UID|RANDOM|REPLY|OPTARG|GITHUB_\w+"


def check(source: Source) -> Iterator[Match]:
    """Yield the script's problems. zsh has rules of its own for most of this."""
    if not is_zsh(source):
        yield from checker.run(source)


def _has_option(source: Source, name: str, before: Node) -> bool:
    """Tell whether the script turns an option on before this place, and never turns it off."""
    option = rb"(?:[a-zA-Z]*%s|[a-z]*o %s)" % (_OPTION_LETTERS[name], name.encode())
    is_on = find_in_file(source, rb"(?m)^(?:set|#!\S+)(?: -\w+| [a-z]+)* -%s" % option)
    is_turned_off = find_in_file(source, rb"set(?: [-+]\w+)* \+%s" % option)
    return is_on is not None and is_on.start() < before.start_byte and not is_turned_off


def _stops_on_failure(source: Source, command: Node) -> bool:
    """Tell whether `set -e` applies. It doesn't in a condition, or before `&&` and `||`."""
    parent = command.parent
    if parent is None or parent.type not in _SEQUENCES:
        return False
    if parent.type == "if_statement" and command in parent.children_by_field_name("condition"):
        return False
    is_in_background = text_of(command.next_sibling) == "&"
    return not is_in_background and _has_option(source, "errexit", command)


@checker.on_pattern(r"\(\( ?\w+\+\+ ?\)\)")
def _counter_from_zero(source: Source, opening: Node) -> Match | None:
    command = opening.parent
    name = re.fullmatch(r"\(\( ?(\w+)\+\+ ?\)\)", text_of(command))
    if command is None or name is None or not find_in_file(source, rb"\b%s=0\b" % name[1].encode()):
        return None
    while command.parent and command.parent.type in ("command_name", "command"):
        command = command.parent
    message = f"While `{name[1]}` is 0 this counts as a failure, and `set -e` ends the script. "
    message += f"Write `{name[1]}=$(({name[1]} + 1))`."
    return at(_RULE, command, message) if _stops_on_failure(source, command) else None


@checker.on_pattern(r"""\bif \[\[? "?\$\?"? |\b\w+=\$\?""")
def _status_of_what(source: Source, token: Node) -> Match | None:
    statement = parent_of_type(token, "if_statement", "variable_assignment")
    previous = statement and neighbour(statement, -1)
    if statement is None or previous is None or statement.parent is None or statement.parent.type == "list":
        return None
    if previous.type == "declaration_command" and "$(" in text_of(previous):
        word = text_of(previous).split()[0]
        return at(_RULE, token, f"`$?` is the status of `{word}`, which is 0. Declare the variable apart.")
    if previous.type == "command" and text_of(field(previous, "name")) == "echo":
        return at(_RULE, token, "`$?` is the status of the `echo` before it. Save the status earlier.")
    can_fail = previous.type in ("command", "redirected_statement") or "=$(" in text_of(previous)[:40]
    # A function that is called as a condition runs without `set -e`.
    in_function = any(node.type == "function_definition" for node in ancestors(statement))
    if can_fail and previous.type != "list" and not in_function and _stops_on_failure(source, previous):
        message = "Under `set -e`, a failure of the command before ends the script first. Test it with `if`."
        return at(_RULE, token, message)
    return None


@checker.on_pattern(r"""\[\[? -[zn] "\$\{?\w+\}?" """)
def _test_of_unset(source: Source, bracket: Node) -> Match | None:
    found = re.search(r'"\$\{?(\w+)\}?"', text_of(parent_of_type(bracket, "test_command")))
    if found is None or not _has_option(source, "nounset", bracket) or re.fullmatch(_ALWAYS_SET, found[1]):
        return None
    if found[1].isdigit():
        is_set = b"$#" in source.text or variables.enclosing(bracket, "function_definition") is not None
    else:
        is_set = _may_be_set(source, found[1])
    message = f"Under `set -u`, an unset `${found[1]}` ends the script here. Write `${{{found[1]}:-}}`."
    return None if is_set else at(_RULE, bracket, message)


def _may_be_set(source: Source, name: str) -> bool:
    """Tell whether the script does more with a variable than expand it, or takes in another script."""
    if find_in_file(source, rb"(?m)(?:^|&&|;|then)\s*(?:source|\.|eval) "):
        return True
    # `$name` is no mention of `name`. That leaves `name=`, `read name`, `${name:-}` and `${name}`.
    uses = variables.uses(source, name, source.root)
    return any(text_of(use.parent) != f"${{{name}}}" for use in uses)


@checker.on_pattern(r"""\bgrep -[a-zA-Z]*c[a-zA-Z]* [^\n]*\|\| echo ["']?0""")
def _zero_twice(source: Source, name: Node) -> Match | None:
    if not parent_of_type(name, "command_name"):
        return None
    return at(
        _RULE, name, "Without a match, `grep -c` prints 0 and fails, so this gives 0 twice. Use `|| true`."
    )


@checker.on_pattern(r"\blocal \w")
def _local_at_top(source: Source, word: Node) -> Match | None:
    if word.type != "local" or source.root.has_error or not source.text.startswith(b"#!"):
        return None
    if any(node.type == "function_definition" for node in ancestors(word)):
        return None
    return at(_RULE, word, "`local` fails outside a function. Assign without it.")


@checker.on_pattern(r"""(?:\bcd |\[ -[defx] |\b[A-Z_]+=)"~/""")
def _quoted_tilde(source: Source, token: Node) -> Match | None:
    if token.type == "variable_name":
        is_used_as_path = find_in_file(source, rb"""(?:cd|-[defx]|mkdir -p) "?\$\{?%s\b""" % token.text)
        if not is_used_as_path:
            return None
    elif token.type not in ("word", "["):
        return None
    return at(_RULE, token, "In quotes, `~` is not the home folder. Use `$HOME`.")


@checker.on_pattern(r"\| *while (?:IFS=\S* )?read ")
def _lost_in_pipeline(source: Source, bar: Node) -> Match | None:
    pipeline = parent_of_type(bar, "pipeline")
    if pipeline is None or b"lastpipe" in source.text:
        return None
    later = variables.text_after(source, pipeline)
    for name in re.findall(r"(?m)^\s*(?:\(\( ?)?(\w+)(?:\+?=|\+\+)", text_of(parts_of(pipeline)[-1])):
        next_use = re.search(rf"(\$\{{?#?)?\b{name}\b", later)
        is_read_next = next_use and next_use[1]
        if is_read_next:
            message = (
                f"A pipeline's loop runs in a subshell, so `{name}` is lost after it. Use `done < <(…)`."
            )
            return at(_RULE, bar, message)
    return None


@checker.on_pattern(
    r"(?m)\[\[ |^[ \t]*(?:source |function \w+|\w+=\()|<<<|&>|\$\{BASH_SOURCE|-[a-z]*o pipefail"
    r"|\[ [^\n\]]+ == "
)
def _needs_bash(source: Source, token: Node) -> Match | None:
    if not re.match(rb"#! ?/(?:usr/)?bin/(?:env )?sh\s", source.text) or b"BASH_VERSION" in source.text:
        return None
    if token.type in ("string_content", "raw_string", "heredoc_content", "heredoc_body", "regex"):
        return None
    # A script may try a feature in a subshell first, and use it only if it is there.
    if re.search(rb"\(set [^\n]*\) *2>", source.line(source.line_at(token.start_byte))):
        return None
    message = "This needs Bash, but the script runs under `sh`, which is dash on Debian and Ubuntu."
    return Match("not-portable", *token.byte_range, message, key="bash")


@checker.on_pattern(r"""\bsed -i (?:''|"") """)
def _bsd_sed(source: Source, name: Node) -> Match | None:
    if not parent_of_type(name, "command_name") or find_in_file(source, rb"(?i)darwin|macos|bsd|uname"):
        return None
    return at(
        "not-portable", name, "GNU sed takes the empty argument for its script, and fails. Use `-i.bak`."
    )
