"""Declares `unfinished-code`: what a tool leaves behind when it stops short."""

from pullgate.analysis.guards.inspection import GROUP
from pullgate.analysis.rule import Rule, Sample

_WORKING = "def total(items):\n    prices = [item.price for item in items]\n    return sum(prices)\n"

RULE = Rule(
    id="unfinished-code",
    group=GROUP,
    severity="warning",
    message="This work is not finished.",
    why="A tool that shortens its answer or gives up on a hard part can delete working code without a word.",
    remedy="Put the missing code back, or remove what was only scratch work.",
    details=(
        "The rule reports a comment that stands in for omitted code, a working body that is replaced by a "
        "stub, and a tool's scratch files.",
    ),
    matches=(
        Sample("shop/cart.py", "def total(items):\n    raise NotImplementedError\n", _WORKING),
        Sample("src/cart.js", "export function add() {}\n// ... rest of the implementation unchanged\n"),
        Sample("shop/cart.py.orig", _WORKING),
    ),
    passes=(
        Sample("shop/base.py", "class Store:\n    def save(self):\n        raise NotImplementedError\n"),
    ),
)
