"""Compares two versions of a module, for the changes that could break the code that uses it."""

from collections.abc import Iterator
from posixpath import basename, dirname

from msgspec import Struct
from msgspec.structs import replace

from pullgate.analysis.references.calls import accepts_all_calls_of
from pullgate.analysis.references.facts import FIELDS, Definition, Module
from pullgate.analysis.references.imports import ImportResolver

_CONSTRUCTORS = ("__init__", "constructor", FIELDS)
# Python's code declares things with these, so no test replaces what it imports from them.
_DECLARATION_MODULES = (
    "typing",
    "typing_extensions",
    "collections.abc",
    "abc",
    "dataclasses",
    "enum",
    "functools",
)


class Alteration(Struct, frozen=True):
    """Names something that a change removes or alters, by the word that its users must contain."""

    word: str
    old_path: str
    is_borrowed: bool = False
    """The module only imports the name, so most files that hold it mean another."""
    is_local: bool = False
    """It is defined inside a function, so no other file names it."""
    is_from_a_library: bool = False
    """The module only imported it from a library, so nothing but a test's `patch` names it there."""
    owner: str = ""
    """The class, object or function of which it is a member."""
    old: Definition | None = None
    new: Definition | None = None
    may_have_moved: bool = False
    """Its class or module has got other bases or star imports, or may now make it up."""
    has_alias: bool = False
    """Its file still offers the name as a string."""
    is_of_a_type: bool = False
    is_renamed: bool = False
    """The method's class has a new one with the same parameters, or the fixture's file has a new one."""

    @property
    def gains_a_decorator(self) -> bool:
        """Tell whether the function is newly wrapped, perhaps in order to keep its callers working."""
        return bool(self.old and self.new and self.new.is_wrapped and not self.old.is_wrapped)


def module_word(path: str) -> str:
    """Return the word by which imports name a file."""
    stem = basename(path).partition(".")[0]
    return basename(dirname(path)) if stem in ("index", "__init__") else stem


def alterations(path: str, old: Module, new: Module, imports: ImportResolver) -> Iterator[Alteration]:
    """Yield what the new version of a module no longer offers as the old one did."""
    if old.is_commonjs != new.is_commonjs:
        yield Alteration(module_word(path), path)
    gains_a_fixture = any(each.is_fixture for name, each in new.public.items() if name not in old.public)
    for name, definition in old.public.items():
        is_never_patched = definition.value is not None and definition.value.name in _DECLARATION_MODULES
        if name not in new.public and "@" not in name and not (is_never_patched and path.endswith(".py")):
            is_from_a_library = _is_from_a_library(path, definition, imports)
            may_have_moved = old.is_dynamic != new.is_dynamic or old.stars != new.stars
            removed = replace(_of_name(path, old, name), is_from_a_library=is_from_a_library)
            is_renamed = definition.is_fixture and gains_a_fixture
            yield replace(removed, old=definition, may_have_moved=may_have_moved, is_renamed=is_renamed)
    pairs = [(old.members, new.members), (old.exports or {}, new.exports or {})]
    retyped = set()
    for before, after in pairs:
        for name in sorted(before.keys() & after.keys()):
            was, becomes = before[name], after[name]
            if _differs(was, becomes):
                yield replace(_of_name(path, old, name), old=was, new=becomes)
            yield from _of_members(path, old, name, was, becomes)
            if _needs_more(was, becomes) or _is_made_differently(was, becomes):
                retyped.add(name)
    # Code gives an object literal to a function, or makes a subclass, without naming the altered class.
    for name, definition in old.members.items() if retyped else ():
        is_derived = any(base.name in retyped for base in definition.bases)
        if name in retyped or is_derived or _takes_one_of(definition, retyped):
            yield _of_name(path, old, name)
        for method, member in definition.members.items():
            if _takes_one_of(member, retyped):
                yield Alteration(method, path, owner=name)


