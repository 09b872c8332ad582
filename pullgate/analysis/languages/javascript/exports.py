"""Extracts what a JavaScript or TypeScript file imports and exports, in either module system."""

import re

from tree_sitter import Node

from pullgate.analysis.references.extraction import TreeWalker
from pullgate.analysis.references.facts import AWAIT, CALL, INFERRED, ITEM, Definition, Reference
from pullgate.analysis.syntax.source import Source
from pullgate.analysis.syntax.tree import field, parts_of

_EXPORTS_ITSELF = re.compile(rb"(?:\bmodule\.|(?<![.\w]))exports(?:\s*[=,)\[;|]|\n)")
_EXPORTED_NAME = re.compile(rb"\bexports\.([\w$]+)\s*=[^=]")
_SEE_THROUGH = ("parenthesized_expression", "non_null_expression", "satisfies_expression")


class ModuleWalker(TreeWalker):
    """Handles the statements that connect a file to others. `references.Extractor` adds the rest."""

    def __init__(self, source: Source, outline: bool) -> None:
        super().__init__(source, outline)
        self.exports: dict[str, Definition] = {}
        self.imported: set[str] = set()
        self._is_es_module = False
        self._commonjs_assignments = 0

    def finish(self) -> None:
        """Decide whether the list of exports is complete."""
        module, text = self.module, self.source.text
        module.exports = self.exports
        if self._is_es_module and not self._commonjs_assignments:
            module.is_dynamic |= ".d." in self.source.path
            return
        module.is_commonjs = True
        for found in _EXPORTED_NAME.finditer(text):
            self.exports.setdefault(
                found[1].decode(), Definition("value", self.source.line_at(found.start()))
            )
        is_passed_around = len(_EXPORTS_ITSELF.findall(text)) > self._commonjs_assignments
        # An empty file may be a placeholder that a build fills in, and AMD's `define` exports too.
        is_plain_script = bool(module.members) and b"export" not in text and b"define(" not in text
        is_unclear = self._commonjs_assignments > 1 or not (self.exports or module.value or is_plain_script)
        module.is_dynamic |= is_passed_around or is_unclear

    def string(self, node: Node | None) -> str:
        """Return the content of a string literal, or the text of any other node."""
        return self.text(node).strip("\"'")

    def reference(self, node: Node | None) -> Reference:
        """Describe an expression, in which `require` and `import()` stand for the module that they load."""
        if node is None:
            return Reference("unknown")
        match node.type:
            case "identifier" | "this" | "super" | "shorthand_property_identifier":
                return Reference("name", self.text(node))
            case "member_expression":
                parts = node.children
                return self.reference(parts[0]).then(self.text(parts[-1]))
            case "call_expression" | "new_expression":
                function = self.reference(field(node, "function", "constructor"))
                if function.name == "require" and (specifier := self.loaded_by(node, "require")):
                    return Reference("import", specifier)
                return function.then(CALL)
            case "subscript_expression" if node.children[-2].type != "string":
                return self.reference(node.children[0]).then(ITEM)
            case "binary_expression" if node.children[-1].type == "new_expression":
                # In `store ?? new Store()`, whatever is done with the result has to work for the default.
                if node.children[-2].type in ("??", "||"):
                    return self.reference(node.children[-1]).then(INFERRED)
            case "await_expression":
                if specifier := self.loaded_by(node.named_children[-1], "import"):
                    return Reference("import", specifier)
                return self.reference(node.named_children[-1]).then(AWAIT)
            case kind if kind in _SEE_THROUGH:
                return self.reference(node.named_children[0])
        return Reference("unknown")

    def loaded_by(self, call: Node, loader: str) -> str | None:
        """Return the specifier if this is a call of `require` or `import` with a fixed one."""
        function = field(call, "function")
        if function is None or function.type == "member_expression" or self.text(function) != loader:
            return None
        arguments = parts_of(field(call, "arguments"))
        is_fixed = bool(arguments) and arguments[0].type == "string"
        # A `require` that was made for another folder or context follows other rules.
        return self.string(arguments[0]) if is_fixed and not self._has_own_require() else None

    def _has_own_require(self) -> bool:
        return self.scope.holder_of("require") is not None and b"(import.meta.url)" not in self.source.text

    def visit_import_statement(self, node: Node) -> None:
        """Record and bind what a statement imports."""
        self._is_es_module = True
        specifier = self.string(field(node, "source"))
        self.imported.add(specifier)
        is_for_types = self.text(node).startswith("import type ") or self.source.path.endswith(".d.ts")
        with self.within("typing" if is_for_types else "plain"):
            self.use(Reference("import", specifier), field(node, "source") or node)
            clauses = (child for child in node.named_children if child.type == "import_clause")
            for part in (part for clause in clauses for part in parts_of(clause)):
                if part.type == "identifier":
                    self._import(part, specifier, "default")
                elif part.type == "namespace_import":
                    self._import(part.named_children[0], specifier)
                for item in parts_of(part) if part.type == "named_imports" else ():
                    self._import(
                        field(item, "alias", "name") or item, specifier, self.string(field(item, "name"))
                    )

    def _import(self, local: Node, specifier: str, *steps: str) -> None:
        self.use(Reference("import", specifier, steps), local)
        self.scope.bind(self.text(local), self.value(local, Reference("import", specifier, steps)))

    def visit_export_statement(self, node: Node) -> None:
        """Record what a statement exports."""
        if self.scope is not self.module_scope:
            self.walk_children(node)
            return
        self._is_es_module = True
        tokens = {child.type for child in node.children}
        declaration = field(node, "declaration")
        if source := field(node, "source"):
            self._export_from(node, source, tokens)
        elif declaration is not None:
            self.walk(declaration)
            for name in self._declared_names(declaration):
                exported = "default" if "default" in tokens else self.text(name)
                self.exports[exported] = self.value(name, Reference("name", self.text(name)))
        elif "default" in tokens:
            self.exports["default"] = self.describe(field(node, "value"), node)
        elif "export_clause" in tokens:
            for item in self._listed(node):
                local = Reference("name", self.text(field(item, "name")))
                self.exports[self.string(field(item, "alias", "name"))] = self.value(item, local)
        else:
            self.module.is_dynamic = True

    def _export_from(self, node: Node, source: Node, tokens: set[str]) -> None:
        specifier = self.string(source)
        self.use(Reference("import", specifier), source)
        if "*" in tokens:
            self.module.stars.append(specifier)
        for child in node.named_children:
            if child.type == "namespace_export":
                self.exports[self.string(child.children[-1])] = self.value(
                    child, Reference("import", specifier)
                )
        for item in self._listed(node):
            reference = Reference("import", specifier, (self.string(field(item, "name")),))
            self.use(reference, item)
            self.exports[self.string(field(item, "alias", "name"))] = self.value(item, reference)

    def _listed(self, statement: Node) -> list[Node]:
        clauses = (child for child in statement.named_children if child.type == "export_clause")
        return [item for clause in clauses for item in parts_of(clause)]

    def _declared_names(self, declaration: Node) -> list[Node]:
        if name := field(declaration, "name"):
            return bound_names(name) if name.type.endswith("pattern") else [name]
        if declaration.type == "import_alias":
            return declaration.named_children[:1]
        return [name for part in parts_of(declaration) for name in self._declared_names(part)]

    def assign_export(self, target: Node, value: Node | None) -> bool:
        """Handle an assignment to `module.exports` or one of its names. Return False for any other."""
        name = self.text(target).removeprefix("module.")
        if self.scope is not self.module_scope or not re.fullmatch(r"exports(?:\.[\w$]+)?", name):
            return False
        definition = self.describe(value, target)
        if name != "exports":
            exported = name.removeprefix("exports.")
            self.exports[exported] = self.value(target) if exported in self.exports else definition
            return True
        self._commonjs_assignments += 1
        # After `const api = module.exports = {}`, names can be added through the variable.
        statement = target.parent.parent if target.parent else None
        self.module.is_dynamic |= statement is None or statement.type != "expression_statement"
        if definition.kind == "object":
            self.exports |= definition.members
            self.module.is_dynamic |= definition.is_dynamic
        else:
            self.module.members["exports@"] = definition
            self.module.value = Reference("name", "exports@")
        return True

    def describe(self, value: Node | None, place: Node) -> Definition:
        """Walk an expression, and describe the variable at `place` that is bound to it."""
        raise NotImplementedError


def bound_names(pattern: Node | None) -> list[Node]:
    """List the identifiers that a parameter or a destructuring pattern binds."""
    if pattern is None:
        return []
    if pattern.type in ("identifier", "shorthand_property_identifier_pattern"):
        return [pattern]
    if pattern.type.endswith(("assignment_pattern", "pair_pattern", "_parameter")):
        return bound_names(field(pattern, "pattern", "left", "value"))
    if pattern.type.endswith("pattern"):
        return [name for part in parts_of(pattern) for name in bound_names(part)]
    return []
