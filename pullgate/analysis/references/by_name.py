"""Finds the uses of an altered member on objects whose class is not known, where nothing else has its name.

A library may have a member of the same name, so these are never certain. A name of one word, or one that the
method itself passes on to another object, is too likely to be a library's.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

from pullgate.analysis.references.affected import Followed
from pullgate.analysis.references.breakage import Breakage, Edits
from pullgate.analysis.references.calls import mismatch
from pullgate.analysis.references.facts import CALL, CONSUME, DISCARD, Definition, Use
from pullgate.analysis.references.index import PYTHON_SUFFIXES
from pullgate.analysis.references.interface import Alteration, module_word
from pullgate.analysis.references.lookup import inheritance_of
from pullgate.analysis.references.search import SEVERAL_WORDS


def matched_by_name(
    altered: list[Alteration], unresolved: list[Followed], contents: Mapping[str, bytes], edits: Edits
) -> Iterator[Breakage]:
    """Yield the `unresolved` uses that an alteration breaks. `contents` has every file with such a name."""
    members: dict[str, list[Alteration]] = defaultdict(list)
    for each in altered:
        if each.owner and each.old and not each.is_local and SEVERAL_WORDS.search(each.word):
            members[each.word].append(each)
    uses: dict[str, list[Followed]] = defaultdict(list)
    for followed in unresolved:
        if followed.use.context not in ("plain", "patch"):
            continue
        for step in sorted(members.keys() & followed.unknown_steps):
            # What comes from a library is taken for the repository's object only in a file that knows of it.
            if followed.outcome.value is None or _knows_owner(contents[followed.path], members[step][0]):
                uses[step].append(followed)

    for name, named in uses.items():
        alterations = members[name]
        is_passed_on = any(
            each.may_have_moved or each.gains_a_decorator or (each.old and each.old.is_forwarding)
            for each in alterations
        )
        if is_passed_on or inheritance_of(alterations[0].old_path).is_builtin_attribute(name):
            continue
        if all(each.new is None for each in alterations):
            yield from _uses_of_removed(alterations[0], named, contents, edits)
        elif _count_functions(name, contents) <= len(alterations):
            yield from _calls_of_altered(alterations, named, edits)


def _uses_of_removed(
    removed: Alteration, uses: list[Followed], contents: Mapping[str, bytes], edits: Edits
) -> Iterator[Breakage]:
    name, owner = removed.word, removed.owner.partition("@")[0]
    if removed.old is None or _is_defined(name, contents):
        return
    message = f"`{owner}` has no attribute `{name}`, and no other class has."
    cause = edits.removal(removed.old_path, removed.old.line)
    for each in uses:
        # A Django migration gets each model as it was at the time, with the fields that it had then.
        if b"apps.get_model(" in contents[each.path]:
            continue
        # Data from a library or a server has fields of all kinds, so a field needs more evidence.
        knows_owner = _knows_owner(contents[each.path], removed)
        if removed.old.kind == "function" or name.startswith("_") or knows_owner:
            yield Breakage(each.path, each.use.line, name, message, False, cause)


def _knows_owner(content: bytes, member: Alteration) -> bool:
    """Tell whether a file names a member's class or module."""
    words = member.owner.partition("@")[0], module_word(member.old_path)
    return any(word.encode() in content for word in words)


def _calls_of_altered(
    alterations: list[Alteration], uses: list[Followed], edits: Edits
) -> Iterator[Breakage]:
    """Yield the calls that fit an old version of the method, and none of the new ones."""
    first = alterations[0]
    versions = [(each.old, each.new) for each in alterations if each.old and each.new]
    for followed in uses:
        is_python = followed.path.endswith(PYTHON_SUFFIXES)
        faults = [_fault(new, first.word, followed.use, is_python) for _, new in versions]
        worked = any(not _fault(old, first.word, followed.use, is_python) for old, _ in versions)
        if worked and all(faults):
            cause = edits.header_edit(first.old_path, *versions[0])
            yield Breakage(
                followed.path, followed.use.line, first.word, f"`{first.word}` {faults[0]}.", False, cause
            )


def _fault(method: Definition, name: str, use: Use, is_python: bool) -> str | None:
    steps = use.reference.steps
    if steps[-2:] == (name, CALL) and method.signature and use.arguments:
        return mismatch(method.signature, use.arguments, is_bound=method.receiver != "none")
    is_not_awaited = steps[-1] == CONSUME or (steps[-1] == DISCARD and is_python)
    if steps[-3:-1] == (name, CALL) and method.is_async and is_not_awaited:
        return "is async, and is called without `await`"
    return None


def _is_defined(name: str, contents: Mapping[str, bytes]) -> bool:
    """Tell whether any file may define the name, as a function, a field or a key."""
    word = re.escape(name)
    pattern = re.compile(rf"(?<![.\w]){word}\s*[(:=?<,]|\.{word}\s*(?::[^\n=]{{1,200}})?=[^=]".encode())
    return any(name.encode() in content and pattern.search(content) for content in contents.values())


def _count_functions(name: str, contents: Mapping[str, bytes]) -> int:
    """Count the places that look like the definition of a function or method of this name."""
    modifiers = r"(?:(?:export|static|public|private|protected|async|def|function) )*"
    pattern = re.compile(rf"(?m)^[ \t]*{modifiers}{re.escape(name)}\s*[(<:]".encode())
    return sum(len(pattern.findall(content)) for content in contents.values() if name.encode() in content)
