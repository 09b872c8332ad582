"""Finds names that a JavaScript or TypeScript module uses and that nothing in reach declares."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, compress

from tree_sitter import Node

from pullgate.analysis import paths
from pullgate.analysis.finding import Severity
from pullgate.analysis.syntax.source import Match, Source
from pullgate.analysis.syntax.tree import ancestors, field, text_of

_KNOWN = frozenset(
    b"""
    abstract any arguments as asserts async await bigint boolean break case catch class const constructor
    continue debugger declare default delete do else enum export extends false finally for from function get
    if implements import in infer instanceof interface is keyof let namespace never new null number object
    of override private protected public readonly return satisfies set static string super switch symbol
    this throw true try type typeof undefined unknown var void while with yield
    eval isFinite isNaN parseFloat parseInt decodeURI decodeURIComponent encodeURI encodeURIComponent escape
    unescape globalThis require module exports process global console gc setTimeout setInterval setImmediate
    clearTimeout clearInterval clearImmediate queueMicrotask structuredClone atob btoa fetch crypto
    performance reportError define window self document navigator location history screen top parent frames
    opener origin name event status localStorage sessionStorage indexedDB caches cookieStore customElements
    alert confirm prompt open close print focus blur scroll scrollTo scrollBy scrollX scrollY pageXOffset
    pageYOffset innerWidth innerHeight outerWidth outerHeight devicePixelRatio visualViewport matchMedia
    getComputedStyle getSelection requestAnimationFrame cancelAnimationFrame requestIdleCallback
    cancelIdleCallback addEventListener removeEventListener dispatchEvent postMessage onmessage importScripts
    createImageBitmap speechSynthesis isSecureContext crossOriginIsolated trustedTypes scheduler navigation
    clients registration skipWaiting chrome browser jQuery angular google gtag ga dataLayer wx uni
    describe it test expect assert should before after beforeEach afterEach beforeAll afterAll context suite
    specify setup teardown suiteSetup suiteTeardown bench xit xtest xdescribe xcontext fit fdescribe jest vi
    vitest jasmine spyOn fail pending expectAsync expectTypeOf cy page sinon chai mocha
    AbortController AbortSignal AggregateError Array BigInt Blob BroadcastChannel Buffer Crypto CryptoKey
    CustomEvent DOMException DOMParser Date Element Error Event EventSource EventTarget File FormData Headers
    Image IntersectionObserver Intl Iterator JSON Map Math MessageChannel MessageEvent MessagePort
    MutationObserver Node Notification Number Object Option PerformanceObserver Promise Proxy Range
    ReadableStream Reflect RegExp Request ResizeObserver Response Set String Symbol Temporal Text TextDecoder
    TextEncoder TransformStream TypeError URL URLPattern URLSearchParams WeakMap WeakRef WeakSet WebSocket
    Worker WritableStream XMLHttpRequest
    """.split()
)
# Up to here, a search for each name is quicker than one pass over every word.
_FEW_NAMES = 40
_MODULE = re.compile(rb"(?m)^(?:import|export)\b|\brequire\([\"']|\bmodule\.exports\b|^exports\.")
_AMONG_GLOBALS = (
    rb"\b(?:window|document|Meteor)\.|\$\(|\bdefine\(|\bimportScripts\(|\bdefine(?:Nuxt\w+|EventHandler|Store|\.amd)\b"
    rb"|\btypeof (?:module|exports|require)\b|(?m:^[A-Za-z]\w* = )"
)
_NODE_MODULES = (b"fs", b"path", b"os", b"http", b"https", b"zlib")
_BARE_IMPORT = re.compile(rb"(?m)^import [\"']([\w-]+)[\"']")
_OPEN_SCOPE = re.compile(rb"\bwith ?\(|/\* *(?:globals?|eslint-env) ")
# Comments and strings go by unread, so that few words are left to ask the tree about.
_WORD = re.compile(
    rb"//[^\n]*|/\*.*?\*/|\"[^\"\n]*\"|'[^'\n]*'|(?<!\.)\.[\w$]+|([A-Za-z_$][\w$]*)", re.DOTALL
)
_DECLARATION = re.compile(
    rb"\nimport (?:type )?([^;'\"]{1,2000}?)\bfrom\b"
    rb"|\n(?:export )?(?:const|let|var|class|(?:async )?function\*?) (\{[^}]{1,500}\}|[\w$]+)"
)

_FUNCTIONS = {
    *("function_declaration", "function_expression", "generator_function", "generator_function_declaration"),
    *("arrow_function", "method_definition", "program", "class_static_block", "internal_module"),
}
_BLOCKS = _FUNCTIONS | {"statement_block", "for_statement", "for_in_statement", "switch_body", "catch_clause"}
# The parts of a pattern, with the field of each that binds nothing.
_PATTERNS = {
    "object_pattern": "",
    "array_pattern": "",
    "rest_pattern": "",
    "pair_pattern": "key",
    "assignment_pattern": "right",
    "object_assignment_pattern": "right",
}
_IMPORTS = {"import_clause", "import_specifier", "namespace_import", "import_require_clause", "import_alias"}
_NAMED = {
    *("function_declaration", "generator_function_declaration", "function_signature", "class_declaration"),
    *("abstract_class_declaration", "enum_declaration", "internal_module", "module", "function_expression"),
    *("generator_function", "class"),
}
# Where an identifier is surely read or set as a variable.
_READERS = {
    *("call_expression", "new_expression", "member_expression", "subscript_expression", "arguments", "array"),
    *("binary_expression", "ternary_expression", "return_statement", "throw_statement", "await_expression"),
    *("template_substitution", "spread_element", "pair", "object", "variable_declarator", "unary_expression"),
    *("parenthesized_expression", "jsx_expression", "expression_statement", "update_expression"),
    *("assignment_expression", "augmented_assignment_expression"),
}
_IDENTIFIERS = ("identifier", "shorthand_property_identifier", "shorthand_property_identifier_pattern")


def undefined_names(source: Source, root: Node) -> Iterator[Match]:
    """Yield the first use of each undefined name."""
    # A plain script shares its globals with the page's other scripts.
    if source.path.endswith(".d.ts") or _OPEN_SCOPE.search(source.text):
        return
    if not (_MODULE.search(source.text) or (source.old and _MODULE.search(source.old.text))):
        return
    for name, offsets in _occurrences(_suspects(source), source.text).items():
        if use := first_unbound_use(name, offsets, source.text, root):
            message = f"Undefined name `{name.decode()}`."
            severity: Severity | None = None
            if _is_exported(use) and name in _lost_declarations(source):
                message = (
                    f"`{name.decode()}` is still exported, but no longer defined, so the file doesn't load."
                )
                severity = "error"
            elif _may_be_global(source, name, offsets) and not _looks_mistaken(name, source):
                severity = "info"
            yield Match("undefined-name", *use.byte_range, message, severity, anywhere=True)


def _is_exported(use: Node) -> bool:
    """Tell whether a name is listed in `export { … }`, or given to `module.exports` as the file loads."""
    listed = use.parent
    if listed is not None and listed.type == "export_specifier":
        statement = listed.parent.parent if listed.parent else None
        return field(listed, "name") == use and field(statement, "source") is None
    while listed is not None and listed.type in ("pair", "object"):
        listed = listed.parent
    if listed is None or listed.type != "assignment_expression":
        return False
    # A name with a capital may be a class that the runtime has come to provide.
    is_own = text_of(use)[:1].islower()
    return is_own and text_of(field(listed, "left")).startswith(("module.exports", "exports."))


def _lost_declarations(source: Source) -> set[bytes]:
    return _top_level_words(source.old.text) - _top_level_words(source.text) if source.old else set()


def _may_be_global(source: Source, name: bytes, offsets: list[int]) -> bool:
    """Frameworks hand out objects, and test runners and a page's other scripts functions too."""
    following = {source.text[offset + len(name) : offset + len(name) + 1] for offset in offsets}
    is_page_function = b"(" in following and re.search(_AMONG_GLOBALS, source.text)
    return bool(b"." in following or is_page_function or paths.is_test(source.path))


