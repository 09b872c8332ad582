"""Finds the names that a Jinja or Django template needs, and that no view gives to it.

A library's context processor may provide any name, so these findings are never certain.
"""

import re
from collections.abc import Callable, Iterator
from difflib import get_close_matches

from msgspec import Struct

from pullgate.analysis import paths
from pullgate.analysis.references.breakage import Breakage, Cause, Edits
from pullgate.analysis.references.search import files_with, within_budget
from pullgate.analysis.syntax.tasks import Task
from pullgate.change.model import FileChange
from pullgate.change.snapshot import Snapshot


class Rendering(Struct):
    """Describes a place where Python code names a template."""

    template: str
    names: dict[str, int]
    """The names of the context, each with its line."""
    is_complete: bool
    """The place renders the template with these names and no others."""


class Template(Struct):
    """Holds what one template asks of its context."""

    needed: dict[str, int] = {}
    """The names that it shows or loops over, and neither binds nor tests, each with its first line."""


_READ_RENDERINGS = Task("pullgate.analysis.languages.python.templates:read_renderings", list[Rendering])
_READ_TEMPLATE = Task("pullgate.analysis.languages.python.templates:read_template", Template)
# Each reads the repository's Python files and templates.
_MAX_TEMPLATES = 10
_MAX_COMPARED_NAMES = 100
_FROM_THE_FRAMEWORK = frozenset(
    (
        *("request", "user", "perms", "messages", "csrf_token", "debug", "block", "forloop"),
        *("config", "g", "session", "current_user", "loop", "self"),
    )
)
_PROVIDES_TO_ALL = rb"context_processor|\.globals\b|template_global"


class TemplateCheck:
    """Compares the names that templates need with those that their views give."""

    def __init__(self, head: Snapshot, edits: Edits, is_checked: Callable[[str], bool]) -> None:
        self._head = head
        self._edits = edits
        self._is_checked = is_checked

    def run(self, files: list[FileChange]) -> Iterator[Breakage]:
        """Yield the names that a view stops giving, and the misspelt ones that a template starts to use."""
        files = [file for file in files if file.new and self._is_checked(file.path)]
        dropped = self._dropped_names(files)
        started = _started_names(files)
        for template in sorted(dropped.keys() | started.keys())[:_MAX_TEMPLATES]:
            yield from self._unmet(template, dropped.get(template, {}), started.get(template, set()))

    def _dropped_names(self, files: list[FileChange]) -> dict[str, dict[str, Cause]]:
        """Return, for each template, the names that a changed view no longer gives to it."""
        dropped: dict[str, dict[str, Cause]] = {}
        for file in files:
            is_a_view = file.path.endswith(".py") and b".html" in (file.old or b"")
            if not is_a_view or paths.is_test(file.path) or not any(file.removed_lines()):
                continue
            old, new = (
                _READ_RENDERINGS.run({file.path: content or b""}).get(file.path, [])
                for content in (file.old, file.new)
            )
            kept = {(each.template, name) for each in new for name in each.names}
            for rendering in old:
                for name, line in rendering.names.items():
                    cause = self._edits.removal(file.old_path, line)
                    if cause and (rendering.template, name) not in kept:
                        dropped.setdefault(rendering.template, {})[name] = cause
        return dropped

    def _unmet(self, template: str, dropped: dict[str, Cause], started: set[str]) -> Iterator[Breakage]:
        candidates = [path for path in self._head.files if _template_name(path) == template]
        if len(candidates) != 1:
            return
        path = candidates[0]
        contents, _ = within_budget(self._head.read_many(candidates).items())
        needed = _READ_TEMPLATE.run(contents).get(path, Template()).needed
        suspects = sorted((needed.keys() & {*dropped, *started}) - _FROM_THE_FRAMEWORK)
        given = self._given_to(template) if suspects else None
        if given is None:
            return
        for name in [each for each in suspects if each not in given][:_MAX_COMPARED_NAMES]:
            meant = get_close_matches(name, given, n=1, cutoff=0.75)
            if (name not in dropped and not meant) or self._may_be_provided(name, contents[path]):
                continue
            hint = f" Did you mean `{meant[0]}`?" if meant else ""
            message = f"No view gives `{name}` to `{template}`.{hint}"
            yield Breakage(path, needed[name], name, message, False, dropped.get(name))

    def _given_to(self, template: str) -> set[str] | None:
        """Return all the names that a template is given, or None if they are not known."""
        sources = (path for path in self._head.files if path.endswith((".py", ".html")))
        users, left_out = within_budget(files_with(self._head, sources, [template]))
        views = {
            path: text for path, text in users.items() if path.endswith(".py") and not paths.is_test(path)
        }
        # A template that includes or extends this one brings its own context.
        if left_out or any(path.endswith(".html") for path in users):
            return None
        read = _READ_RENDERINGS.run(views)
        renderings = [each for found in read.values() for each in found if each.template == template]
        if read.failures or not renderings or not all(each.is_complete for each in renderings):
            return None
        return {name for each in renderings for name in each.names}

    def _may_be_provided(self, name: str, template: bytes) -> bool:
        """Tell whether the name occurs in a context processor, or in a template that this one builds on."""
        sources = (path for path in self._head.files if path.endswith((".py", ".html")))
        for path, content in files_with(self._head, sources, [name]):
            if path.endswith(".py"):
                if re.search(_PROVIDES_TO_ALL, path.encode() + content):
                    return True
            elif (other := _template_name(path)) and other.encode() in template:
                return True
        return False


def _started_names(files: list[FileChange]) -> dict[str, set[str]]:
    """Return, for each changed template, the names that it needs now and didn't before."""
    started = {}
    for file in files:
        template = _template_name(file.path)
        if template and any(b"{{" in line.text or b"{%" in line.text for line in file.added_lines()):
            old, new = (
                _READ_TEMPLATE.run({file.path: content or b""}).get(file.path, Template()).needed
                for content in (file.old, file.new)
            )
            if names := new.keys() - old.keys():
                started[template] = names
    return started


def _template_name(path: str) -> str:
    """Return the name by which a view asks for the file, or "" if that is no template."""
    _, folder, name = f"/{path}".rpartition("/templates/")
    return name if folder and name.endswith(".html") else ""
