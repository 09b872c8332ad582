"""Searches code for a pattern with ast-grep, and tells a pattern that can never match."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, product

from ast_grep_py import Pattern, SgNode, SgRoot

from pullgate.analysis.languages import registry
from pullgate.analysis.languages.language import Language

# A piece of code is valid if it parses in one of these places, of which each language has a few.
_PLACES = (
    "%s\n",
    "%s;\n",
    "<?php %s\n",
    "<?php %s;\n",
    "<?php class C { %s }\n",
    "class C { %s }\n",
    "class C { void f() { %s; } }\n",
    "void f() { %s; }\n",
    "fn f() { %s; }\n",
    "func f() { %s }\n",
    "x = %s\n",
    "x = { %s }\n",
    "{ %s }\n",
    "[%s]\n",
    "class C { void f() { var x = %s; } }\n",
    "var x %s\n",
)
_AFTER_A_DECORATOR = ("\ndef f(): pass", "\nclass C {}")
# What `$NAME` and `$$$NAME` may stand for.
_ONE_NODE = ("x", "X", "$x", '"x"')
_ANY_NODES = ("", "x", "x;", "$x", '"x"')


def parse(text: str, grammar: str) -> SgNode:
    """Return the root of a text's tree, given ast-grep's name for its language."""
    return SgRoot(text, grammar).root()


def find(root: SgNode, code: str, language: Language) -> list[SgNode]:
    """Return the nodes that a pattern matches, which are none if ast-grep refuses it."""
    try:
        # Alone, `log(value)` reads as a conversion in Go and as a declaration in C.
        if language.call_context and re.fullmatch(r"(?s)[\w$.>-]+\(.*\)", code):
            context = language.call_context % code
            return root.find_all(
                pattern=Pattern(context=context, selector="call_expression", strictness=None)
            )
        return root.find_all(pattern=code)
    except RuntimeError:
        return []


@lru_cache(maxsize=256)
def can_match(code: str, language_name: str) -> bool:
    """Tell whether a pattern finds valid code that is made from it. ast-grep itself accepts broken ones."""
    language = registry.all_languages()[language_name]
    is_decorator = code.startswith(("@", "#["))
    pieces = [code, *(code + definition for definition in _AFTER_A_DECORATOR if is_decorator)]
    for text in chain.from_iterable(map(_instances, pieces)):
        root = parse(text, language.ast_grep_name or language.name)
        if find(root, code, language) and _is_valid(root):
            return True
    return False


def _instances(code: str) -> Iterator[str]:
    yield from (place % code for place in _PLACES)
    for one, several in product(_ONE_NODE, _ANY_NODES):
        instance = re.sub(r"\$\$\$[A-Z_\d]*", several, code)
        instance = re.sub(r"\$\$?[A-Z_][A-Z_\d]*\b", one, instance)
        yield from (place % instance for place in _PLACES)


def _is_valid(node: SgNode) -> bool:
    """Tell whether the parser neither skipped text nor made up a missing token."""
    if node.kind() == "ERROR" or (not node.text() and not node.is_named()):
        return False
    return all(map(_is_valid, node.children()))
