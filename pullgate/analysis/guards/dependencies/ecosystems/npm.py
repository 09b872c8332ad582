"""Describes npm, with pnpm, Yarn and Bun, which share its manifest."""

import json
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from pullgate.analysis.guards.dependencies.ecosystem import Dependency, Ecosystem, Import, Manifest

if TYPE_CHECKING:
    from tree_sitter import Node

# A colon, `@/`, `~`, `#` or `$` marks a runtime's module or an alias, and none of them can start a package.
_PACKAGE = re.compile(r"(?P<name>(?:@[a-z0-9][\w.-]*/)?[a-z0-9][\w.-]*)(?:/[^:!]*)?$")
_FROM_THE_RUNTIME = """
    assert async_hooks buffer child_process cluster console constants crypto dgram diagnostics_channel dns
    domain events fs http http2 https inspector module net os path perf_hooks process punycode querystring
    readline repl stream string_decoder sys timers tls trace_events tty url util v8 vm wasi worker_threads
    zlib bun k6 vscode electron meteor
"""
_BUILT_IN = frozenset(_FROM_THE_RUNTIME.split())
_LOCAL_PREFIXES = ("workspace:", "file:", "link:", "portal:", ".")
_COMMON = """
    async axios bcrypt bluebird body-parser chalk cheerio classnames commander cookie-parser core-js cors
    cross-env date-fns dayjs debug dotenv electron esbuild eslint express fs-extra graphql inquirer jest
    jquery js-yaml jsonwebtoken lodash minimist mocha moment mongodb mongoose morgan mysql next node-fetch
    nodemailer nodemon postcss prettier prisma puppeteer react react-dom react-router redis redux request
    rimraf rollup rxjs semver sequelize socket.io svelte tailwindcss tslib typescript underscore uuid vite
    vitest webpack winston yargs
    preact mssql color colors bcryptjs tslint oxlint redux-saga nuxt cors-anywhere
"""


def _read_manifest(_file_name: str, text: str) -> Manifest:
    document = json.loads(text)
    dependencies = []
    for section in ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies"):
        for name, version in document.get(section, {}).items():
            is_local = section == "peerDependencies" or version.startswith(_LOCAL_PREFIXES)
            dependencies.append(Dependency(name, version or "*", is_local))
    return Manifest(document.get("name", ""), tuple(dependencies))


def _find_imports(root: "Node") -> Iterator[Import]:
    """Yield the static imports and the calls of `require`. One under `try` may well be optional."""
    waiting = [root]
    while waiting:
        node = waiting.pop()
        specifier = _specifier_of(node)
        if specifier is not None and specifier.type == "string":
            match = _PACKAGE.match((specifier.text or b"").decode()[1:-1])
            if match and match["name"] not in _BUILT_IN:
                yield Import(match["name"], specifier.start_point.row + 1)
        elif node.type != "try_statement":
            waiting += node.named_children


def _specifier_of(node: "Node") -> "Node | None":
    if node.type in ("import_statement", "export_statement"):
        return node.child_by_field_name("source")
    if node.type != "call_expression":
        return None
    function, arguments = node.child_by_field_name("function"), node.child_by_field_name("arguments")
    if function and function.text in (b"require", b"import") and arguments and arguments.named_child_count:
        return arguments.named_child(0)
    return None


def _provides(package: str, imported: str) -> bool:
    return package in (imported, "@types/" + imported.removeprefix("@").replace("/", "__"))


ECOSYSTEM = Ecosystem(
    lock_names={
        "package.json": (
            "package-lock.json",
            "npm-shrinkwrap.json",
            "pnpm-lock.yaml",
            "yarn.lock",
            "bun.lock",
        )
    },
    import_hint=re.compile(rb"""\b(?:from|import|require)\b\s*\(?\s*["'](@?[a-z0-9][\w.:/-]*)"""),
    built_in=_BUILT_IN,
    read_manifest=_read_manifest,
    find_imports=_find_imports,
    provides=_provides,
    locked_name=re.compile(
        r"""
          node_modules/ ( (?:@[\w.-]+/)? [\w.-]+ ) "                        # npm
        | ^ \ {4} " ( (?:@[\w.-]+/)? [\w.-]+ ) ": \ [\[{]                   # Bun, and npm's first format
        | ^ (?: \ \ )? ["']? /? ( (?:@[\w.-]+/)? [\w.-]+ ) (?: @ | /\d )    # Yarn and pnpm
        """,
        re.VERBOSE | re.MULTILINE,
    ),
    common_packages=frozenset(_COMMON.split()),
)
