"""Finds JavaScript that works on its author's machine, and fails on another."""

import re

from tree_sitter import Node

from pullgate.analysis.languages.javascript.bugs.reading import checker
from pullgate.analysis.syntax.source import Match, Source
from pullgate.analysis.syntax.structure import home_folders
from pullgate.analysis.syntax.tree import Call, at, find_in_file, text_of

_RULE = "not-portable"

checker.on_pattern(home_folders.CUE)(home_folders.personal_path)


@checker.on_pattern(r"\bimport\.meta\.url(?:\)\.pathname|\.replace\([\"']file:)")
def _address_as_path(source: Source, token: Node) -> Match | None:
    if token.type != "import":
        return None
    message = "This keeps `%20` for a space, and a slash before a Windows drive. Use `fileURLToPath`."
    return at(_RULE, token, message)


@checker.on_pattern(r"\bimport\.meta\.url === `file://\$\{")
def _path_as_address(source: Source, token: Node) -> Match | None:
    message = (
        "These differ on Windows and for a path with a space, so the script does nothing. "
        "Use `pathToFileURL`."
    )
    return at(_RULE, token, message) if token.type == "import" else None


@checker.on_pattern(r"\bprocess\.env\.HOME\b")
def _home_variable(source: Source, process: Node) -> Match | None:
    variable = process.parent and process.parent.parent
    if process.type != "identifier" or variable is None or find_in_file(source, rb"USERPROFILE|homedir"):
        return None
    around = source.line_around(process.start_byte)
    makes_a_path = re.search(rb"\b(?:join|resolve)\(|\b(?:const|let) home\w* = ", around)
    if not makes_a_path or "test" in source.kinds:
        return None
    is_checked = find_in_file(source, rb"if \(!?(?:home\w*|process\.env\.HOME)\)|env\.HOME (?:\?|&&) ")
    message = "Windows doesn't set `HOME`. Use `os.homedir()`."
    return at(_RULE, variable, message, severity="info" if is_checked else None)


@checker.on_call_like(r"""\b(?:spawn|spawnSync|execFile|execFileSync)\(["'](?:npm|npx|yarn|pnpm)["']""")
def _batch_file(source: Source, call: Call) -> Match | None:
    options = call.arguments[-1]
    if "shell" in text_of(call.node) or (len(call.arguments) > 2 and options.type != "object"):
        return None
    if source.kinds or "..." in text_of(options) or find_in_file(source, rb"cross-spawn|win32"):
        return None
    return at(
        _RULE, call.node, "On Windows this program is a batch file, which starts only with `shell: true`."
    )


@checker.on_call_like(r"""\b(?:\w+Sync|readFile|writeFile|mkdir|readdir|resolve)\(["'`]~/""")
def _tilde(source: Source, call: Call) -> Match | None:
    if call.receiver not in ("fs", "fs.promises", "path") or "test" in source.kinds:
        return None
    return at("api-misuse", call.arguments[0], "Only a shell expands `~`. Use `os.homedir()`.")
