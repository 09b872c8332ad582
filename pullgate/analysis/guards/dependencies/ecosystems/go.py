"""Describes Go's modules."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from pullgate.analysis.guards.dependencies.ecosystem import Dependency, Ecosystem, Import, Manifest

if TYPE_CHECKING:
    from tree_sitter import Node

_REQUIRE = re.compile(r"^require\s*(?:\((?P<block>[^)]*)\)|(?P<line>.*))", re.MULTILINE)
_REPLACED = re.compile(r"(\S+)(?:\s+v\S+)?\s*=>")
_COMMON = """
    github.com/aws/aws-sdk-go github.com/gin-gonic/gin github.com/go-chi/chi github.com/google/uuid
    github.com/gorilla/mux github.com/gorilla/websocket github.com/lib/pq github.com/pkg/errors
    github.com/sirupsen/logrus github.com/spf13/cobra github.com/spf13/viper github.com/stretchr/testify
"""


def _read_manifest(_file_name: str, text: str) -> Manifest:
    text = re.sub(r"//.*", "", text)
    module = re.search(r'^module\s+"?([^\s"]+)', text, re.MULTILINE)
    replaced = set(_REPLACED.findall(text))
    dependencies = []
    for match in _REQUIRE.finditer(text):
        for name, version in re.findall(r"(\S+)[ \t]+(\S+)", match["block"] or match["line"] or ""):
            dependencies.append(Dependency(name, version, is_local=name in replaced))
    return Manifest(module[1] if module else "", tuple(dependencies))


def _find_imports(root: "Node") -> Iterator[Import]:
    waiting = [node for node in root.named_children if node.type == "import_declaration"]
    while waiting:
        node = waiting.pop()
        path = node.child_by_field_name("path")
        if path is None:
            waiting += node.named_children
            continue
        name = (path.text or b"").decode()[1:-1]
        is_standard = "." not in name.partition("/")[0]
        if not is_standard:
            yield Import(name, path.start_point.row + 1)


ECOSYSTEM = Ecosystem(
    lock_names={"go.mod": ("go.sum",)},
    import_hint=re.compile(rb'^[ \t]*(?:import +)?[\w.]* *"([\w-]+\.[\w.-]+/[^"\n]*)', re.MULTILINE),
    read_manifest=_read_manifest,
    find_imports=_find_imports,
    provides=lambda module, imported: f"{imported}/".startswith(f"{module}/"),
    locked_name=re.compile(r"^(\S+) v", re.MULTILINE),
    common_packages=frozenset(_COMMON.split()),
    imports_locked_packages=False,
    lock_holds_requirements=False,
)
