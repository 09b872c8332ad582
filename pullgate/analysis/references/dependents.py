"""Finds, by their text alone, the files that may use something which a change alters."""

from collections import defaultdict
from collections.abc import Iterator
from posixpath import basename, dirname

from pullgate.analysis.patterns import compiled
from pullgate.analysis.references.file_tree import FileTree
from pullgate.analysis.references.interface import Alteration, module_word
from pullgate.analysis.references.reach import possible_importers
from pullgate.analysis.references.search import SEVERAL_WORDS, files_with, lines_naming

_MAX_RE_EXPORTS = 4
_PASSES_ON_ALL = r"import \*|export \*"
_MAY_PASS_ON = rf"{_PASSES_ON_ALL}|export (?:type )?\{{|module\.exports|__all__"
# These import a package's entry file from inside the package, without naming it.
_FROM_INSIDE = (b"from . ", b"from .. ", b'"."', b"'.'", b'".."', b"'..'", b'./"', b"./'", b"/index")


def possible_users(tree: FileTree, altered: list[Alteration]) -> Iterator[tuple[str, bytes]]:
    """Yield the path and content of each such file, the neighbours of the altered ones first.

    A name of several words is evidence enough. One like `logger` or `get` is in every other file, so a file
    must also name its class, its module, or a module that passes it on.
    """
    is_for_tests = all(each.is_from_a_library for each in altered)
    folders = {dirname(each.old_path) for each in altered}
    candidates = possible_importers(tree, {each.old_path for each in altered})
    if is_for_tests:
        candidates = [path for path in candidates if "test" in path]
    candidates.sort(key=lambda path: path.rpartition("/")[0] not in folders)
    patched = [each for each in altered if each.is_from_a_library]
    altered = [each for each in altered if not each.is_from_a_library]
    vague = {(each.word, each.old_path, each.owner) for each in altered if not _is_telling(each)}
    words = {each.word for each in altered} | {module_word(path) for _, path, _ in vague}
    words |= {module_word(each.old_path) for each in patched}
    contents = dict(files_with(tree.snapshot, candidates, words))

    clues_by_word: dict[str, set[bytes]] = defaultdict(set)
    relays = {path: content for path, content in contents.items() if vague and _may_pass_on(path, content)}
    for word, path, owner in vague:
        clues_by_word[word] |= _ways_to(path, (owner or word).encode(), relays)
        clues_by_word[word].update([owner.partition("@")[0].encode()] if owner else [])
    # The empty clue is in every file.
    clues_by_word.update((each.word, {b""}) for each in altered if _is_telling(each))
    for path, content in contents.items():
        present = ((word, clues) for word, clues in clues_by_word.items() if word.encode() in content)
        words = {word for word, clues in present if any(clue in content for clue in clues)}
        if lines_naming(content, words) or any(_may_patch(content, each) for each in patched):
            yield path, content


def _may_patch(content: bytes, imported: Alteration) -> bool:
    """Tell whether a file reaches a module's import through it, as `patch("shop.cart.time")` does."""
    module, name = module_word(imported.old_path), imported.word
    texts = (f"{module}.{name}", f'{module}, "{name}"', f"{module}, '{name}'")
    return any(text.encode() in content for text in texts)


def _is_telling(alteration: Alteration) -> bool:
    """Tell whether a file that holds the word is likely to mean this."""
    is_distinctive = SEVERAL_WORDS.search(alteration.word) is not None and not alteration.is_borrowed
    return is_distinctive or alteration.word == module_word(alteration.old_path)


def _is_entry_file(path: str) -> bool:
    return basename(path).startswith(("__init__.", "index."))


def _may_pass_on(path: str, content: bytes) -> bool:
    return _is_entry_file(path) or compiled(_MAY_PASS_ON).search(content) is not None


def _ways_to(path: str, name: bytes, relays: dict[str, bytes]) -> set[bytes]:
    """Return the words by which a file can be imported, directly or through those that pass on its name."""
    reached = {path}
    for _ in range(_MAX_RE_EXPORTS):
        words = {module_word(each).encode() for each in reached}
        found = {
            relay
            for relay, content in relays.items()
            if any(word in content for word in words)
            if name in content or compiled(_PASSES_ON_ALL).search(content)
        }
        if found <= reached:
            break
        reached |= found
    return words.union(_FROM_INSIDE) if any(map(_is_entry_file, reached)) else words
