"""Compares two versions of a module, for the changes that could break the code that uses it."""

from collections.abc import Iterator
from posixpath import basename, dirname

from msgspec import Struct

from pullgate.analysis.references.arguments import accepts_all_calls_of
from pullgate.analysis.references.facts import Definition, Module
from pullgate.analysis.references.imports import ImportResolver

_CONSTRUCTORS = ("__init__", "constructor")


class Alteration(Struct, frozen=True):
    """Names something that a change removes or alters, by the word that its users must contain."""

    word: str
    old_path: str
    is_borrowed: bool = False
    """The module only imports the name, so most files that hold it mean another."""
    is_local: bool = False
    """It is defined inside a function, so no other file names it."""
    removed_method: Definition | None = None
    owner: str = ""


def module_word(path: str) -> str:
    """Return the word by which imports name a file."""
    stem = basename(path).partition(".")[0]
    return basename(dirname(path)) if stem in ("index", "__init__") else stem


def alterations(path: str, old: Module, new: Module, imports: ImportResolver) -> Iterator[Alteration]:
    """Yield what the new version of a module no longer offers as the old one did."""
    if old.is_commonjs != new.is_commonjs:
        yield Alteration(module_word(path), path)
    for name, definition in old.public.items():
        if name not in new.public and "@" not in name and not _is_from_a_library(path, definition, imports):
            yield _of_name(path, old, name)
    pairs = [(old.members, new.members), (old.exports or {}, new.exports or {})]
    for before, after in pairs:
        for name in sorted(before.keys() & after.keys()):
            if _differs(before[name], after[name]):
                yield _of_name(path, old, name)
            yield from _of_members(path, old, name, before[name], after[name])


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
    for name, member in old.members.items():
        successor = new.members.get(name)
        if successor is not None and not _differs(member, successor):
            continue
        if name in _CONSTRUCTORS:
            yield _of_name(path, module, owner)
        elif not name.endswith("__"):
            is_removed_method = successor is None and member.kind == "function"
            yield Alteration(name, path, removed_method=member if is_removed_method else None, owner=owner)
    if any(name in new.members and name not in old.members for name in _CONSTRUCTORS):
        yield _of_name(path, module, owner)


def _differs(old: Definition, new: Definition) -> bool:
    """Tell whether code that works with the old definition may fail with the new one."""
    if (old.kind, old.is_async, old.receiver) != (new.kind, new.is_async, new.receiver):
        return True
    if old.signature and new.signature and not accepts_all_calls_of(new.signature, old.signature):
        return True
    is_redirected = old.kind == "value" and new.value is not None and old.value != new.value
    return is_redirected or any(base not in new.bases for base in old.bases)


def _is_from_a_library(path: str, definition: Definition, imports: ImportResolver) -> bool:
    """Tell whether a Python module only imports this for itself. Most changes drop such an import."""
    value = definition.value
    if value is None or value.root != "import" or not path.endswith(".py") or path.endswith("__init__.py"):
        return False
    return imports.resolve(path, value.name) is None
