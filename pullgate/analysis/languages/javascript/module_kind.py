"""Finds new CommonJS code in a `.js` file that its `package.json` makes an ES module."""

import re
from collections.abc import Iterable

from pullgate.analysis import paths
from pullgate.analysis.languages.manifests import nearest_files
from pullgate.analysis.patterns import compiled
from pullgate.analysis.rule import Hit
from pullgate.analysis.syntax.source import Source
from pullgate.analysis.syntax.tasks import Task
from pullgate.change.model import FileChange
from pullgate.change.snapshot import Snapshot

_COMMONJS = r"\b(?:require\([\"']|__dirname\b|__filename\b|module\.exports\b)"
_FIND = Task(f"{__name__}:find_commonjs", list[tuple[int, str]])


def find_in_modules(files: Iterable[FileChange], head: Snapshot | None) -> dict[str, list[Hit]]:
    """Return, by path, the first added line that uses a name which ES modules lack."""
    suspects = {file.path: file for file in files if _starts_using_commonjs(file)}
    if head is None or not suspects:
        return {}
    manifests = nearest_files(head, suspects, "package.json")
    modules = [path for path, manifest in manifests.items() if re.search(rb'"type":\s*"module"', manifest)]
    hits = {}
    for path, uses in _FIND.run({path: suspects[path].new or b"" for path in modules}).items():
        added = {line.number for line in suspects[path].added_lines()}
        for line, name in uses:
            if line not in added:
                continue
            message = f"`package.json` makes this file an ES module, which has no `{name}`."
            hits[path] = [Hit("undefined-name", line, message=message)]
            break
    return hits


def _starts_using_commonjs(file: FileChange) -> bool:
    # Some tools bundle their own settings file, and supply these names to it.
    is_plain = (
        file.path.endswith(".js") and ".config." not in file.path and paths.kinds(file.path) <= {"script"}
    )
    pattern = compiled(_COMMONJS)
    return is_plain and bool(pattern.search(file.new or b"")) and not pattern.search(file.old or b"")


def find_commonjs(path: str, content: bytes) -> list[tuple[int, str]]:
    """Return the line and name of each use in a file that Node runs. This runs in the isolated process."""
    from pullgate.analysis.syntax.tree import tokens

    source = Source(path, "javascript", content)
    # A bundler supplies these names to a page's code, so the file must show that it is for Node.
    if not re.search(rb"""\A#!|["'](?:node:\w+|fs|path|child_process)["']""", source.text):
        return []
    uses = []
    for name in ("require", "__dirname", "__filename", "module"):
        if not is_provided(name, source.text):
            following = r"(?=\.exports)" if name == "module" else ""
            uses += [(source.line_at(use.start_byte), name) for use in tokens(source, name, following)]
    return sorted(uses)


def is_provided(name: str, text: bytes) -> bool:
    """Tell whether the file declares the name itself, or tests whether it exists."""
    word = name.encode()
    return (
        re.search(rb"(?:const|let|var|typeof|function) (?:\{[^}]*)?%s\b|[{,] ?%s[ ,}]" % (word, word), text)
        is not None
    )
