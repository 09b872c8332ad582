"""Decides whether a use that fails in the head is worth a comment, and whether it may block the change."""

import re

from msgspec import Struct

from pullgate.analysis import paths
from pullgate.analysis.references.facts import CALL, FIXTURE, LITERAL, Module, Use, is_attribute, key_step
from pullgate.analysis.references.index import JAVASCRIPT_SUFFIXES, PYTHON_SUFFIXES, TYPESCRIPT_SUFFIXES
from pullgate.analysis.references.interface import Alteration
from pullgate.analysis.references.lookup import inheritance_of
from pullgate.analysis.references.outcomes import Place, Problem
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


def is_wrong_in_itself(suspect: Suspect) -> bool:
    """Tell whether a use that didn't work in the base either is new, and is known to fail."""
    problem = suspect.problem
    # Plain JavaScript may leave out an argument that is needed only on a path which the call doesn't take.
    is_untyped_call = problem.kind == "arguments" and suspect.path.endswith(JAVASCRIPT_SUFFIXES)
    is_untyped_call &= not any(each.path.endswith(TYPESCRIPT_SUFFIXES) for each in suspect.trail[-1:])
    return suspect.is_new and problem.is_certain and suspect.use.context != "guess" and not is_untyped_call


def is_worth_reporting(suspect: Suspect, content: bytes, altered: list[Alteration]) -> bool:
    """Tell whether the use's author would want to hear of the problem. `content` is that of its file."""
    problem, use = suspect.problem, suspect.use
    if use.context == "guarded" and (suspect.is_new or problem.kind not in ("module", "name")):
        return False
    if use.context == "guess" and suspect.is_new:
        return False
    # A string or a keyword, unlike an attribute, may still reach what has become an alias.
    is_by_name = use.context == "guess" or (problem.kind == "attribute" and problem.is_tolerated)
    if is_by_name and any(each.has_alias and each.word == problem.name for each in altered):
        return False
    if problem.kind == "await" and any(
        each.gains_a_decorator for each in altered if each.word == problem.name
    ):
        return False
    if key_step(problem.name) in use.reference.steps and _sets_or_tests_key(content, problem.name):
        return False
    if use.reference.steps == (FIXTURE,):
        # A plugin may have a fixture of the same name, which a deleted one only overrode.
        return any(each.is_renamed for each in altered if each.word == problem.name)
    # A test can empty this in order to make an abstract class.
    if problem.kind == "arguments" and b"__abstractmethods__" in content:
        return False
    nearby = content.split(b"\n", use.line)[max(0, use.line - 2) : use.line]
    if _EXPECTS_AN_ERROR.search(b"\n".join(nearby)):
        return False
    if use.reference.steps[-1:] == (LITERAL,) and paths.is_test(suspect.path):
        # Tests are often run without a type check, and fill in only the part of an object that they need.
        return problem.kind == "attribute" and bool(suspect.old_trail)
    if problem.kind == "attribute" and not suspect.old_trail and _may_be_filled_in(problem):
        return False
    if problem.may_be_inherited:
        return any(_was_its_own(each) for each in altered if each.word == problem.name)
    # JavaScript reads a missing property as `undefined`, which code often counts on.
    is_lenient = _is_plain_read(suspect) and not suspect.path.endswith(TYPESCRIPT_SUFFIXES)
    return not is_lenient or bool(suspect.old_trail)


def _sets_or_tests_key(content: bytes, key: str) -> bool:
    forms = (f"{key}{quote}{rest}" for quote in "'\"" for rest in ("] = ", " in ", " not in "))
    return any(form.encode() in content for form in forms)


def _may_be_filled_in(problem: Problem) -> bool:
    """Tell whether the class is an empty holder, or gives its object to a function that may add to it."""
    owner = problem.owner
    if owner is None or owner.kind != "instance" or owner.definition.is_type:
        return False
    return owner.definition.is_handed_over or not (owner.definition.members or owner.definition.bases)


def _was_its_own(removed: Alteration) -> bool:
    """Tell whether a name that a class or module has lost is unlikely to be one that a library has too."""
    old = removed.old
    if old is None or removed.new is not None or removed.may_have_moved or old.is_forwarding:
        return False
    is_field = (
        bool(removed.owner)
        and old.kind == "value"
        and removed.word not in ("id", "objects", "query", "metadata")
    )
    return is_field or SEVERAL_WORDS.search(removed.word) is not None