def _looks_mistaken(name: bytes, source: Source) -> bool:
    """Tell whether the name was there before, is one of Node's modules, or is a typo for another."""
    if name in _NODE_MODULES or (source.old and re.search(rb"\b%s\b" % re.escape(name), source.old.text)):
        return True
    words = Counter(_WORD.findall(source.text))
    if words[name] != 1:
        # With a namesake in another function, it was most likely copied from there.
        declared = rb"\b(?:const|let|var) %(name)s =|\(%(name)s\) =>" % {b"name": re.escape(name)}
        return re.search(declared, source.text) is not None
    return any(_is_a_slip(name, word) for word in words if word != name)


def _is_a_slip(name: bytes, word: bytes) -> bool:
    """Tell whether the two differ by swapped letters, or by one that is left out or doubled."""
    short, long = sorted((name, word), key=len)
    without_one = (long[:at] + long[at + 1 :] for at in range(len(long)))
    return (
        len(short) > 2
        and len(long) - len(short) <= 1
        and (sorted(name) == sorted(word) or short in without_one)
    )


def _suspects(source: Source) -> set[bytes]:
    """Return the lower-case names on edited lines, and any name that has lost its declaration."""
    declared = _lost_declarations(source)
    # TypeScript's globals come from declaration files that we don't see, and its compiler checks the rest.
    is_plain = source.language == "javascript"
    words = set(_WORD.findall(source.edited)) - _KNOWN if is_plain or declared else set()
    suspects = {word for word in words if word in declared or (is_plain and word[:1].islower())}
    # A package that is imported for its side effects may define the global that it is named after.
    effects = b" ".join(_BARE_IMPORT.findall(source.text)) if suspects else b""
    suspects = {word for word in suspects if not re.search(rb"(?<![^\W_])%s\b" % re.escape(word), effects)}
    if suspects and source.old and not _MODULE.search(source.old.text):
        # What it used as a plain script came from outside, and may still.
        suspects -= set(_WORD.findall(source.old.text))
    return suspects


