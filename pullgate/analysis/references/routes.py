"""Finds the Flask and Django route names that are used, but no longer exist."""

import re
from collections.abc import Callable, Iterator, Mapping

from msgspec import Struct

from pullgate.analysis.patterns import compiled
from pullgate.analysis.references.breakage import Breakage, Cause, Edits
from pullgate.analysis.references.search import files_with, within_budget
from pullgate.analysis.syntax.tasks import Task
from pullgate.change.model import FileChange
from pullgate.change.snapshot import Snapshot

_SUFFIXES = (".py", ".html", ".htm", ".jinja", ".jinja2", ".j2", ".txt", ".xml")
_ABOUT_ROUTES = r"url_for|\breverse|\{%-? *url |flask|django\.urls|urlpatterns|\.route\("
_WORDS = (
    *("url_for", "reverse", "reverse_lazy", "redirect", "{% url", "{%url", "{%- url"),
    *("flask", "Blueprint", "route", "add_url_rule", "add_resource", "urlpatterns", "APIRouter", "FastAPI"),
)


class Route(Struct, frozen=True):
    """Holds the name of a route or namespace, where it is defined or used."""

    name: str
    line: int
    namespace: str | None = None
    """A defined route's blueprint or application, if its own file says which."""
    is_flask: bool = False


class Routes(Struct):
    """Holds what one file says about routes."""

    defined: list[Route] = []
    namespaces: list[Route] = []
    uses: list[Route] = []
    is_dynamic: bool = False
    """The file registers routes whose names it computes."""


_READ_ROUTES = Task("pullgate.analysis.languages.python.routes:read_routes", Routes)


class _Table:
    """Holds the routes of one side of a change."""

    def __init__(self, files: Mapping[str, Routes]) -> None:
        self.namespaces = {
            each.name: (path, each) for path, file in files.items() for each in file.namespaces
        }
        self.is_closed = any(file.defined for file in files.values())
        self.is_closed &= not any(file.is_dynamic for file in files.values())
        self._defined: dict[str, list[tuple[str, Route]]] = {}
        for path, file in files.items():
            for route in file.defined:
                self._defined.setdefault(route.name, []).append((path, route))

    def find(self, use: Route) -> tuple[str, Route] | None:
        """Return the path and definition of the route that a use names."""
        namespace, name = _split(use)
        if namespace and namespace not in self.namespaces:
            return None
        own_names = {route.namespace for routes in self._defined.values() for _, route in routes}
        for path, route in self._defined.get(name, ()):
            # A blueprint or an application can also be registered under a second name.
            is_second_name = bool(namespace) and namespace not in own_names
            if route.namespace in (None, namespace) or use.name.startswith(".") or is_second_name:
                return path, route
        return None


class RouteCheck:
    """Compares the route names that code and templates use with those that are registered."""

    def __init__(self, head: Snapshot, edits: Edits, is_checked: Callable[[str], bool]) -> None:
        self.left_out = 0
        self.failures: dict[str, str] = {}
        self._head = head
        self._edits = edits
        self._is_checked = is_checked

    def run(self, files: list[FileChange]) -> list[Breakage]:
        """Return the uses of route names that the change breaks or adds."""
        files = [file for file in files if file.path.endswith(_SUFFIXES) and _is_about_routes(file)]
        old = _READ_ROUTES.run({file.old_path: file.old for file in files if file.old})
        new = _READ_ROUTES.run({file.path: file.new for file in files if file.new})
        (old_defined, old_used), (new_defined, new_used) = _names(old), _names(new)
        if old_defined <= new_defined and new_used <= old_used:
            return []
        candidates = (path for path in self._head.files if path.endswith(_SUFFIXES))
        untouched = [path for path in candidates if path not in new]
        if old_defined <= new_defined and self._are_excused(new, new_used - old_used, untouched):
            return []
        contents, self.left_out = within_budget(files_with(self._head, untouched, _WORDS))
        others = _READ_ROUTES.run(contents)
        self.failures = old.failures | new.failures | others.failures
        if self.left_out or self.failures:
            return []
        return list(self._broken(others | new, _Table(others | old), _Table(others | new), old_used))

    def _are_excused(self, changed: Mapping[str, Routes], new_names: set[str], untouched: list[str]) -> bool:
        """Tell from the files that name some new uses alone that none of them can be reported."""
        if any(routes.is_dynamic for routes in changed.values()):
            return True
        uses = [use for routes in changed.values() for use in routes.uses if use.name in new_names]
        words = {word for use in uses for word in _split(use)}
        sources = [path for path in untouched if path.endswith(".py")]
        contents, _ = within_budget(files_with(self._head, sources, words))
        table = _Table({**_READ_ROUTES.run(contents), **changed})
        return all(map(table.find, uses))

    def _broken(
        self, files: Mapping[str, Routes], base: _Table, head: _Table, old_used: set[str]
    ) -> Iterator[Breakage]:
        for path, routes in files.items():
            for use in routes.uses if self._is_checked(path) else ():
                if head.find(use):
                    continue
                message = f"No route is named `{use.name}`."
                namespace, name = _split(use)
                if was := base.find(use):
                    cause = self._cause(was, base.namespaces.get(namespace))
                    # Django's own applications, and other libraries', define routes without a namespace.
                    is_certain = head.is_closed and (use.is_flask or bool(namespace))
                    yield Breakage(path, use.line, use.name, message, is_certain, cause)
                elif use.name not in old_used and self._edits.addition(path, use.line):
                    is_ours = namespace in head.namespaces or (use.is_flask and not namespace)
                    # Django REST framework's routers add routes such as `user-list`.
                    is_generated = name == "static" or re.search(r"-(?:list|detail)$", name) is not None
                    if head.is_closed and is_ours and not is_generated:
                        yield Breakage(path, use.line, use.name, message, False)

    def _cause(self, *definitions: tuple[str, Route] | None) -> Cause | None:
        # A view's name stands a few lines below the decorator that registers it, and `name=` below `path(`.
        spans = [(0, 0), (-3, 4)]
        causes = (
            self._edits.removal(path, max(1, route.line + before), route.line + after)
            for before, after in spans
            for path, route in filter(None, definitions)
        )
        return next(filter(None, causes), None)


def _is_about_routes(file: FileChange) -> bool:
    return any(compiled(_ABOUT_ROUTES).search(content or b"") for content in (file.old, file.new))


def _names(files: Mapping[str, Routes]) -> tuple[set[tuple[str | None, str]], set[str]]:
    """Return the routes and namespaces that the files define, and the names that they use."""
    defined = {
        (each.namespace, each.name) for file in files.values() for each in file.defined + file.namespaces
    }
    return defined, {each.name for file in files.values() for each in file.uses}


def _split(use: Route) -> tuple[str, str]:
    """Return the innermost namespace of a route's name, and the rest."""
    *namespaces, name = use.name.split("." if use.is_flask else ":")
    return namespaces[-1] if namespaces else "", name
