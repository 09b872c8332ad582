"""Finds a path that is built from a source file's own place and literals, and that names no file.

A build may put either file elsewhere, so these findings are never certain.
"""

import re
from collections.abc import Callable, Iterator
from posixpath import basename

from pullgate.analysis import paths
from pullgate.analysis.references.breakage import Breakage, Edits
from pullgate.analysis.references.file_tree import FileTree, joined
from pullgate.analysis.references.index import INDEXED_SUFFIXES, TYPESCRIPT_SUFFIXES
from pullgate.change.model import FileChange

_MAX_LINE_LENGTH = 300
# The patterns are compiled on first use, since most changes need none of them. They see no spaces.
_BUILT_PATH = r"""(?x)
    (?: (?: join | resolve ) \( (?= __dirname | os\. | dirname ) | (?= Path\( ) )
    (?P<start> __dirname
      | (?: (?: os\.path\. )? (?: dirname | abspath | realpath ) \( )+ __file__ \)+
      | Path\(__file__\) (?: \.resolve\(\) | \.absolute\(\) | \.parents\[\d\] | \.parent\b )+
    )
    (?P<literals> (?: [,/] ["'] [\w.-][\w./-]* ["'] )+ )
    (?= \) (?! \+ | / | \.with_ | \.parent ) | \Z | (?<= ["'] ) , ["'] [rb]+ ["'] )
"""
_READS_A_FILE = r"""(?x)
      readFile(?:Sync)? \( | require \( | \.read_(?:text|bytes) \(
    | open \( (?! .* ["'] [rb]* [wax+] [bt+]* ["'] )
"""
_EXPECTS_ABSENCE = rb"exists|is_?file|FileNotFoundError|OSError|IOError|ENOENT|\bcatch\b|write"


def broken_paths(
    files: list[FileChange], base: FileTree, head: FileTree, edits: Edits, is_checked: Callable[[str], bool]
) -> Iterator[Breakage]:
    """Yield such paths in the changed files: those that led to a file, and new ones that are read."""
    for file in files:
        content = file.new or b""
        names_its_place = b"__file__" in content or b"__dirname" in content
        if not (names_its_place and file.path.endswith(INDEXED_SUFFIXES) and is_checked(file.path)):
            continue
        old_path = file.old_path
        old_targets = {basename(target): target for _, _, target in _built_paths(old_path, file.old or b"")}
        for number, line, target in _built_paths(file.path, content):
            if not _is_missing(head, target):
                continue
            message = f"This path leads to `{target}`, which doesn't exist."
            old_target = old_targets.get(basename(target))
            is_new = edits.addition(file.path, number) is not None
            if is_new and file.path.endswith(TYPESCRIPT_SUFFIXES):
                # Its author may be counting from the folder to which the file is compiled.
                continue
            if old_target and _exists(base, old_target):
                cause = None if is_new else edits.removal(old_target) or edits.removal(old_path)
                yield Breakage(file.path, number, target, message, False, cause)
            # `require` may leave out the suffix.
            elif is_new and _is_needed(file, line) and not head.names_beside(target):
                yield Breakage(file.path, number, target, message, False)


def _built_paths(path: str, content: bytes) -> Iterator[tuple[int, str, str]]:
    """Yield the number and the text, without spaces, of each line that builds a path, and that path."""
    for number, line in enumerate(content.split(b"\n"), 1):
        if len(line) > _MAX_LINE_LENGTH or not (b"__file__" in line or b"__dirname" in line):
            continue
        code = "".join(line.decode(errors="replace").split())
        found = re.search(_BUILT_PATH, code)
        if found is None or _is_in_a_comment_or_string(code[: found.start()]):
            continue
        start = found["start"]
        levels = start.count("dirname") + start.count(".parent") + sum(map(int, re.findall(r"\d", start)))
        literals = re.findall(r"""["']([^"']+)["']""", found["literals"])
        yield number, code, joined(path, "/".join([".."] * levels + literals))


def _is_in_a_comment_or_string(before: str) -> bool:
    is_quoted = any(before.count(quote) % 2 for quote in "\"'`")
    return is_quoted or before.startswith("*") or "#" in before or "//" in before


def _exists(tree: FileTree, path: str) -> bool:
    return tree.has_file(path) or tree.has_folder(path)


def _is_missing(tree: FileTree, path: str) -> bool:
    """Tell whether nothing is at a path. One that leaves the repository counts if it only goes too far up."""
    if path.startswith("../"):
        return tree.has_file(path.replace("../", ""))
    return not _exists(tree, path) and tree.absent([path]).is_missing


def _is_needed(file: FileChange, line: str) -> bool:
    """Tell whether the line reads the path, and nothing in its file may make that or cope without it."""
    if paths.is_test(file.path) or re.search(_EXPECTS_ABSENCE, file.new or b""):
        return False
    return re.search(_READS_A_FILE, line) is not None
