"""Finds the files and Python entry points that a manifest, a script or a workflow names in vain."""

import re
from collections.abc import Callable, Iterator
from posixpath import basename, dirname, join

from pullgate.analysis import paths
from pullgate.analysis.references.breakage import Breakage, Cause, Edits
from pullgate.analysis.references.facts import dotted_name
from pullgate.analysis.references.file_tree import joined
from pullgate.analysis.references.index import PYTHON_SUFFIXES, RepositoryIndex
from pullgate.analysis.references.interface import Alteration
from pullgate.analysis.references.lookup import Lookup
from pullgate.analysis.references.outcomes import Outcome
from pullgate.analysis.references.search import files_with
from pullgate.change.model import FileChange

_NAMES = ("package.json", "Makefile", "Procfile", "justfile")
_SUFFIXES = (".toml", ".cfg", ".ini", ".yml", ".yaml", ".sh", ".service", "Dockerfile")
_MAX_LINE_LENGTH = 1000
# The patterns are compiled on first use, since most changes need none of them.
_FILE_THAT_IS_NEEDED = r"""(?x)
    (?: \b (?P<program> python[\d.]* | node | nodemon | bash | sh | tsx | ts-node | bun | source | run:? )
      | \b (?: pytest | COPY | CMD | ENTRYPOINT | cp | dockerfile: | readme\ = )
      | \s (?: -r | --config | --file )
      | (?P<entry> " (?: main | module | bin | types | import | require | default ) ": )
    )
    (?: [\s",\[=]++ - [\w=:-]++ )* [\s"',\[=]++     # Options
    (?P<path> [\w./-]+ ) (?! [\w./*${-] )
"""
_PYTHON_NAME = r"""(?x)
    (?<! [\w./:$-] )
    (?: [A-Za-z_] [\w.]* : [A-Za-z_] [\w.]*              # An entry point
      | [A-Za-z_] \w* (?: \. [A-Za-z_] \w* ){2,}         # A class or a module of settings
      | (?: (?<= -m\  ) | (?<= "-m",\ " ) ) [\w.]+
    ) (?! [\w/-] )
"""


