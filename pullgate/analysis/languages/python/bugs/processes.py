"""Finds calls of `subprocess` whose options don't fit the command, or the use of the result."""

import re
from itertools import pairwise

from tree_sitter import Node

from pullgate.analysis.languages.python.bugs.reading import checker, has_unpacking, keyword, string_text
from pullgate.analysis.syntax.source import Match, Source
from pullgate.analysis.syntax.structure import variables
from pullgate.analysis.syntax.tree import Call, at, call_on, field, parent_of_type, parts_of, text_of

_SHELL_SYNTAX = ("|", "&&", "||", ">", ">>", "2>&1", "2>/dev/null")
# These programs hand their arguments to a shell, or take them as text to work on.
_TAKE_OPERATORS = ("ssh", "adb", "cmd", "cmd.exe", "powershell", "pwsh", "wsl", "watch", "tr", "expr")
_DELIMITER_OPTIONS = ("-d", "-F", "-t", "-e", "-c", "--delimiter", "--separator", "grep")
_TEXT_OPTIONS = ("text", "encoding", "universal_newlines", "errors")
_USED_AS_TEXT = r"""(?x)
      (?<![b\w]) ["'][^"'\n]*["'] \ (?:not\ )?in \ %(output)s (?!\.decode)
    | %(output)s \.(?:split|startswith) \(["']
"""


def _is_unusual(source: Source, offset: int) -> bool:
    """Most calls pass a plain list and capture text, and can have none of these problems."""
    call = variables.statement_at(source, offset)
    is_plain = b"capture_output=True" in call and b"text=True" in call
    return not is_plain or re.search(rb"""shell=|check=True|["'][|&>2]|run\(\s*["']""", call) is not None


@checker.on_pattern(r"\bsubprocess\.(?:run|Popen|call|check_call|check_output)\(", _is_unusual)
def _process(source: Source, module: Node) -> Match | None:
    call = call_on(module)
    if call is None or not call.arguments or has_unpacking(call):
        return None
    message = _wrong_command(call) or _wrong_use_of_result(source, call)
    return at("api-misuse", call.node, message) if message else None


def _wrong_command(call: Call) -> str | None:
    command, shell = call.arguments[0], text_of(keyword(call, "shell"))
    if command.type != "list":
        is_command_line = re.match(r"[a-z][\w.-]* [\w-]", string_text(command) or "")
        if is_command_line and not shell:
            return "Without a shell, the whole string is taken for the program's name. Pass a list."
        return None
    words = [string_text(word) for word in parts_of(command)]
    # Windows joins the list into one line for its shell, and its own commands need that.
    if shell == "True" and len(words) > 1 and words[0] not in ("start", "cmd", "dir", "where"):
        return "With `shell=True`, a POSIX shell runs only the first item of this list. Drop the option."
    if not shell and _has_shell_syntax(words):
        return "No shell reads this list, so its pipe or redirection is passed on as an argument."
    return None


def _has_shell_syntax(words: list[str | None]) -> bool:
    """Tell whether one of a command's words is an operator, and not a value such as a delimiter."""
    if any(word in _TAKE_OPERATORS for word in words):
        return False
    return any(word in _SHELL_SYNTAX and before not in _DELIMITER_OPTIONS for before, word in pairwise(words))


def _wrong_use_of_result(source: Source, call: Call) -> str | None:
    result = re.escape(text_of(field(parent_of_type(call.node, "assignment"), "left")))
    if not result:
        return None
    later = re.split(rf"\b{result} = ", variables.text_after(source, call.node))[0]
    if call.name == "Popen":
        is_piped = "PIPE" in text_of(keyword(call, "stdout")) + text_of(keyword(call, "stderr"))
        next_use = re.search(rf"\b{result}\b(\.wait\(\))?", later)
        if is_piped and next_use and next_use[1]:
            return "Nothing reads the pipe before `wait`, so a long output hangs both. Use `communicate`."
    if call.name != "run":
        return None
    for stream in ("stdout", "stderr"):
        output = rf"\b{result}\.{stream}\b"
        if re.search(output, later) and not keyword(call, stream) and not keyword(call, "capture_output"):
            return f"The result's `{stream}` is read below, but is None. Pass `capture_output=True`."
        is_text = any(keyword(call, option) for option in _TEXT_OPTIONS)
        if not is_text and re.search(_USED_AS_TEXT % {"output": output}, later):
            return f"The result's `{stream}` is used as a string below, but holds bytes. Pass `text=True`."
    if text_of(keyword(call, "check")) == "True" and re.search(rf"if {result}\.returncode != 0", later):
        return "`check=True` raises on a failure, so the test of `returncode` below never sees one."
    return None
