"""Extracts what Python code does to attributes through strings: `getattr`, `setattr`, patches and mocks."""

import builtins
import re

from tree_sitter import Node

from pullgate.analysis.languages.python import headers
from pullgate.analysis.languages.python.definitions import DefinitionWalker
from pullgate.analysis.references.facts import INSTANCE, Reference, dotted_name
from pullgate.analysis.syntax.tree import parts_of

# With these, SQLAlchemy gives a plain class an attribute for each column of a table.
_MAPS_A_CLASS = ("map_imperatively", "mapper")
_TESTS_FOR_ASYNC = ("iscoroutinefunction", "is_async_callable")
REFLECTION = frozenset(
    (
        *("isinstance", "hasattr", "getattr", "setattr", "__setattr__"),
        *("patch", "object", "import_module", "spy", *_MAPS_A_CLASS, *_TESTS_FOR_ASYNC),
    )
)
_DOTTED_NAME = re.compile(r"""(["'])([A-Za-z_]\w*(?:[.:][A-Za-z_]\w*)+)\1""")


class ReflectionWalker(DefinitionWalker):
    """Handles the calls that name attributes in strings. `references.Extractor` finds those calls."""

    def note_reflection(self, callee: Reference, function: str, listed: Node) -> None:
        """Note what a call says about the attributes that it names in strings, or about a type."""
        arguments = parts_of(listed)
        names = (callee.name, *callee.steps)
        is_builtin_setattr = names in (("setattr",), ("builtins", "setattr")) or function == "__setattr__"
        is_patch = "patch" in names[-2:] or (function in ("setattr", "spy") and not is_builtin_setattr)
        if arguments and function == "import_module":
            if dotted := dotted_string(self.text(arguments[0])):
                self.use(Reference("import", ".".join((dotted.name, *dotted.steps))), arguments[0], "patch")
        elif arguments and is_patch:
            self._note_patch(function, arguments, self.text(listed))
        elif arguments and function in _TESTS_FOR_ASYNC:
            self.module.probed.add(self.text(arguments[0]).rpartition(".")[2])
        elif len(arguments) >= 2:
            name = self.text(arguments[1]).strip("\"'")
            if function == "isinstance":
                self.reassign(self.text(arguments[0]), even_if_declared=True)
            elif function in ("hasattr", "getattr"):
                self.module.probed.add(name)
            elif is_builtin_setattr and arguments[1].type == "string" and name.isidentifier():
                self.module.assigned.add(name)
            elif is_builtin_setattr or function in _MAPS_A_CLASS:
                self.module.patched.append(self.scoped(headers.dotted_reference(arguments[0])))

    def _note_patch(self, function: str, arguments: list[Node], text: str) -> None:
        """Record the attribute that `mock.patch` or `monkeypatch` replaces, which has to exist."""
        place = arguments[0]
        target = dotted_string(self.text(place))
        if target is None and function != "patch" and len(arguments) > 1 and arguments[1].type == "string":
            place = arguments[1]
            target = headers.dotted_reference(arguments[0]).then(self.text(place).strip("\"'"))
        if target is None or not target.steps[-1].isidentifier():
            return
        name = target.steps[-1]
        # `patch` adds a built-in name such as `open` to a module by itself.
        if "create=True" in text or "raising=False" in text or hasattr(builtins, name):
            self.module.assigned.add(name)
        else:
            self.module.replaced.add(name)
            self.use(target, place, "patch")

    def note_mock(self, name: str) -> None:
        """Forget the class with which a parameter is annotated, since it is given a mock of that class."""
        variable = self.scope.names.get(name) if self.scope.kind == "function" else None
        if variable and variable.value and variable.value.steps[-1:] == (INSTANCE,):
            self.reassign(name, even_if_declared=True)


def dotted_string(literal: str) -> Reference | None:
    """Describe a string such as `"shop.cart.Cart"` or `"shop.cart:main"`, given with its quotes."""
    dotted = _DOTTED_NAME.fullmatch(literal)
    return dotted_name(dotted[2]) if dotted else None
