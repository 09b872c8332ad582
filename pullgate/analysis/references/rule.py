"""Declares the rule `broken-reference`. Importing this loads none of its checks."""

from pullgate.analysis.rule import Rule, Sample

_CART = "class Cart:\n    def __init__(self):\n        self.items = []\n\n    def size(self):\n"
_CLASS = "class Cart {\n  int netPrice() { return 1; }\n  int total() { return netPrice(); }\n}\n"
_C_FUNCTIONS = "int netPrice() { return 1; }\nint total() { return netPrice(); }\n"


def _renamed(path: str, before: str) -> Sample:
    """Return a sample in which `netPrice` is renamed where it is defined, and not where it is used."""
    return Sample(path, before.replace("netPrice", "price", 1), before=before)


BROKEN_REFERENCE = Rule(
    id="broken-reference",
    group="bugs",
    severity="error",
    message="This import, name, attribute or call doesn't fit its definition.",
    why="The code fails when it is built or run, possibly in a file that this change doesn't touch.",
    remedy="Update the places that are named, or restore what they refer to.",
    details=(
        "The rule reads the whole repository, so it also finds what a change breaks in files that it "
        "doesn't touch. The comment stands on the definition that changed, and names the places that still "
        "use it.",
        "In Python, JavaScript and TypeScript it checks imports, attributes, arguments, the fields of "
        "models and `TypedDict`s, the members of interfaces, components' props, missing `await`s, results "
        "that don't exist, circular imports, variables "
        "that are read too early, async callbacks and React hooks. In the other languages it finds a removed "
        "or renamed definition that is still in use.",
        "It also follows names outside code: what a test patches or mocks, dotted names in settings, entry "
        "points, the files that scripts and workflows run, paths that a changed file builds from `__file__` "
        "or `__dirname`, `tsconfig`'s aliases, pytest's fixtures, the templates of Vue, Svelte, Jinja and "
        "Django, and the route names of Flask and Django.",
        "A use that is sure to fail is an error. One that rests on a guess, such as a bundler's alias or an "
        "object of unknown class, is at most a warning. Nothing is reported where a module or class makes "
        "up its names at run time, or where the code expects the failure. New snippets, which lack many "
        "names and which nothing imports, get one comment in all.",
        "Of libraries, it checks only the names in Python's commonest standard modules. "
        "Where a repository has hundreds of files in projects whose "
        "manifests don't name the changed package, those projects are not searched.",
    ),
    matches=(
        Sample("shop/cart.py", "from .prices import total\n"),
        Sample("shop/cart.py", _CART + "        return len(self.itmes)\n"),
        Sample("shop/tax.py", "def tax(price, rate):\n    return price * rate\n\n\nFULL = tax(100)\n"),
        Sample("src/cart.js", "async function isPaid() {}\nexport const state = isPaid() ? 1 : 0;\n"),
        Sample("src/cart.ts", 'import { total } from "./prices";\n'),
        Sample("src/Cart.vue", '<script>\nimport Line from "./Line.vue";\n</script>\n'),
        _renamed("cart/cart.go", "package cart\n\nfunc netPrice() {}\nfunc total() { netPrice() }\n"),
        _renamed("src/Cart.java", _CLASS),
        _renamed("src/Cart.cs", _CLASS),
        _renamed("src/Cart.kt", "fun netPrice() = 1\nfun total() = netPrice()\n"),
        _renamed("src/Cart.swift", "func netPrice() {}\nfunc total() { netPrice() }\n"),
        _renamed("src/cart.php", "<?php\nfunction netPrice() {}\nnetPrice();\n"),
        _renamed("lib/cart.rb", "def netPrice = 1\ndef total = netPrice\n"),
        _renamed("src/cart.rs", "fn netPrice() {}\nfn total() { netPrice(); }\n"),
        _renamed("src/cart.c", _C_FUNCTIONS),
        _renamed("src/cart.cpp", _C_FUNCTIONS),
    ),
    passes=(
        Sample(
            "shop/cart.py", "try:\n    from ._speedups import total\nexcept ImportError:\n    total = sum\n"
        ),
        Sample("shop/cart.py", _CART + "        return len(self.items)\n"),
        Sample(
            "shop/cart.py", "from store import Base\n\n\nclass Cart(Base):\n    size = lambda self: self.n\n"
        ),
    ),
)
RULES = (BROKEN_REFERENCE,)