def is_provided_for(suspect: Suspect, module: Module, altered_words: set[str]) -> bool:
    """Tell whether the file tests for the attribute, or replaces something on the way to it, as tests do."""
    problem, use = suspect.problem, suspect.use
    if is_import_statement(use):
        return False
    steps = use.reference.steps
    on_the_way = {*steps[: steps.index(problem.name)]} if problem.name in steps else {*steps}
    if not on_the_way.isdisjoint(module.assigned) or not on_the_way.isdisjoint(module.replaced):
        return True
    if problem.kind != "attribute" and problem.kind != "name":
        # Outside tests, what is assigned under a method's name is mostly a field of another class.
        may_be_replaced = problem.name in module.assigned and (suspect.is_new or paths.is_test(suspect.path))
        return may_be_replaced or problem.name in module.replaced or problem.name in module.probed
    # In JavaScript, `if (cart.isPaid)` mostly asks for the value, which is lost with a removed property.
    was_removed = problem.name in altered_words and not suspect.is_new
    if was_removed and suspect.path.endswith(JAVASCRIPT_SUFFIXES):
        return problem.name in module.assigned and not (problem.owner and problem.owner.definition.is_type)
    return problem.name in module.probed or problem.name in module.assigned


def may_be_supplied(suspect: Suspect) -> bool:
    """Tell whether another file could give the class or module what the use misses.

    An import can get a name from `config.DB = …` or `declare module`, but hardly one that used to be defined.
    """
    if not is_import_statement(suspect.use):
        return True
    return suspect.problem.kind == "name" and not suspect.old_trail


def is_import_statement(use: Use) -> bool:
    """Tell whether the use is an import, which nothing later in its own file can mend."""
    reference = use.reference
    return reference.root == "import" and len(reference.steps) <= 1 and reference.borrowed < 0


def _is_plain_read(suspect: Suspect) -> bool:
    """Tell whether JavaScript only reads the missing property, without calling it."""
    is_called = suspect.use.reference.steps[-2:] == (suspect.problem.name, CALL)
    return (
        suspect.problem.kind == "attribute" and suspect.path.endswith(JAVASCRIPT_SUFFIXES) and not is_called
    )


def is_certain(suspect: Suspect, altered: list[Alteration]) -> bool:
    """Tell whether the use is sure to fail, so that the finding may block the change."""
    problem, owner, context = suspect.problem, suspect.problem.owner, suspect.use.context
    # A stale patch fails its test in Python, while JavaScript's runners let a mock name anything.
    is_stale_patch = context == "patch" and bool(suspect.old_trail) and suspect.path.endswith(PYTHON_SUFFIXES)
    if (context != "plain" and not is_stale_patch) or problem.is_indirect or problem.is_tolerated:
        return False
    if problem.kind == "module":
        return problem.is_certain or suspect.was_certain
    if owner is not None and owner.definition.is_type:
        return False
    # A method that overrides a library's may be deleted, but it can't be given another name.
    is_renamed = any(each.is_renamed and each.word == problem.name for each in altered)
    is_own_method = problem.may_be_inherited and is_renamed and owner is not None and owner.is_certain
    if not problem.is_certain and not is_own_method:
        return False
    if _is_plain_read(suspect) or (
        problem.kind == "arguments" and not suspect.path.endswith(PYTHON_SUFFIXES)
    ):
        # Only TypeScript's compiler minds these, and it often leaves tests out.
        is_typed = all(each.endswith(TYPESCRIPT_SUFFIXES) for each in (suspect.path, suspect.trail[-1].path))
        if not is_typed or paths.is_test(suspect.path) or (_is_plain_read(suspect) and not suspect.old_trail):
            return False
    if owner is None or owner.kind == "module" or suspect.old_trail:
        return True
    # In a test, an object's collaborator may be a mock that `patch` put there.
    if paths.is_test(suspect.path) and sum(map(is_attribute, suspect.use.reference.steps)) > 1:
        return False
    # An annotation may be wrong, and a class without a constructor may be a mixin for others to complete.
    has_constructor = inheritance_of(owner.path).CONSTRUCTOR in owner.definition.members
    may_be_mixin = owner.origin == "super" or (owner.origin == "self" and not has_constructor)
    if (may_be_mixin or not owner.definition.members) and problem.kind == "attribute":
        return False
    return owner.origin != "annotation" and owner.kind != "object"