def _top_level_words(text: bytes) -> set[bytes]:
    return set(re.findall(rb"[\w$]+", b" ".join(map(b"".join, _DECLARATION.findall(b"\n" + text)))))


def _occurrences(names: set[bytes], text: bytes) -> dict[bytes, list[int]]:
    offsets: dict[bytes, list[int]] = {name: [] for name in sorted(names)}
    if len(names) > _FEW_NAMES:
        pieces = re.split(rb"([\w$]+)", text)
        words = zip(pieces, accumulate(map(len, pieces), initial=0), strict=False)
        for name, offset in compress(words, map(names.__contains__, pieces)):
            offsets[name].append(offset)
        return offsets
    for name in names:
        end = 0
        while (start := text.find(name, end)) >= 0:
            end = start + len(name)
            if not (text[end : end + 1].isalnum() or text[start - 1 : start].isalnum()):
                offsets[name].append(start)
    return offsets


def first_unbound_use(name: bytes, offsets: list[int], text: bytes, root: Node) -> Node | None:
    """Given the offsets of all of a name's mentions, return the first that no declaration reaches."""
    scopes: list[tuple[int, int]] = []
    uses = []
    for start in offsets:
        if scopes and scopes[-1][0] <= start < scopes[-1][1]:
            continue
        end = start + len(name)
        node = root.descendant_for_byte_range(start, end)
        if node is None or node.byte_range != (start, end):
            continue
        if node.type == "type_identifier" or _is_made_global(node, text):
            return None
        if node.type in _IDENTIFIERS:
            if scope := _scope_bound_by(node, root):
                if scope == root:
                    return None
                scopes.append(scope.byte_range)
            else:
                uses.append(node)
    unbound = (use for use in uses if not any(low <= use.start_byte < high for low, high in scopes))
    return next(
        (use for use in unbound if use.parent and (use.parent.type in _READERS or _is_exported(use))), None
    )


def _is_made_global(node: Node, text: bytes) -> bool:
    """Tell whether the file sets the name on the global object, or asks if it exists."""
    is_probed = node.parent is not None and node.parent.children[0].type == "typeof"
    return is_probed or text.endswith(
        (b"typeof(", b"window.", b"global.", b"globalThis."), 0, node.start_byte
    )


def _scope_bound_by(node: Node, root: Node) -> Node | None:
    """Return the scope that this identifier declares its name in, or None if it only uses the name."""
    parent = node.parent
    while parent and parent.type in _PATTERNS and field(parent, _PATTERNS[parent.type]) != node:
        node, parent = parent, parent.parent
    if parent is None:
        return None
    kind = parent.type
    if kind in _IMPORTS:
        return root
    if kind == "assignment_expression" and field(parent, "left") == node:
        # Assigning to an undeclared name makes a global of it, outside strict mode.
        return None if _is_strict(parent, root) else root
    if kind == "variable_declarator" and field(parent, "name") == node:
        is_var = parent.parent is not None and parent.parent.type == "variable_declaration"
        return _nearest(parent, _FUNCTIONS if is_var else _BLOCKS, root)
    if kind == "formal_parameters":
        return parent.parent
    if kind in ("required_parameter", "optional_parameter") and field(parent, "pattern") == node:
        return parent.parent.parent if parent.parent else root
    if kind in ("arrow_function", "catch_clause") and field(parent, "parameter") == node:
        return parent
    if kind == "for_in_statement" and field(parent, "left") == node:
        return (
            parent
            if text_of(field(parent, "kind")) in ("let", "const")
            else _nearest(parent, _FUNCTIONS, root)
        )
    if kind in _NAMED and field(parent, "name") == node:
        return _nearest(parent, _FUNCTIONS, root)
    return None


def _is_strict(node: Node, root: Node) -> bool:
    """Tell whether the code is in a class or an ES module."""
    in_class = any(parent.type == "class_body" for parent in ancestors(node))
    return in_class or any(child.type in ("import_statement", "export_statement") for child in root.children)


def _nearest(node: Node, kinds: set[str], root: Node) -> Node:
    return next((parent for parent in ancestors(node) if parent.type in kinds), root)
