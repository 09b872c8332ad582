"""Finds uses of a definition that a change removes, in the languages whose modules are not indexed."""

import re
from collections.abc import Callable, Iterator
from posixpath import basename, dirname

from pullgate.analysis import paths
from pullgate.analysis.languages.registry import language_of
from pullgate.analysis.references.breakage import Breakage, Edits
from pullgate.analysis.references.search import (
    READ_OCCURRENCES,
    SEVERAL_WORDS,
    Occurrence,
    files_with,
    within_budget,
)
from pullgate.change.model import FileChange
from pullgate.change.snapshot import Snapshot

# Each language is listed with those whose code can use its definitions.
_FAMILIES = {
    language: family
    for family in (
        ("go",),
        ("java", "kotlin"),
        ("c", "cpp"),
        ("csharp",),
        ("php",),
        ("ruby",),
        ("rust",),
        ("swift",),
    )
    for language in family
}
# Projects drop their own versions of these once the language provides them.
_BUILT_IN = ("min", "max", "clear", "any", "abs", "new", "main", "init", "to_string")
_ACCESSOR = re.compile(r"(?:get|set|is)([A-Z]\w*)")
_MAKES_ACCESSORS = re.compile(rb"@(?:lombok\.)?(?:Getter|Setter|Data|Value)\b(?!\(\")")
_OWN_OBJECT = ("this", "self", "Self", "static")


def has_plain_definitions(path: str) -> bool:
    """Tell whether this check, as opposed to the index of modules, covers the file's language."""
    return paths.is_source(path) and language_of(path, b"") in _FAMILIES


class DefinitionCheck:
    """Matches by name, so it asks that nothing else of that name is defined, and that the use fits."""

    def __init__(self, head: Snapshot, edits: Edits, is_checked: Callable[[str], bool]) -> None:
        self.left_out = 0
        self.failures: dict[str, str] = {}
        self._head = head
        self._edits = edits
        self._is_checked = is_checked

    def run(self, files: list[FileChange]) -> list[Breakage]:
        """Return the uses of what the change removes from these files."""
        removed = list(self._removed([file for file in files if has_plain_definitions(file.path)]))
        removed = [each for each in removed if not _is_generated_accessor(each, files)]
        if not removed:
            return []
        names = sorted({each.name for each in removed})
        languages = {member for each in removed for member in _family(each.path)}
        candidates = [path for path in self._head.files if _family(path)[0] in languages]
        contents, self.left_out = within_budget(files_with(self._head, candidates, names))
        results = READ_OCCURRENCES.run(contents, names)
        self.failures |= results.failures
        if self.left_out or results.failures:
            # The definition may have moved to a file that was not read.
            return []
        by_name: dict[str, list[Occurrence]] = {}
        for occurrence in (each for found in results.values() for each in found):
            by_name.setdefault(occurrence.name, []).append(occurrence)
        return [each for gone in removed for each in self._broken(gone, by_name.get(gone.name, []), contents)]

    def _removed(self, files: list[FileChange]) -> Iterator[Occurrence]:
        """Yield the definitions on removed lines, unless their file still defines the name."""
        for file in files:
            lines = {line.number: line.text for line in file.removed_lines()}
            words = sorted(set(re.findall(r"[A-Za-z_]\w+[?!]?", b" ".join(lines.values()).decode("latin-1"))))
            words = sorted({*words, *(word.rstrip("?!") for word in words)}.difference(_BUILT_IN))
            if file.old is None or not words:
                continue
            old_path = file.old_path
            before = READ_OCCURRENCES.run({old_path: file.old}, words)
            self.failures |= before.failures
            gone = [
                each for each in before.get(old_path, ()) if each.role == "definition" and each.line in lines
            ]
            if gone and file.new is not None:
                after = READ_OCCURRENCES.run({file.path: file.new}, sorted({each.name for each in gone}))
                kept = [each for each in after.get(file.path, ()) if each.role == "definition"]
                anything = {each.name for each in kept}
                functions = {each.name for each in kept if each.has_parentheses}
                gone = [
                    each
                    for each in gone
                    if each.name not in (functions if _is_apart_from_fields(each, file) else anything)
                ]
            yield from (each for each in gone if not each.is_override)

    def _broken(
        self, gone: Occurrence, found: list[Occurrence], contents: dict[str, bytes]
    ) -> Iterator[Breakage]:
        found = [each for each in found if _family(each.path) == _family(gone.path)]
        has_a_field = any(each.role == "definition" and not each.has_parentheses for each in found)
        if has_a_field and _is_apart_from_fields(gone, self._edits.by_old_path[gone.path]):
            found = [each for each in found if each.has_parentheses]
        # Each folder of Go is a namespace, so a function of the same name elsewhere is another function.
        is_in_package = gone.path.endswith(".go") and not gone.owners
        rivals = [each for each in found if each.role == "definition"]
        if is_in_package:
            rivals = [
                each
                for each in rivals
                if _folder_name(each.path) == _folder_name(gone.path) and not each.owners
            ]
        if rivals:
            found = self._named_through_its_type(gone, rivals, found)
        homes = {basename(gone.path).partition(".")[0], _folder_name(gone.path), *gone.owners}
        shadowed = {each.path for each in found if each.role == "binding"}
        shadowed |= {each.path for each in found if each.role == "import" and self._is_added(each)}
        cause = self._edits.removal(gone.path, gone.line)
        for use in found:
            is_hidden = use.path in shadowed and use.qualifier is None
            if use.role not in ("use", "import") or is_hidden or not self._is_checked(use.path):
                continue
            if not self._is_added(use) and _refers_to(gone, use, homes, contents[use.path], is_in_package):
                is_named_in_full = use.qualifier in homes or (is_in_package and use.qualifier is None)
                is_certain = is_in_package and is_named_in_full and use.path not in self._edits.by_new_path
                is_certain |= _is_private_member_in_go(gone, use)
                message = f"`{gone.name}` is no longer defined."
                yield Breakage(use.path, use.line, gone.name, message, is_certain, cause)

    def _named_through_its_type(
        self, gone: Occurrence, rivals: list[Occurrence], found: list[Occurrence]
    ) -> list[Occurrence]:
        """Return the uses such as `Cart::parse`, unless that type may get a member of this name elsewhere."""
        owner = gone.owners[0] if gone.owners else None
        file = self._edits.by_old_path[gone.path]
        for rival in rivals:
            # A base is named in the file that defines the type.
            may_be_a_base = not rival.owners or rival.owners[0].encode() in (file.new or b"")
            if may_be_a_base or rival.owners[0] == owner or self._is_added(rival):
                return []
        return [each for each in found if owner and each.role == "use" and each.qualifier == owner]

    def _is_added(self, occurrence: Occurrence) -> bool:
        """Tell whether the change wrote this use. Its author then meant something else of the same name."""
        return self._edits.addition(occurrence.path, occurrence.line) is not None


