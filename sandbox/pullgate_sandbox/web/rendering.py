"""Declares a page, and renders its template and Markdown."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import jinja2
from markdown_it import MarkdownIt
from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from pullgate_sandbox.errors import Refusal
from pullgate_sandbox.model.clock import iso
from pullgate_sandbox.model.repository import Repository
from pullgate_sandbox.model.world import World

POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'"
HIDDEN = re.compile(r"<!--.*?-->", re.DOTALL)
UNSAFE_TAG = re.compile(r"<(?!/?(?:details|summary|sub|sup|b|i|em|strong|code|kbd|del|s|br)>|details open>)")
PAGES: list[Route] = []


@dataclass(slots=True)
class Visit:
    world: World
    request: Request
    form: Mapping[str, Any]

    def __getitem__(self, name: str) -> str:
        """A value from the path, the form or the query; empty when it is absent."""
        return str({**self.request.query_params, **self.form, **self.request.path_params}.get(name, ""))

    @property
    def repository(self) -> Repository:
        return self.world.repository(f"{self['owner']}/{self['repo']}")


View = Callable[[Visit], Response]


def page(method: str, path: str) -> Callable[[View], View]:
    def register(view: View) -> View:
        async def endpoint(request: Request) -> Response:
            world: World = request.app.state.world
            is_json = "json" in request.headers.get("content-type", "")
            form = await request.json() if is_json else await request.form()
            try:
                with world.lock:
                    return view(Visit(world, request, form))
            except Refusal as refusal:
                return notice(refusal.message, *(refusal.errors or ()), status=refusal.status)

        PAGES.append(Route(path, endpoint, methods=[method]))
        return view

    return register


def pages() -> list[Route]:
    """Paths that start with a word come before those that start with an account's name."""
    return sorted(PAGES, key=lambda route: route.path.startswith("/{"))


def _safe_html(renderer: Any, tokens: Any, index: int, *_: Any) -> str:
    return UNSAFE_TAG.sub("&lt;", HIDDEN.sub("", tokens[index].content))


@cache
def _templates() -> jinja2.Environment:
    markdown = MarkdownIt("commonmark", {"breaks": True}).enable(["table", "strikethrough"]).disable("image")
    for rule in ("html_block", "html_inline"):
        markdown.add_render_rule(rule, _safe_html)
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), autoescape=True, undefined=jinja2.StrictUndefined
    )
    templates.filters |= {"markdown": lambda text: Markup(markdown.render(text or "")), "iso": iso}
    return templates


def render(template: str, status: int = 200, /, **values: Any) -> Response:
    text = _templates().get_template(f"{template}.html").render(values)
    return HTMLResponse(text, status, {"content-security-policy": POLICY})


def notice(title: str, *lines: object, status: int = 200) -> Response:
    return render("notice", status, title=title, lines=lines)
