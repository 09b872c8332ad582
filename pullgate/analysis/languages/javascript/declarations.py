"""Extracts TypeScript's interfaces, type aliases and enums, and what an annotation says about a value."""

import re

from tree_sitter import Node

from pullgate.analysis.languages.javascript.exports import ModuleWalker
from pullgate.analysis.references.extraction import Scope
from pullgate.analysis.references.facts import (
    LIST,
    MAPPING,
    PARTIAL,
    Definition,
    Parameter,
    Reference,
    Signature,
)
from pullgate.analysis.syntax.source import Source
from pullgate.analysis.syntax.tree import field, parts_of

_NULLISH = re.compile(r"^:|\s|\|\s*(?:null|undefined)\b")
_PROMISE = re.compile(r":\s*Promise<((?:(?!>\s*[|&]\s*\w+<).)*)>", re.DOTALL)
_TYPE_OF_A_SCHEMA = re.compile(r"z\.(?:infer|input|output)<typeof (\w+)>")
_NAMED_TYPES = ("type_identifier", "nested_type_identifier", "generic_type")


class TypeWalker(ModuleWalker):
    """Handles the parts of a file that exist only for TypeScript's compiler."""

    NAMED_TYPE = re.compile(r"([\w.]+)(?:<[^|&]*>)?")
    WRAPPING_TYPES = (
        (re.compile(r"(?:Array|ReadonlyArray|Set|ReadonlySet)<([^|&]+)>"), (LIST,)),
        (re.compile(r"(?:readonly)?([^|&]+)\[\]"), (LIST,)),
        (re.compile(r"(?:Record|Map|ReadonlyMap)<[\w.]+,([^|&]+)>"), (MAPPING,)),
        (re.compile(r"(?:Readonly|Required|NonNullable)<([^|&]+)>"), ()),
        (re.compile(r"Partial<([^|&]+)>"), (PARTIAL,)),
    )

    def __init__(self, source: Source, outline: bool) -> None:
        super().__init__(source, outline)
        self._schemas: dict[str, Definition] = {}

    def typed(self, annotation: Node | None, place: Node) -> Definition:
        """Describe a variable at `place` that has this type, or this annotation."""
        text = self.text(annotation)
        declared = self.instance_of(_NULLISH.sub("", text)) if text else None
        return Definition("value", self.line(place), value=declared, is_declared=declared is not None)

    def header(self, function: Node, parameters: list[Node], *, is_async: bool) -> Definition:
        """Describe a function by its parameters and its return type."""
        returned = self.text(field(function, "return_type"))
        promised = _PROMISE.fullmatch(returned)
        if promised:
            returned = promised[1]
        definition = Definition(
            "function",
            self.line(function),
            self.source.line_at((field(function, "parameters") or function).end_byte - 1),
            value=self.instance_of(_NULLISH.sub("", returned)) if returned else None,
            is_async=is_async or promised is not None,
            # An interface has no other way to say that a method is async.
            is_declared=promised is not None and not is_async and function.type != "method_signature",
        )
        if self.source.language != "javascript":
            definition.signature = self._signature(parameters)
            named = (each for each in parameters if self.text(field(each, "pattern")) != "this")
            definition.parameter_types = [self.parameter_type(field(each, "type"), each) for each in named]
        return definition

    def parameter_type(self, annotation: Node | None, place: Node) -> Definition:
        """Describe what a parameter takes. Unlike a variable's, its type is kept if written in place."""
        written = annotation
        if annotation and annotation.type == "type_annotation":
            written = annotation.children[-1]
        if written is not None and written.type == "object_type":
            return self._object_type(written, [written])
        return self.typed(annotation, place)

    def _signature(self, parameters: list[Node]) -> Signature:
        found: list[Parameter] = []
        for parameter in parameters:
            name = self.text(field(parameter, "pattern") or parameter)
            if name.startswith("..."):
                return Signature(tuple(found), takes_any_count=True)
            may_be_void = re.search(r"(?:^:|\|)\s*void\b", self.text(field(parameter, "type"))) is not None
            is_optional = parameter.type == "optional_parameter" or field(parameter, "value") is not None
            if name != "this":
                shown = name if name.isidentifier() else "{…}"
                found.append(Parameter(shown, not (is_optional or may_be_void), by_keyword=False))
        return Signature(tuple(found))

    def bind_type_parameters(self, node: Node) -> None:
        """Bind the `T` of a generic declaration, which hides any type of that name."""
        for parameter in parts_of(field(node, "type_parameters")):
            self.scope.bind(self.text(field(parameter, "name")), self.value(parameter))

    def visit_interface_declaration(self, node: Node) -> None:
        """Bind an interface with its members."""
        clauses = (child for child in node.named_children if child.type == "extends_type_clause")
        bases = [base for clause in clauses for base in parts_of(clause)]
        with self.inside("block"):
            self.bind_type_parameters(node)
            definition = self._object_type(node, [field(node, "body") or node, *bases])
        self.scope.bind(self.text(field(node, "name")), definition)

    def visit_type_alias_declaration(self, node: Node) -> None:
        """Bind a type alias. Its members are known if it is an object type, or an intersection with one."""
        parts, pending = [], [field(node, "value") or node]
        while pending:
            part = pending.pop()
            if part.type == "intersection_type":
                pending += parts_of(part)
            else:
                parts.append(part)
        definition = self.value(node)
        if inferred := _TYPE_OF_A_SCHEMA.fullmatch(self.text(field(node, "value"))):
            definition = self._schemas.get(inferred[1], definition)
        elif any(part.type == "object_type" for part in parts):
            with self.inside("block"):
                self.bind_type_parameters(node)
                definition = self._object_type(node, parts)
        self.scope.bind(self.text(field(node, "name")), definition)

    def note_schema(self, name: str, value: Node | None) -> None:
        """Note the keys of a variable that is `z.object({…})`, for the type that Zod infers from it."""
        if value is None or self.scope is not self.module_scope or value.type != "call_expression":
            return
        shapes = parts_of(field(value, "arguments")) if self.text(value.children[0]) == "z.object" else []
        pairs = parts_of(shapes[0]) if shapes and shapes[0].type == "object" else []
        keys = [field(pair, "key") or pair for pair in pairs]
        if keys and all(key.type.endswith(("property_identifier", "string")) for key in keys):
            members = {
                self.string(key): Definition("value", self.line(key), is_optional=True) for key in keys
            }
            self._schemas[name] = Definition("class", self.line(value), members=members, is_type=True)

    def _object_type(self, node: Node, parts: list[Node]) -> Definition:
        """Describe a type that has the members of all its parts, each a list of members or another type."""
        members = Scope("class", None)
        last_line = self.source.line_at(node.end_byte - 1)
        definition = Definition("class", self.line(node), last_line, members=members.names, is_type=True)
        for part in parts:
            if part.type not in ("object_type", "interface_body"):
                definition.bases.append(self._named_type(part))
                continue
            for member in parts_of(part):
                name = field(member, "name")
                if name is None or name.type in ("computed_property_name", "identifier"):
                    # An index signature allows any name, and a call signature makes it a function.
                    definition.is_dynamic = True
                else:
                    members.bind(self.string(name), self._type_member(member))
        return definition

    def _type_member(self, member: Node) -> Definition:
        tokens = {child.type for child in member.children}
        if member.type == "method_signature" and tokens.isdisjoint(("get", "set")):
            definition = self.header(member, parts_of(field(member, "parameters")), is_async=False)
        else:
            definition = self.typed(field(member, "type"), member)
        definition.is_optional = "?" in tokens
        return definition

    def _named_type(self, node: Node) -> Reference:
        if node.type not in _NAMED_TYPES:
            return Reference("unknown")
        name, *steps = self.text(node).partition("<")[0].split(".")
        return self.scoped(Reference("name", name, tuple(steps)))

    def visit_enum_declaration(self, node: Node) -> None:
        """Bind an enum with its members."""
        members = {
            self.string(field(each, "name") or each): self.value(each)
            for each in parts_of(field(node, "body"))
        }
        self.scope.bind(
            self.text(field(node, "name")), Definition("object", self.line(node), members=members)
        )

    def visit_function_signature(self, node: Node) -> None:
        """Bind a name that TypeScript declares without code, and of which nothing more is recorded."""
        self.scope.bind(self.text(field(node, "name")), self.value(node))

    visit_internal_module = visit_module = visit_function_signature

    def visit_ambient_declaration(self, node: Node) -> None:
        """Note the members that `declare module` adds to another file's classes."""
        self.module.assigned.update(re.findall(r"([\w$]+)\??[:(<]", self.text(node)))
        for part in parts_of(node):
            # These endings take in `lexical_declaration` and `variable_declaration`.
            declarators = parts_of(part) if part.type.endswith(("l_declaration", "e_declaration")) else []
            for each in (part, *declarators):
                self.scope.bind(self.text(field(each, "name")), self.value(each))

    def visit_type_annotation(self, node: Node) -> None:
        """Skip a type, in which a name is not read at run time."""

    visit_type_arguments = visit_type_query = visit_type_parameters = visit_type_annotation
    visit_function_type = visit_object_type = visit_tuple_type = visit_type_annotation
    visit_constructor_type = visit_nested_type_identifier = visit_jsx_closing_element = visit_type_annotation
