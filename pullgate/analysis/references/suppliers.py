"""Looks through the repository for code that supplies an attribute which its class seems to lack."""

import re
from collections.abc import Collection, Iterator

from pullgate.analysis import paths
from pullgate.analysis.references.facts import Module
from pullgate.analysis.references.index import PYTHON_SUFFIXES, RepositoryIndex
from pullgate.analysis.references.interface import module_word
from pullgate.analysis.references.lookup import Lookup
from pullgate.analysis.references.outcomes import Problem, Value
from pullgate.analysis.references.reach import possible_importers
from pullgate.analysis.references.search import files_with, lines_with, within_budget

_MAX_GENERATIONS = 4
_MISSING = ("attribute", "name")
# These run outside the isolated process, so whatever they repeat is bounded.
_SETS_ATTRIBUTE = re.compile(
    rb"""
    \. (?<! self\. ) (\w++)
    (?= \s{0,80} (?: [:,] [^\n=(]{0,200} | \?\? | \|\| )? = [^=]  # It is assigned, perhaps among others,
      | : \r? \n | \ in\ )                                       # or is the target of `with` or `for`.
    """,
    re.VERBOSE,
)
_NAMES_ATTRIBUTE = re.compile(rb"""attr_*\([^"']{0,200}["'](\w++)["']""")
_EXTENDS = re.compile(rb"class \w++(?:\[[^\n]{0,200}\])?\([^:]{0,500}|extends [^{]{0,500}")
_SETS_COMPUTED = re.compile(rb"\b(\w++)\[[^\n\]]{0,200}\] ?=[^=]")
_PATCHES_PYTHON = re.compile(
    rb"""setattr_*\((?!self,|cls,)[^,]{0,200},\s{0,80}+[^"']|map(?:_imperatively|per)\("""
)
_PATCHES_JAVASCRIPT = re.compile(
    rb"\.assign\((?!\{)|\.definePropert|prototype\[|setPrototypeOf|inherits\(|applyMixins"
)


