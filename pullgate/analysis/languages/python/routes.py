"""Extracts the names that Flask and Django give to routes, and the places that build a URL from one."""

import re

from tree_sitter import Node

from pullgate.analysis.references.routes import Route, Routes
from pullgate.analysis.syntax.source import Source
from pullgate.analysis.syntax.tree import ancestors, field, parts_of, text_of

_DECORATORS = ("route", "get", "post", "put", "patch", "delete", "websocket", "api_route")
_FLASK_RULES = ("add_url_rule", "add_resource", "add_api_route", "add_route", "mount", "Route", "Mount")
_DJANGO_RULES = ("path", "re_path", "url")
_NAMESPACES = ("Blueprint", "register_blueprint", "include")
_USES = ("url_for", "reverse", "reverse_lazy", "redirect")
_CALL = re.compile(
    rf"\b({'|'.join(_DECORATORS + _FLASK_RULES + _DJANGO_RULES + _NAMESPACES + _USES)})\(".encode()
)
_APP_NAME = re.compile(rb"""(?m)^app_name *= *["']([\w-]+)["']""")
_TEMPLATE_COMMENT = re.compile(rb"(?s)\{#.{0,5000}?#\}|\{% ?comment.{0,5000}?endcomment ?%\}")
_TEMPLATE_USE = re.compile(rb"""(?:\b(url_for)\(\s*|\{%-?\s*url\s+)["']([\w.:-]+)["']\s*[^\s~+|]""")


def read_routes(path: str, content: bytes) -> Routes:
    """Read a Python file or a template. This is a task for the isolated process."""
    if not path.endswith(".py"):
        return _read_template(content)
    source = Source(path, "python", content)
    routes = Routes()
    app_name = _APP_NAME.search(source.text)
    if app_name:
        routes.namespaces.append(Route(app_name[1].decode(), source.line_at(app_name.start())))
    blueprints: dict[str, str] = {}
    for word in _CALL.finditer(source.text):
        line_start = source.text.rfind(b"\n", 0, word.start()) + 1
        if not _may_be_about_a_route(word[1].decode(), source.text[line_start : word.start()], source.text):
            continue
        bracket = source.root.descendant_for_byte_range(word.end() - 1, word.end())
        call = bracket.parent.parent if bracket and bracket.type == "(" and bracket.parent else None
        if call is None or call.type != "call":
            continue
        function, line = word[1].decode(), source.line_at(word.start())
        if function in _USES:
            name = _argument(call, 0, "endpoint") or ""
            if re.fullmatch(r"[\w.:-]+", name):
                routes.uses.append(Route(name, line, is_flask=function == "url_for"))
        elif function in _NAMESPACES:
            name = _argument(call, 0 if function == "Blueprint" else None, "name", "namespace") or ""
            routes.namespaces += [Route(name, line)] if name else []
            if name and function == "Blueprint":
                blueprints[text_of(field(call.parent, "left"))] = name
        elif function in _DJANGO_RULES:
            if name := _argument(call, None, "name") or "":
                routes.defined.append(Route(name, line, app_name[1].decode() if app_name else None))
        elif named := _flask_endpoint(call, function):
            namespace = blueprints.get(text_of(field(field(call, "function"), "object")))
            routes.defined.append(Route(named[0], source.line_at(named[1].start_byte), namespace))
        elif function in _FLASK_RULES:
            routes.is_dynamic = True
    return routes


def _may_be_about_a_route(function: str, start_of_line: bytes, text: bytes) -> bool:
    """Rule out most calls of `get`, `path` and their like by their text, so that their file isn't parsed."""
    if function in _DECORATORS:
        return start_of_line.lstrip().startswith(b"@")
    return function not in _DJANGO_RULES or b"name=" in text or b"name =" in text


def _flask_endpoint(call: Node, function: str) -> tuple[str, Node] | None:
    """Return the name of the endpoint that a call registers, and the node that gives it."""
    is_decorator = call.parent is not None and call.parent.type == "decorator"
    if function in _DECORATORS and not is_decorator:
        return None
    if name := _argument(call, 1 if function == "add_url_rule" else None, "endpoint", "name"):
        return name, call
    if is_decorator:
        decorated = next((each for each in ancestors(call) if each.type == "decorated_definition"), None)
        view = field(field(decorated, "definition"), "name")
        return (text_of(view), view) if view else None
    if view_class := re.search(r"""\.as_view\(\s*["'](\w+)["']""", text_of(call)):
        return view_class[1], call
    arguments = parts_of(field(call, "arguments"))
    if function == "add_resource" and arguments:
        return text_of(arguments[0]).rpartition(".")[2].lower(), call
    return None


def _argument(call: Node, position: int | None, *keywords: str) -> str | None:
    """Return an argument that is a plain string, given by position or by one of the keywords."""
    for at, argument in enumerate(parts_of(field(call, "arguments"))):
        is_keyword = argument.type == "keyword_argument"
        if text_of(field(argument, "name")) in keywords if is_keyword else at == position:
            literal = re.fullmatch(r"""(["'])([^"']*)\1""", text_of(field(argument, "value") or argument))
            return literal[2] if literal else None
    return None


def _read_template(content: bytes) -> Routes:
    text = _TEMPLATE_COMMENT.sub(lambda comment: b"\n" * comment[0].count(b"\n"), content)
    routes = Routes()
    line, position = 1, 0
    for use in _TEMPLATE_USE.finditer(text):
        line += text.count(b"\n", position, use.start())
        position = use.start()
        routes.uses.append(Route(use[2].decode(), line, is_flask=bool(use[1])))
    return routes
