"""Decides whether a use that fails in the head is worth a comment, and whether it may block the change."""

import re

from msgspec import Struct

from pullgate.analysis import paths
from pullgate.analysis.references.facts import CALL, Module, Use, is_attribute
from pullgate.analysis.references.index import JAVASCRIPT_SUFFIXES
from pullgate.analysis.references.interface import Alteration
from pullgate.analysis.references.lookup import Place, Problem, inheritance_of
from pullgate.analysis.references.search import SEVERAL_WORDS

_EXPECTS_AN_ERROR = re.compile(rb"type: *ignore|pyright: *ignore|ty: *ignore|@ts-(?:ignore|expect-error)")


class Suspect(Struct):
    """Holds a use that is broken in the head."""

    path: str
    use: Use
    problem: Problem
    trail: list[Place]
    is_new: bool
    old_trail: list[Place] = []
    """The definitions that it passed in the base, if it worked there."""
    was_certain: bool = False


def is_worth_reporting(suspect: Suspect, content: bytes, altered: list[Alteration]) -> bool:
    """Tell whether the use's author would want to hear of the problem. `content` is that of its file."""
    problem, use = suspect.problem, suspect.use
    if use.context == "guarded" and (suspect.is_new or problem.kind not in ("module", "name")):
        return False
    nearby = content.split(b"\n", use.line)[max(0, use.line - 2) : use.line]
    if _EXPECTS_AN_ERROR.search(b"\n".join(nearby)):
        return False
    if problem.kind == "attribute" and not problem.is_certain:
        # The class has a base from a library, to which a removed override falls back.
        return _was_own_method(suspect, altered)
    # JavaScript reads a missing property as `undefined`, which code often counts on.
    is_lenient = problem.kind == "attribute" and _is_plain_read(suspect) and not suspect.old_trail
    return not is_lenient


def _was_own_method(suspect: Suspect, altered: list[Alteration]) -> bool:
    name = suspect.problem.name
    methods = [each.removed_method for each in altered if each.word == name and each.removed_method]
    return SEVERAL_WORDS.search(name) is not None and any(not each.is_forwarding for each in methods)


def is_provided_for(problem: Problem, use: Use, module: Module) -> bool:
    """Tell whether the file tests for the attribute, or replaces something on the way to it, as tests do."""
    if is_import_statement(use):
        return False
    return problem.name in module.probed or not module.assigned.isdisjoint(use.reference.steps)


def is_import_statement(use: Use) -> bool:
    """Tell whether the use is an import, which nothing that runs later can mend."""
    reference = use.reference
    return reference.root == "import" and len(reference.steps) <= 1 and reference.borrowed < 0


def _is_plain_read(suspect: Suspect) -> bool:
    """Tell whether JavaScript only reads the missing property, without calling it or looking into it."""
    steps = suspect.use.reference.steps
    return suspect.path.endswith(JAVASCRIPT_SUFFIXES) and steps[-2:] != (suspect.problem.name, CALL)


def is_certain(suspect: Suspect) -> bool:
    """Tell whether the use is sure to fail, so that the finding may block the change."""
    problem, owner = suspect.problem, suspect.problem.owner
    if suspect.use.context != "plain" or problem.is_indirect:
        return False
    if problem.kind == "module":
        return problem.is_certain or suspect.was_certain
    if not problem.is_certain:
        return False
    if problem.kind == "arguments":
        # Only TypeScript's compiler minds a wrong count, and it may not check this file.
        if suspect.path.endswith(JAVASCRIPT_SUFFIXES) and not suspect.path.endswith((".ts", ".tsx")):
            return False
    elif problem.kind == "attribute" and _is_plain_read(suspect):
        return False
    if owner is None or owner.kind == "module" or suspect.old_trail:
        return True
    # In a test, an object's collaborator may be a mock that `patch` put there.
    if paths.is_test(suspect.path) and sum(map(is_attribute, suspect.use.reference.steps)) > 1:
        return False
    # An annotation may be wrong, and a class without a constructor may be a mixin for others to complete.
    has_constructor = inheritance_of(owner.path).CONSTRUCTOR in owner.definition.members
    may_be_mixin = owner.origin == "self" and not has_constructor and problem.kind == "attribute"
    return owner.origin != "annotation" and owner.kind != "object" and not may_be_mixin