def _is_apart_from_fields(gone: Occurrence, file: FileChange) -> bool:
    """Tell whether this is a method of Java or Rust, for which a field of the same name is no substitute."""
    if not (gone.has_parentheses and gone.owners and file.path.endswith((".java", ".rs"))):
        return False
    # An annotation or a macro can make the method from the field.
    return not any(line.text.lstrip().startswith((b"@", b"#[")) for line in file.added_lines())


def _is_private_member_in_go(gone: Occurrence, use: Occurrence) -> bool:
    """Tell whether a use is of a member in lower case, which Go looks for in the same package alone."""
    is_member = gone.path.endswith(".go") and bool(gone.owners) and use.qualifier is not None
    return is_member and gone.name[0].islower() and dirname(use.path) == dirname(gone.path)


def _is_generated_accessor(gone: Occurrence, files: list[FileChange]) -> bool:
    """Tell whether Lombok or Kotlin now makes a Java getter or setter from a field."""
    accessor = _ACCESSOR.fullmatch(gone.name)
    if accessor is None or not gone.path.endswith(".java"):
        return False
    field = re.compile(rf"\b(?:is)?{accessor[1]}\b".encode(), re.IGNORECASE)
    for file in files:
        is_same_class = basename(file.path).partition(".")[0] == basename(gone.path).partition(".")[0]
        makes_accessors = file.path.endswith(".kt") or _MAKES_ACCESSORS.search(file.new or b"")
        if is_same_class and makes_accessors and field.search(file.new or b""):
            return True
    return False


def _refers_to(
    gone: Occurrence, use: Occurrence, homes: set[str], content: bytes, is_in_package: bool
) -> bool:
    """Tell whether a use can be taken to mean the removed definition, and not a library's."""
    is_neighbour = dirname(use.path) == dirname(gone.path)
    if use.qualifier in homes:
        return True
    if is_in_package:
        return is_neighbour and use.qualifier is None
    is_distinctive = SEVERAL_WORDS.search(gone.name) is not None
    if use.qualifier is None or use.qualifier in _OWN_OBJECT:
        names_its_home = any(home.encode() in content for home in gone.owners or homes)
        return (
            use.path == gone.path or names_its_home or (not gone.owners and (is_neighbour or is_distinctive))
        )
    is_on_another_type = use.qualifier[:1].isupper()
    return bool(gone.owners) and is_distinctive and not is_on_another_type


def _family(path: str) -> tuple[str, ...]:
    language = language_of(path, b"") if paths.is_source(path) else None
    return _FAMILIES.get(language or "", ("",))


def _folder_name(path: str) -> str:
    return basename(dirname(path))
