"""Tells whether a build step copies files so that an import which fails here works where it runs."""

import re
from collections import defaultdict
from collections.abc import Iterator
from posixpath import basename, dirname, splitext

from msgspec import Struct

from pullgate.analysis import paths
from pullgate.analysis.references.file_tree import folders_above, joined
from pullgate.analysis.references.search import files_with
from pullgate.change.snapshot import Snapshot

_COPIES = re.compile(
    r"""
      \b (?: cp | COPY | ADD | rsync | scp | mv | ln | cpx | cpy | ncp | xcopy | robocopy | Copy-Item ) \b
    | \b (?: copy (?: _?[Ff]iles? | _?[Tt]ree | _?[Dd]ir \w* | 2 )? | cp ) (?: Sync )? \(   # in a program
    | \b Copy \w* Plugin \b | StaticCopy                                                    # in a bundler
    | \b install \s+ - | (?: \s -v | --volume | --mount ) [\s=] | \b volumes:
    """,
    re.VERBOSE,
)
_PATH = re.compile(r"[\w./*${}-]+")
_LIST_ITEM = re.compile(r"""\s*(?:[{"'\[]|- (?!\w+: )|(?:from|src):)""")
_ASSIGNMENT = re.compile(r"\s*(?:(?:const|let|var|local|export|readonly) )?(\w+)\s*[:?]?=")
# A command can go on over several lines, and a list of copies stands below the word that says what it is.
_LINES_AROUND = 4


class _Mention(Struct, frozen=True):
    """Holds a path that a copying command names, and the last path of that line."""

    script: str
    path: str
    destination: str


class Copies:
    """Knows the commands in a snapshot that copy, link or mount some files. Making one blocks."""

    def __init__(self, snapshot: Snapshot, imports: list[tuple[str, str]]) -> None:
        """Search for the commands that concern these pairs of an importer and a specifier that it misses."""
        self._by_stem: dict[str, list[_Mention]] = defaultdict(list)
        self._by_folder: dict[str, list[_Mention]] = defaultdict(list)
        words: set[str] = set()
        for importer, specifier in imports:
            words.update(importer.split("/"), [_stem(_target(importer, specifier))])
        candidates = [path for path in snapshot.files if _may_run_commands(path)] if imports else []
        for script, content in files_with(snapshot, candidates, words):
            for line in _copying_lines(content.decode(errors="replace")):
                written = _PATH.findall(line)
                for path in written:
                    self._add(_Mention(script, path, written[-1]))

    def _add(self, mention: _Mention) -> None:
        self._by_stem[_stem(mention.path)].append(mention)
        # A variable at the start is taken for the script's own folder, or the root.
        folder = re.sub(r"^\$[{\w}]*/|/\*.*", "", mention.path)
        for each in {joined(dirname(mention.script), folder), joined("", folder)}:
            self._by_folder[each].append(mention)

    def may_mend(self, importer: str, specifier: str) -> bool:
        """Tell whether the importer is copied away from its neighbours, or the missing file is copied in."""
        target = _target(importer, specifier)
        if any(_names_file(each.path, importer) for each in self._by_stem[_stem(importer)]):
            return True
        if any("/" in each.path and each.script != importer for each in self._by_stem[_stem(target)]):
            return True
        for folder in filter(None, folders_above(importer)):
            is_left_behind = not target.startswith(f"{folder}/")
            if any(is_left_behind or _is_overlay(each, folder) for each in self._by_folder[folder]):
                return True
        return False


def _is_overlay(mention: _Mention, folder: str) -> bool:
    """Tell whether a folder is laid over a part of another tree, as opposed to being moved as it is."""
    names = mention.destination.strip("./").split("/")
    return len(names) > 1 and names[-1] != basename(folder)


def _may_run_commands(path: str) -> bool:
    if not paths.is_handwritten(path) or paths.is_docs(path) or paths.is_test(path):
        return False
    if paths.is_code(path):
        return paths.is_tooling(path) or re.search(r"build|config|setup|install", path) is not None
    is_settings = paths.suffix(path) in ("", "yml", "yaml", "toml", "mk") or basename(path) == "package.json"
    return is_settings or paths.is_source(path) or "dockerfile" in basename(path).lower()


def _copying_lines(text: str) -> Iterator[str]:
    """Yield the lines that are part of a command that copies, or set a variable that such a command uses."""
    lines = text.splitlines() if _COPIES.search(text) else []
    commands = {number for number, line in enumerate(lines) if _COPIES.search(line)}
    variables = {word for number in commands for word in re.findall(r"\w+", lines[number])}
    for number, line in enumerate(lines):
        follows_command = not commands.isdisjoint(range(number - _LINES_AROUND, number))
        is_continued = _LIST_ITEM.match(line) or lines[number - 1].rstrip().endswith(("\\", "(", ","))
        assignment = _ASSIGNMENT.match(line)
        is_used_there = assignment is not None and assignment[1] in variables
        if number in commands or (follows_command and is_continued) or is_used_there:
            yield line


def _names_file(mention: str, path: str) -> bool:
    """Tell whether a path in a command ends as the file's does. Its start may be a variable."""
    written = [name for name in mention.split("/") if name not in ("", ".", "..")][-2:]
    actual = path.split("/")[-2:]
    if not written or written[-1] != actual[-1]:
        return False
    return len(written) == 1 or written[0] == actual[0] or "$" in written[0]


def _target(importer: str, specifier: str) -> str:
    """Return the path that a relative specifier leads to, without a suffix that it leaves out."""
    if not importer.endswith(".py"):
        return joined(dirname(importer), specifier)
    name = specifier.lstrip(".")
    levels = max(0, len(specifier) - len(name) - 1)
    return joined(dirname(importer), "../" * levels + name.replace(".", "/"))


def _stem(path: str) -> str:
    return splitext(basename(path))[0]