class CommandCheck:
    """Checks the lines of settings and scripts that the change adds, or whose subject it removes."""

    def __init__(
        self, base: RepositoryIndex, head: RepositoryIndex, edits: Edits, is_checked: Callable[[str], bool]
    ) -> None:
        self._base = base
        self._head = head
        self._edits = edits
        self._is_checked = is_checked

    def run(self, files: list[FileChange], altered: list[Alteration]) -> list[Breakage]:
        """Return what is broken in such lines. `altered` is what the change does to modules."""
        gone = {file.old_path for file in files if file.status in ("removed", "renamed")}
        words = {basename(path) for path in gone}
        for each in altered:
            is_removed = each.new is None and not (each.owner or each.is_local or each.is_from_a_library)
            if is_removed and each.old_path.endswith(PYTHON_SUFFIXES):
                words.add(each.word)
        found: list[Breakage] = []
        for path, number, line in self._lines(files, words):
            found += self._missing_files(path, number, line, gone)
            found += self._missing_names(path, number, line, words)
        return found

    def _lines(self, files: list[FileChange], words: set[str]) -> Iterator[tuple[str, int, str]]:
        """Yield the lines that are new or hold one of the words, without comments."""
        lines: dict[tuple[str, int], bytes] = {}
        for file in files:
            if self._holds_commands(file.path):
                lines |= {(file.path, line.number): line.text for line in file.added_lines()}
        snapshot = self._head.snapshot
        candidates = list(filter(self._holds_commands, snapshot.files)) if words else []
        for path, content in files_with(snapshot, candidates, words):
            present = [word for word in map(str.encode, words) if word in content]
            for number, line in enumerate(content.split(b"\n"), 1):
                if any(word in line for word in present):
                    lines[path, number] = line
        for (path, number), line in sorted(lines.items()):
            if len(line) <= _MAX_LINE_LENGTH and not line.lstrip().startswith((b"#", b"echo", b"@echo")):
                yield path, number, line.decode(errors="replace")

    def _holds_commands(self, path: str) -> bool:
        is_named_so = path.endswith(_SUFFIXES) or paths.file_name(path) in _NAMES or "Dockerfile." in path
        return (
            is_named_so and self._is_checked(path) and paths.is_handwritten(path) and not paths.is_test(path)
        )

    def _missing_files(self, path: str, number: int, line: str, gone: set[str]) -> Iterator[Breakage]:
        tree = self._head.imports.tree
        is_manifest = basename(path) == "package.json"
        for found in re.finditer(_FILE_THAT_IS_NEEDED, line) if "." in line or "/" in line else ():
            written = found["path"]
            places = [joined(dirname(path), written)] + ([] if is_manifest else [joined("", written)])
            if written.startswith("/") or any(
                tree.has_file(each) or tree.has_folder(each) for each in places
            ):
                continue
            removed = next((each for each in places if each in gone), None)
            message = f"The file `{written}` doesn't exist."
            if removed and tree.absent([removed]).is_missing and not self._may_mean_another(path, written):
                is_entry_point = is_manifest and found["entry"] is not None
                yield Breakage(path, number, written, message, is_entry_point, self._edits.removal(removed))
            elif (
                found["program"]
                and self._edits.addition(path, number)
                and self._was_never_added(path, places)
            ):
                yield Breakage(path, number, written, message, False)

    def _may_mean_another(self, path: str, written: str) -> bool:
        """Tell whether the script names a folder in which this relative path still leads to a file."""
        tree, ending = self._head.imports.tree, f"/{joined('', written)}"
        others = (each for each in tree.paths if each.endswith(ending) and self._edits.old_path(each) == each)
        text = tree.texts([path])[path]
        return any(each.removesuffix(ending) in text for each in others)

    def _was_never_added(self, path: str, places: list[str]) -> bool:
        """Tell whether a script is missing from a folder of the repository, and nothing would make it."""
        tree, name = self._head.imports.tree, basename(places[0])
        is_in_a_folder = any(dirname(each) and tree.has_folder(dirname(each)) for each in places)
        if not (paths.is_source(name) and is_in_a_folder and tree.absent(places).is_missing):
            return False
        # The command may run in another folder, or on what is compiled from a source of the same name.
        stem = name.rpartition(".")[0]
        if any(f"/{stem}." in f"/{each}" for each in tree.paths):
            return False
        text = tree.texts([path])[path]
        return re.search(rf"(?:>|-o|tee|cp|COPY|curl|wget) [^\n]{{0,200}}{re.escape(name)}", text) is None

    def _missing_names(self, path: str, number: int, line: str, words: set[str]) -> Iterator[Breakage]:
        is_entry_point = basename(path) == "pyproject.toml" and re.fullmatch(
            r""".*= *["'][\w.]+:[\w.]+["']\s*""", line
        )
        if not is_entry_point and not words:
            return
        for written in re.findall(_PYTHON_NAME, line):
            if not is_entry_point and words.isdisjoint(re.split("[.:]", written)):
                continue
            problem = _follow(self._head, path, written).problem
            if problem is None:
                continue
            is_certain = bool(is_entry_point) and problem.is_certain
            cause = self._cause(path, written, problem.name)
            if cause or (is_certain and self._edits.addition(path, number)):
                yield Breakage(path, number, problem.name, problem.message, is_certain, cause)

    def _cause(self, path: str, written: str, name: str) -> Cause | None:
        """Return the edit that removed what a dotted name led to in the base."""
        outcome = _follow(self._base, path, written)
        places = [] if outcome.problem else [each for each in outcome.trail if each.name == name]
        causes = (self._edits.removal(each.path, each.line, each.last_line) for each in places)
        return next(filter(None, causes), None)


def _follow(index: RepositoryIndex, path: str, written: str) -> Outcome:
    """Follow a dotted name as a script that stands beside the file would."""
    importer = join(dirname(path), "__main__.py")
    (outcome,) = index.settle(lambda each: Lookup(index).follow(importer, each), [dotted_name(written)])
    return outcome
