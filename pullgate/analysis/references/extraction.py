"""Provides what every language needs to extract a file's facts: scopes, and a walk over the tree."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, ClassVar, Literal, cast

from tree_sitter import Node

from pullgate.analysis.languages.registry import language_of, module_of
from pullgate.analysis.references.facts import (
    CALL,
    FIXTURE,
    INSTANCE,
    Arguments,
    Context,
    Definition,
    Module,
    Reference,
    Use,
    is_attribute,
)
from pullgate.analysis.syntax.source import Source

_MAX_STEPS = 24
_MAX_NESTING = 4


def read_module(path: str, content: bytes, outline: bool, focus: list[int] | None = None) -> Module:
    """Extract a file's facts. This is a task for the isolated process.

    With a `focus`, which is a sorted list of lines, the functions that hold none of them are only outlined.
    """
    language = language_of(path, content)
    source = Source(path, language, content) if language else None
    extractor = module_of(source.language, "references") if source else None
    if source is None or extractor is None:
        return Module(is_dynamic=True)
    module: Module = extractor.Extractor(source, outline).extract(focus)
    # What a component or a page exports is decided by its framework.
    module.is_dynamic |= source.host is not None
    return module


class Scope:
    """Holds the names that a module, class, function or block binds."""

    def __init__(self, kind: Literal["module", "class", "function", "block"], parent: "Scope | None") -> None:
        self.kind = kind
        self.parent = parent
        self.names: dict[str, Definition] = {}

    def bind(self, name: str, definition: Definition) -> None:
        """Bind a name. If it is bound to two different things, only its existence stays known."""
        earlier = self.names.setdefault(name, definition)
        if earlier is definition or earlier.is_declared:
            return
        if earlier.kind == definition.kind == "value" and earlier.value == definition.value:
            return
        self.names[name] = Definition("value", earlier.line)

    def holder_of(self, name: str) -> "Scope | None":
        """Return the scope in which a name is found from here. Only a class's own body sees its names."""
        scope: Scope | None = self
        while scope is not None:
            if name in scope.names and (scope.kind != "class" or scope is self):
                return scope
            scope = scope.parent
        return None


