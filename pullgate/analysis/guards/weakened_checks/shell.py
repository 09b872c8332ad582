"""Works out whether the failure of each command in a shell script fails the script."""

import re
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace
from tree_sitter import Node

from pullgate.analysis.guards.weakened_checks.model import LATER_COMMANDS
from pullgate.analysis.languages import registry
from pullgate.analysis.syntax.tree import ancestors, parts_of, text_of

_HARMLESS = re.compile(r"(?:\S*/)?true|:|(?:exit|return) 0|(?:echo|printf)\b.*", re.DOTALL)
# These succeed whatever the command before them in a pipeline did.
_FILTER = re.compile(r"(?:tee|cat|tail|head|sed|awk|e?grep|sort|less|ts|xcpretty|xcbeautify)\b")
_MESSAGE = re.compile(r'\becho "[^"]*"')
_USES_STATUS = re.compile(
    r"""
      \b (?: exit | return ) \ +(?! 0 ) [^\s;]          # exit $status
    | \bGITHUB_ (?: ENV | OUTPUT )                      # for a later step to judge
    | (?: ^ | ; ) \s* (?: \[ | test\ ) .* \s* \Z        # a last command that compares it
    """,
    re.VERBOSE | re.MULTILINE,
)


class Shell(Struct, frozen=True):
    """Holds the options that decide which failures end a script. The defaults hide none."""

    errexit: bool = True
    pipefail: bool = True

    def with_options(self, command: str) -> "Shell":
        """Apply the options of `set`, or of a command line that starts a shell."""
        shell = self
        for sign in re.findall(r" ([-+])(?:[a-zA-Z]*e[a-zA-Z]*|[a-z]*o errexit)\b", command):
            shell = replace(shell, errexit=sign == "-")
        for sign in re.findall(r" ([-+])[a-zA-Z]*o +pipefail", command):
            shell = replace(shell, pipefail=sign == "-")
        return shell


PLAIN_SHELL = Shell(errexit=False, pipefail=False)
"""This is how package managers, make and the system start a shell."""
STRICT_SHELL = Shell()


def commands_in(script: str, shell: Shell) -> Iterator[tuple[str, str]]:
    """Yield each command of a script with what hides its failure, or with an empty string."""
    root = registry.parse("shell", script.encode(errors="replace"))
    reads_status = "$?" in script or "PIPESTATUS" in script
    uses_status = reads_status and _USES_STATUS.search(_MESSAGE.sub("", script)) is not None
    hides_the_rest = ""
    for node in _command_nodes(root):
        words = [text_of(child) for child in node.named_children if child.type != "variable_assignment"]
        command = " ".join(words)
        if command.startswith("set "):
            shell = shell.with_options(command)
            if not STRICT_SHELL.with_options(command).errexit:
                hides_the_rest = hides_the_rest or command
            elif shell.errexit and hides_the_rest.startswith("set "):
                hides_the_rest = ""
        elif command.startswith(("source ", ". ")) or re.match(r"trap .* ERR$", command):
            # Another file may well set the options.
            shell = STRICT_SHELL
        elif command == "exit 0" and node.parent == root:
            hides_the_rest = command

        if uses_status:
            yield command, _masked_by(node, STRICT_SHELL) or hides_the_rest.partition("set ")[0]
        else:
            yield command, _masked_by(node, shell) or hides_the_rest or _outlived(node, shell)


def _command_nodes(node: Node) -> Iterator[Node]:
    for child in node.named_children:
        if child.type == "command":
            yield child
        else:
            yield from _command_nodes(child)


def _masked_by(command: Node, shell: Shell) -> str:
    """Return the syntax around a command that hides its failure, if there is any."""
    inner = command
    for outer in ancestors(command):
        separator, following = inner.next_sibling, inner.next_named_sibling
        operator = separator.type if separator else ""
        if operator == "||":
            # A later step can fail the job with what is noted in one of these files.
            is_noted = re.search(
                r"GITHUB_(?:ENV|OUTPUT)", text_of(following) + text_of(outer.next_named_sibling)
            )
            fallback = text_of(following).strip("{}() \n")
            if _is_harmless(fallback) and not is_noted:
                return "|| exit 0" if fallback.endswith("exit 0") else f"|| {fallback.split()[0]}"
        elif operator in ("|", "|&") and not shell.pipefail:
            if last := _FILTER.match(text_of(outer.named_children[-1])):
                return f"| {last[0]}"
        elif operator == "&" and not re.search(r"\bwait\b", text_of(outer)):
            return "&"
        elif (
            operator == ";"
            and outer.type in ("program", "subshell")
            and text_of(following) in ("true", "exit 0")
        ):
            return f"; {text_of(following)}"
        elif outer.type == "if_statement" and text_of(outer).startswith("if false"):
            return "if false"
        elif outer.type == "if_statement" and inner == outer.named_children[0] and _only_prints(outer):
            return "if"
        inner = outer
    return ""


def _outlived(command: Node, shell: Shell) -> str:
    """Return `LATER_COMMANDS` if the script goes on past the command's failure, and ends as others do."""
    statement, stops = command, shell.errexit
    for outer in ancestors(command):
        operator = statement.next_sibling.type if statement.next_sibling else ""
        if outer.type == "program":
            is_last = parts_of(outer)[-1] == statement
            # A bare `exit` passes on the status of the command before it.
            passes_it_on = text_of(statement.next_named_sibling) == "exit"
            return "" if stops or is_last or passes_it_on else LATER_COMMANDS
        if operator == "||" or outer.type not in ("list", "pipeline", "redirected_statement"):
            return ""
        # `set -e` disregards the commands before an `&&`.
        stops = stops and operator != "&&"
        statement = outer
    return ""


def _only_prints(condition: Node) -> bool:
    """Tell whether the branches of an `if` do nothing but print."""
    branches = "\n".join(text_of(child) for child in condition.named_children[1:])
    return ">" not in branches and (not branches or _is_harmless(branches))


def _is_harmless(commands: str) -> bool:
    # The separators inside a message separate nothing.
    unquoted = re.sub(r"\"[^\"]*\"|'[^']*'", "text", commands)
    lines = [line.strip().removeprefix("else").strip() for line in re.split(r"[\n;]|&&", unquoted)]
    return any(lines) and all(_HARMLESS.fullmatch(line) for line in lines if line)