def _needs_more(old: Definition, new: Definition) -> bool:
    """Tell whether an object literal that fits the old type may not fit the new one."""
    if not (old.is_type and new.is_type):
        return False
    required = [{name for name, each in side.members.items() if not each.is_optional} for side in (old, new)]
    return not required[1] <= required[0] or not old.members.keys() <= new.members.keys()


def _is_made_differently(old: Definition, new: Definition) -> bool:
    """Tell whether a call that fits a class's old constructor may not fit its new one."""
    for name, member in new.members.items():
        if member.is_abstract and not (name in old.members and old.members[name].is_abstract):
            return True
    shared = old.members.keys() & new.members.keys() & set(_CONSTRUCTORS)
    return any(_differs(old.members[name], new.members[name]) for name in shared)


def _takes_one_of(function: Definition, types: set[str]) -> bool:
    return any(each.value is not None and each.value.name in types for each in function.parameter_types)


def _of_name(path: str, module: Module, name: str) -> Alteration:
    default = module.public.get("default")
    whole = module.members.get("exports@") or default
    is_default = whole is not None and whole.value is not None and whole.value.name == name
    if name in ("default", "exports@") or is_default:
        # Its importers choose their own name for it.
        return Alteration(module_word(path), path)
    definition = module.members.get(name)
    is_imported = (
        definition is not None and definition.value is not None and definition.value.root == "import"
    )
    is_passed_on = is_imported and not basename(path).startswith(("__init__.", "index."))
    is_local = "@" in name
    return Alteration(name.partition("@")[0], path, is_borrowed=is_passed_on, is_local=is_local)


def _of_members(
    path: str, module: Module, owner: str, old: Definition, new: Definition
) -> Iterator[Alteration]:
    may_have_moved = old.bases != new.bases or old.is_dynamic != new.is_dynamic
    is_local = "@" in owner and (old.is_type or old.kind == "object") and owner != "exports@"
    added_signatures = [each.signature for name, each in new.members.items() if name not in old.members]
    for name, member in old.members.items():
        successor = new.members.get(name)
        if successor is not None and not _differs(member, successor):
            continue
        if name in _CONSTRUCTORS:
            yield replace(_of_name(path, module, owner), old=member, new=successor)
        elif not name.endswith("__"):
            is_renamed = (
                successor is None and member.signature is not None and member.signature in added_signatures
            )
            altered = Alteration(name, path, is_local=is_local, owner=owner, old=member, new=successor)
            # Django gives a model `author_id` for its foreign key `author`.
            is_a_key = path.endswith(".py") and name.endswith("_id") and name[:-3] in new.members
            yield replace(
                altered,
                may_have_moved=may_have_moved or is_a_key,
                is_of_a_type=old.is_type,
                is_renamed=is_renamed,
            )
    if any(name in new.members and name not in old.members for name in _CONSTRUCTORS):
        yield _of_name(path, module, owner)
    for was, becomes in zip(old.parameter_types, new.parameter_types, strict=False):
        yield from _of_members(path, module, owner, was, becomes) if was.is_type and becomes.is_type else ()


def _differs(old: Definition, new: Definition) -> bool:
    """Tell whether code that works with the old definition may fail with the new one."""
    if (old.kind, old.is_async, old.receiver) != (new.kind, new.is_async, new.receiver):
        return True
    if new.returns_nothing and not old.returns_nothing:
        return True
    if old.result_count and new.result_count not in (0, old.result_count):
        return True
    if old.signature and new.signature and not accepts_all_calls_of(new.signature, old.signature):
        return True
    if any(map(_needs_more, old.parameter_types, new.parameter_types)):
        return True
    is_redirected = old.kind == "value" and new.value is not None and old.value != new.value
    return is_redirected or any(base not in new.bases for base in old.bases)


def _is_from_a_library(path: str, definition: Definition, imports: ImportResolver) -> bool:
    """Tell whether a Python module only imports this for itself. Most changes drop such an import."""
    value = definition.value
    if value is None or value.root != "import" or not path.endswith(".py") or path.endswith("__init__.py"):
        return False
    return imports.resolve(path, value.name) is None