class TreeWalker:
    """Walks a tree, calling the method `visit_TYPE` for each node that has one, and builds a `Module`.

    A reference is first written with the name that the code uses. Once the walk has seen every binding, a
    local name in it is replaced by what that variable holds.
    """

    NAMED_TYPE: ClassVar[re.Pattern[str]]
    """This matches an annotation that names one class, and captures that name."""
    WRAPPING_TYPES: ClassVar[tuple[tuple[re.Pattern[str], tuple[str, ...]], ...]]
    """Each pattern captures the type inside another, and comes with the steps that lead to the outer one."""

    def __init__(self, source: Source, outline: bool) -> None:
        self.source = source
        self.outline = outline
        self.scope = self.module_scope = Scope("module", None)
        self.module = Module(language=source.language, members=self.scope.names)
        self.context: Context = "plain"
        self._focus: list[int] | None = None
        self._unresolved: dict[int, tuple[Reference, Scope]] = {}
        self._reassigned: list[tuple[str, Scope, bool]] = []
        self._hoisted: dict[int, str] = {}
        self._namesakes: Counter[str] = Counter()
        self._visitors = _visitors_of(cast(type, type(self)))

    def extract(self, focus: list[int] | None) -> Module:
        """Walk the file and return its facts."""
        self._focus = focus
        root = self.source.root
        self.walk_children(root)
        self.finish()
        for name, scope, even_if_declared in self._reassigned:
            holder = scope.holder_of(name)
            if holder and (even_if_declared or not holder.names[name].is_declared):
                holder.names[name] = Definition("value", holder.names[name].line)
        for reference, _ in list(self._unresolved.values()):
            self._resolve(reference)
        if _may_hide_bindings(root):
            # Bindings may have been lost, so only the imports can be trusted.
            imports = [use for use in self.module.uses if use.reference.borrowed < 0]
            uses = [use for use in imports if use.reference.root == "import"]
            return Module(language=self.source.language, is_dynamic=True, uses=uses)
        self.module.uses = [use for use in self.module.uses if self._may_lead_somewhere(use.reference)]
        return self.module

    def _may_lead_somewhere(self, reference: Reference) -> bool:
        """Tell whether a reference can name anything in the repository, unlike `print` or a plain local."""
        module = self.module
        if reference.root == "unknown":
            return any(map(is_attribute, reference.steps))
        is_bound = reference.name in module.members or bool(module.stars) or module.is_dynamic
        if reference.root != "name" or is_bound or FIXTURE in reference.steps:
            return True
        own_steps = reference.steps[reference.borrowed :]
        # A built-in function such as `next` may give any object, whose attributes can be matched by name.
        return CALL in reference.steps[: max(0, reference.borrowed)] and any(map(is_attribute, own_steps))

    def finish(self) -> None:
        """Complete the facts after the walk."""

    def walk(self, node: Node | None) -> None:
        """Visit a node, or else its children."""
        if node is not None:
            self._visitors.get(node.type, type(self).walk_children)(self, node)

    def walk_children(self, node: Node) -> None:
        """Visit a node's children."""
        for child in node.named_children:
            visitor = self._visitors.get(child.type)
            if visitor is not None:
                visitor(self, child)
            elif child.child_count:
                self.walk_children(child)

    def text(self, node: Node | None) -> str:
        """Return a node's source."""
        return self.source.text[node.start_byte : node.end_byte].decode() if node else ""

    def line(self, node: Node) -> int:
        """Return the line on which a node starts."""
        return self.source.line_at(node.start_byte)

    @contextmanager
    def inside(self, kind: Literal["class", "function", "block"]) -> Iterator[Scope]:
        """Enter a new scope."""
        outer = self.scope
        self.scope = Scope(kind, outer)
        yield self.scope
        self.scope = outer

    @contextmanager
    def focused(self, function: Node, *, is_callback: bool = False) -> Iterator[None]:
        """Walk a function in full if it holds a line of the focus, and else in outline."""
        outline, focus = self.outline, self._focus
        if focus is not None and not outline:
            first, last = self.line(function), self.source.line_at(function.end_byte - 1)
            self.outline = bisect_left(focus, first) == bisect_right(focus, last)
            if self.outline:
                self.module.skipped.append((first, last))
        # Nested functions share variables, so they are walked together with the one around them. But a
        # callback at the top level is mostly a suite of tests, which can be as long as its file.
        if not is_callback:
            self._focus = None
        yield
        self.outline, self._focus = outline, focus

    @contextmanager
    def within(self, context: Context) -> Iterator[None]:
        """Give this context to the uses that are recorded meanwhile, unless they have one already."""
        outer = self.context
        if outer == "plain":
            self.context = context
        yield
        self.context = outer

    def scoped(self, reference: Reference, scope: Scope | None = None) -> Reference:
        """Note the scope in which the reference's name is to be looked up, and return the reference."""
        if reference.root == "name":
            self._unresolved[id(reference)] = reference, scope or self.scope
        return reference

    def use(self, reference: Reference, node: Node, context: Context = "plain") -> None:
        """Record that the code at `node` needs the reference."""
        if not self.outline:
            context = context if self.context == "plain" or context == "guess" else self.context
            self.module.uses.append(Use(self.scoped(reference), self.line(node), None, context))

    def call(self, reference: Reference, node: Node, arguments: Arguments, end: Node) -> None:
        """Record a call whose name is at `node`, and whose arguments end with the node `end`."""
        if not self.outline:
            last_line = self.source.line_at(end.end_byte - 1)
            self.module.uses.append(
                Use(self.scoped(reference), self.line(node), arguments, self.context, last_line)
            )

    def value(self, node: Node, reference: Reference | None = None) -> Definition:
        """Describe a variable that is bound at `node`."""
        if reference is None or reference.root == "unknown":
            return Definition("value", self.line(node))
        return Definition("value", self.line(node), value=self.scoped(reference))

    def instance_of(self, annotation: str) -> Reference | None:
        """Return a reference to an instance of the type, if the annotation names one, or a list of one."""
        steps: tuple[str, ...] = ()
        for _ in range(0 if annotation.isidentifier() else _MAX_NESTING):
            matches = ((pattern.fullmatch(annotation), added) for pattern, added in self.WRAPPING_TYPES)
            wrapping, added = next((each for each in matches if each[0]), (None, ()))
            if wrapping is None:
                break
            annotation, steps = wrapping[1], added + steps
        named = self.NAMED_TYPE.fullmatch(annotation)
        if named is None:
            return None
        name, *attributes = named[1].split(".")
        return self.scoped(Reference("name", name, (*attributes, INSTANCE, *steps)))

    def reassign(self, name: str, *, even_if_declared: bool = False) -> None:
        """Forget what a variable holds, in whichever scope it turns out to be bound."""
        self._reassigned.append((name, self.scope, even_if_declared))

    def note_awaited(self, operand: Node) -> None:
        """Forget what an awaited variable holds, since code that tests it knows that it is a promise."""
        if operand.type == "identifier":
            self.reassign(self.text(operand))

    def _resolve(self, reference: Reference) -> None:
        _, scope = self._unresolved.pop(id(reference), (None, None))
        holder = scope.holder_of(reference.name) if scope else None
        if holder is None or holder is self.module_scope:
            return
        definition = holder.names[reference.name]
        if definition.kind != "value":
            reference.name = self._hoist(reference.name, definition)
            return
        # While its value is resolved, a variable that is defined through itself finds this.
        reference.root = "unknown"
        if held := definition.value:
            self._resolve(held)
            if held.root != "unknown" and len(held.steps) < _MAX_STEPS:
                reference.root, reference.name = held.root, held.name
                reference.steps, reference.borrowed = held.steps + reference.steps, len(held.steps)

    def _hoist(self, name: str, definition: Definition) -> str:
        """Give a local function or class a name in the module, under which the index can find it."""
        if id(definition) not in self._hoisted:
            self._namesakes[name] += 1
            self._hoisted[id(definition)] = f"{name}@{self._namesakes[name]}"
            self.module.members[self._hoisted[id(definition)]] = definition
        return self._hoisted[id(definition)]


def _may_hide_bindings(root: Node) -> bool:
    """Tell whether a tree has a syntax error outside type parameters, where the grammar lacks newer forms."""
    pending = [root] if root.has_error else []
    while pending:
        node = pending.pop()
        damaged = [child for child in node.children if child.has_error]
        if node.is_error or not damaged:
            return True
        pending += (child for child in damaged if child.type != "type_parameters")
    return False


@cache
def _visitors_of(walker: type) -> dict[str, Callable[[Any, Node], object]]:
    """Map each type of node to the walker's method for it."""
    names = (name for name in dir(walker) if name.startswith("visit_"))
    return {name.removeprefix("visit_"): getattr(walker, name) for name in names}