class Suppliers:
    """Knows the files that name some problems' attributes or classes, and the subclasses in them."""

    def __init__(self, index: RepositoryIndex, problems: list[Problem], users: Collection[str]) -> None:
        """`users` are the files that have the problems, and have been read in full."""
        self._index = index
        self._users = users
        self._modules: dict[str, Module] = {}
        self._contents: dict[str, bytes] = {}
        self._classes: list[tuple[Value, list[Value | None]]] = []
        self.is_complete = True
        """False if there was too much to read, so that a supplier may have been missed."""
        # Nothing else changes what a method takes if the object's very class is known.
        problems = [
            each
            for each in problems
            if each.owner and (each.kind in _MISSING or each.owner.origin != "constructed")
        ]
        owners = [problem.owner for problem in problems if problem.owner]
        candidates = possible_importers(index.imports.tree, {each.path or "__init__.py" for each in owners})
        missing = {each.name for each in problems if each.kind in _MISSING}
        class_names = {owner.name for owner in owners if owner.kind != "module"}
        # A subclass's own subclasses name neither the attribute nor the first class. They are sought only
        # for the problems that no subclass has explained yet.
        for _ in range(_MAX_GENERATIONS):
            unread = [path for path in candidates if path not in self._modules]
            found = self._read(unread, missing, class_names)
            classes = {
                (each.owner.path, each.owner.name)
                for each in problems
                if each.owner
                and each.owner.origin != "constructed"
                and not self._subclass_differs(each.owner, each)
            }
            missing = set()
            class_names = {each.name for each, ancestry in found if _descends(ancestry, classes)}
            if not class_names:
                break

    def _read(
        self, candidates: list[str], attributes: set[str], class_names: set[str]
    ) -> list[tuple[Value, list[Value | None]]]:
        """Parse the files that may set one of the attributes, or extend or patch one of the classes."""
        files = files_with(self._index.snapshot, candidates, attributes | class_names)
        clues = {path: (content, _clues(path, content, attributes, class_names)) for path, content in files}
        contents, left_out = within_budget(
            (path, each[0]) for path, each in clues.items() if each[1] or path in self._users
        )
        self.is_complete &= not left_out
        modules = {
            path: self._index.skim(path, content, clues[path][1]) for path, content in contents.items()
        }
        self._modules |= modules
        self._contents |= contents
        classes = [each for path, module in modules.items() for each in _subclasses_in(path, module)]
        ancestries = self._index.settle(lambda each: Lookup(self._index).ancestry(each), classes)
        found = list(zip(classes, ancestries, strict=True))
        self._classes += found
        return found

    def may_supply(self, problem: Problem, user: str, *, was_defined: bool, is_import: bool) -> bool:
        """Tell whether other code may make the reference in the file `user` work after all."""
        owner = problem.owner
        if owner is None:
            return False
        # An object literal has to fit the very type that is declared.
        is_literal = problem.is_tolerated and owner.definition.is_type
        if owner.origin != "constructed" and not is_literal and self._subclass_differs(owner, problem):
            return True
        if problem.kind in ("arguments", "await") or (was_defined and owner.definition.is_type):
            return False
        for path, module in self._modules.items():
            if is_import and not self._adds_to_module(path, owner, problem.name):
                continue
            is_assigned = problem.name in module.assigned and _reaches(path, user)
            if is_assigned and not (was_defined and paths.is_test(path)):
                return True
        return False

    def may_make_up(self, problem: Problem, user: str, *, is_import: bool) -> bool:
        """Tell whether code sets attributes by computed names on the class or module that lacks one."""
        owner = problem.owner
        if owner is None or problem.kind not in _MISSING:
            return False
        return any(
            _reaches(path, user) and self._is_patched_in(path, module, owner)
            for path, module in self._modules.items()
            if not is_import or self._adds_to_module(path, owner, problem.name)
        )

    def _adds_to_module(self, path: str, module: Value, name: str) -> bool:
        """Tell whether a file uses the name on the module itself, or declares more of that module."""
        word = re.escape(module_word(module.path))
        form = rf"""\b{word}\.{re.escape(name)}\b|declare module ["'][^"']*\b{word}\b"""
        return re.search(form.encode(), self._contents[path]) is not None

    def _subclass_differs(self, owner: Value, problem: Problem) -> bool:
        """Tell whether a subclass, or another base of one, has its own version of the attribute."""
        for subclass, ancestry in self._classes:
            if not _descends(ancestry, {(owner.path, owner.name)}):
                continue
            # A dictionary's key, which is tolerated, can't come from a library's base.
            if problem.kind == "attribute" and owner.origin != "super" and not problem.is_tolerated:
                # What the class itself may inherit from an unknown base is already counted in the problem.
                lacks = self._index.settle(
                    lambda each: Lookup(self._index).lacks(each, problem.name), [subclass]
                )
                if problem.is_certain and not lacks[0]:
                    return True
            others = [each for each in ancestry if each and each.name != owner.name]
            if owner.origin == "super":
                # Only a subclass with several bases can put another class behind `super`.
                if any(len(each.definition.bases) > 1 for each in (subclass, *others[:-1])):
                    return True
                continue
            if any(problem.name in each.definition.members for each in others):
                return True
        return False

    def _is_patched_in(self, path: str, module: Module, owner: Value) -> bool:
        outcomes = self._index.settle(lambda each: Lookup(self._index).follow(path, each), module.patched)
        patched = [outcome.value for outcome in outcomes if outcome.value]
        return any((each.path, each.name) == (owner.path, owner.name) for each in patched)


def _reaches(path: str, user: str) -> bool:
    """Tell whether what one file sets can matter to another. A test's stand-ins are for that test alone."""
    return path == user or not paths.is_test(path) or path.endswith("conftest.py")


def _clues(path: str, content: bytes, attributes: set[str], class_names: set[str]) -> set[int]:
    """Return the lines at which a file may supply an attribute, judging by their text."""
    lines = lines_with(content, _SETS_ATTRIBUTE, attributes) | lines_with(
        content, _NAMES_ATTRIBUTE, attributes
    )
    if b"declare module" in content or b"declare global" in content:
        lines.add(1)
    names = {name.encode() for name in class_names if name.encode() in content}
    if not names:
        return lines
    is_python = path.endswith(PYTHON_SUFFIXES)
    lines |= lines_with(content, _PATCHES_PYTHON if is_python else _PATCHES_JAVASCRIPT)
    if not is_python:
        # This finds `cart[key] = value` as well as `Cart[key] = value`.
        lines |= lines_with(content.lower(), _SETS_COMPUTED, {name.decode().lower() for name in names})
    is_extended = any(name in header for header in _EXTENDS.findall(content) for name in names)
    is_renamed = any(form % name in content for form in (b"%b as ", b"= %b\n", b"= %b\r") for name in names)
    if is_extended or is_renamed:
        lines |= lines_with(content, _EXTENDS)
    return lines


def _subclasses_in(path: str, module: Module) -> Iterator[Value]:
    for name, definition in module.members.items():
        if definition.kind == "class" and definition.bases:
            yield Value("class", path, name.partition("@")[0], definition)


def _descends(ancestry: list[Value | None], classes: set[tuple[str, str]]) -> bool:
    return any(each is not None and (each.path, each.name) in classes for each in ancestry[1:])
