"""Finds, by their text, the files that may call some functions of other files."""

from collections.abc import Iterator, Sequence
from posixpath import basename, dirname

from pullgate.analysis.flow.callees import caller_suffixes, linking_of, plain_name
from pullgate.analysis.flow.outline import Focus
from pullgate.analysis.references.file_tree import FileTree
from pullgate.analysis.references.reach import possible_importers
from pullgate.analysis.references.search import files_with
from pullgate.analysis.syntax.job import MAX_SOURCE_BYTES
from pullgate.change.model import FileChange
from pullgate.change.snapshot import Snapshot


def find_callers(
    functions: dict[str, set[str]], head: Snapshot, changed: Sequence[FileChange]
) -> Iterator[tuple[str, Focus, str]]:
    """Yield each file that mentions some of the functions, which are given by path, and names their file.

    With it come the functions to run in it, and the path of the first file that it calls.
    """
    added = {file.path for file in changed if file.status == "added"}
    edited = [file.path for file in changed if file.status != "added"]
    words = {}
    for path, called in functions.items():
        # Older code gets to a new file only through an edit. New code is followed from its own requests.
        if path not in added or any(other.endswith(caller_suffixes(path)) for other in edited):
            # A function without a name is known to its callers by that of its module.
            words[path] = {name or basename(path).partition(".")[0] for name in called}
    if not words:
        return
    imported = [path for path in words if linking_of(path) == "imports"]
    suffixes = tuple({suffix for path in words.keys() - imported for suffix in caller_suffixes(path)})
    candidates = possible_importers(FileTree(head), imported)
    candidates += [path for path in head.files if path.endswith(suffixes)]
    names = {path: _names_that_show(path, head) for path in words}
    for caller, content in files_with(head, candidates, set().union(*words.values())):
        plain = content.replace(b"_", b"").lower()
        leading = {
            word: path
            for path in words
            if path != caller and _may_see(caller, plain, path, names[path])
            for word in words[path]
            if word.encode() in content
        }
        if leading:
            yield caller, Focus(leading=tuple(sorted(leading))), leading[min(leading)]


def _may_see(caller: str, plain_content: bytes, path: str, names: list[str]) -> bool:
    """Tell whether a file has one of another file's names, or shares a package with it."""
    if not caller.endswith(caller_suffixes(path)):
        return False
    if linking_of(path) == "packages" and dirname(caller) == dirname(path):
        return True
    return any(name and name.encode() in plain_content for name in names)


def _names_that_show(path: str, head: Snapshot) -> list[str]:
    """Return the names under which others can get at a file: its own, and perhaps its folder's."""
    own_name, folder = plain_name(path).removesuffix("impl"), dirname(path)
    linking = linking_of(path)
    if linking == "packages" or (linking == "imports" and _is_offered_by_its_folder(path, head)):
        return [own_name, plain_name(folder)]
    return [own_name]


def _is_offered_by_its_folder(path: str, head: Snapshot) -> bool:
    """Tell whether a file is its folder's index, or is named in that."""
    neighbours = (entry.path for entry in head.list_folder(dirname(path)))
    indexes = [other for other in neighbours if plain_name(other) in ("index", "init")]
    module = basename(path).partition(".")[0].encode()
    contents = head.read_many(indexes, skip_over=MAX_SOURCE_BYTES).values()
    return path in indexes or any(module in content for content in contents)
