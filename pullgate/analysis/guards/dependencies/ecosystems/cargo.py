"""Describes Cargo."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from pullgate.analysis.guards.dependencies.ecosystem import Dependency, Ecosystem, Import, Manifest

if TYPE_CHECKING:
    from tree_sitter import Node

_NOT_CRATES = ("std", "core", "alloc", "proc_macro", "test", "crate", "self", "super")
_FIRST_SEGMENT = re.compile(rb"(?:pub\S*\s+)?(?:use\s+(?:::)?|extern\s+crate\s+)([a-z_][a-z0-9_]*)\b")
_OWN_GLOB = re.compile(rb"(?:pub\S*\s+)?use\s+(?:crate|super|self)\b[^;]*\*")
_COMMON = """
    anyhow async-trait axum bitflags bytes chrono clap crossbeam env-logger futures hyper itertools
    lazy-static libc once-cell parking-lot quote rand rayon regex reqwest rustls serde serde-json tempfile
    thiserror tokio toml tracing uuid walkdir
"""


def _read_manifest(_file_name: str, text: str) -> Manifest:
    import tomli

    document = tomli.loads(text)
    dependencies = []
    for holder in (document, document.get("workspace", {}), *document.get("target", {}).values()):
        for section in ("dependencies", "dev-dependencies", "build-dependencies"):
            for name, entry in holder.get(section, {}).items():
                if isinstance(entry, str):
                    dependencies.append(Dependency(name, entry))
                else:
                    # A renamed crate is locked under its other name.
                    is_local = "path" in entry or "package" in entry
                    dependencies.append(Dependency(name, entry.get("version", ""), is_local))
    name = document.get("lib", {}).get("name") or document.get("package", {}).get("name", "")
    return Manifest(name, tuple(dependencies))


def _find_imports(root: "Node") -> Iterator[Import]:
    """Yield the `use`s that start with a name which the file itself doesn't bring into scope."""
    text = root.text or b""
    has_glob = _OWN_GLOB.search(text) is not None
    modules = (node.child_by_field_name("body") for node in root.named_children if node.type == "mod_item")
    for node in (child for holder in (root, *filter(None, modules)) for child in holder.named_children):
        is_import = node.type in ("use_declaration", "extern_crate_declaration")
        match = _FIRST_SEGMENT.match(node.text or b"") if is_import else None
        if match is None or match[1].decode() in _NOT_CRATES:
            continue
        name = match[1].decode()
        binding = rf"(?:\bmod\s+|\bas\s+|::|[{{,]\s*|^\s+){name}\b\s*(?:[;,{{}}]|::\{{\s*self)"
        if not re.search(binding.encode(), text):
            yield Import(name, node.start_point.row + 1, binding if has_glob else "")


def _provides(package: str, crate: str) -> bool:
    """Compare loosely, since a package such as `md-5` or `xml-rs` may name its library more briefly."""
    return crate.replace("_", "") in re.sub("[-_]", "", package.lower())


ECOSYSTEM = Ecosystem(
    lock_names={"Cargo.toml": ("Cargo.lock",)},
    import_hint=re.compile(rb"^ *(?:pub\S* +)?(?:use|extern crate) +(?:::)?(\w+)", re.MULTILINE),
    built_in=_NOT_CRATES,
    read_manifest=_read_manifest,
    find_imports=_find_imports,
    provides=_provides,
    locked_name=re.compile(r'^name = "([^"]+)"', re.MULTILINE),
    common_packages=frozenset(_COMMON.split()),
    normalize=lambda name: name.replace("_", "-"),
    imports_locked_packages=False,
    lock_holds_requirements=False,
)
