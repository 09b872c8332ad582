"""The sample repository, pull requests and agent requests of `pullgate demo`."""

import secrets
import string
from typing import Any

from pullgate_sandbox import PullRequest, Sandbox

REPO = "acme/shop"

_CART = '''"""The shopping cart."""


def total(items):
    return sum(item.price * item.quantity for item in items)
'''
_SHIPPING = """

def shipping(items):
    return 0 if total(items) >= 50 else 4.90
"""
_PAYMENTS = '''"""Charges and refunds."""

import os

import requests

API = "https://payments.example/v1"
API_KEY = os.environ["PAYMENTS_KEY"]


def charge(order):
    return requests.post(f"{API}/charges", json=order, auth=(API_KEY, ""), timeout=10)
'''
_REFUND = """

def refund(db, order_id):
    order = db.execute(f"SELECT * FROM orders WHERE id = '{order_id}'").fetchone()
    return requests.post(f"{API}/refunds", json=order, auth=(API_KEY, ""), verify=False, timeout=10)
"""
_SEARCH = """export function search(products, query) {
  debugger;
  return products.filter((product) => product.name.includes(query));
}
"""


def open_pull_requests(github: Sandbox) -> list[PullRequest]:
    """One that fails, one that is clean, and one whose finding `fix_last` then removes."""
    repo = github.create_repository(REPO, {"README.md": "# Shop\n", "shop/cart.py": _CART})
    repo.commit("main", {"shop/payments.py": _PAYMENTS}, "Take payments")
    repo.grant("alice", "admin")
    repo.grant("bob", "write")
    repo.open_issue(
        "Totals show as 19.990000000000002", "Add three items at 6.66 and open the cart.", user="bob"
    )
    made_up = "_".join(
        ["sk", "live", "".join(secrets.choice(string.ascii_letters + string.digits) for _ in range(32))]
    )
    leaky = _PAYMENTS.replace("import os\n\n", "").replace('os.environ["PAYMENTS_KEY"]', f'"{made_up}"')
    return [
        repo.open_pull("refunds", {"shop/payments.py": leaky + _REFUND}, title="Add refunds", user="bob"),
        repo.open_pull(
            "shipping", {"shop/cart.py": _CART + _SHIPPING}, title="Ship large orders for free", user="bob"
        ),
        repo.open_pull("search", {"web/search.js": _SEARCH}, title="Search products by name", user="bob"),
    ]


def fix_last(pulls: list[PullRequest]) -> None:
    pulls[-1].push({"web/search.js": _SEARCH.replace("  debugger;\n", "")}, "Remove the debugger", user="bob")


def agent_calls(pulls: list[PullRequest]) -> list[tuple[str, dict[str, Any]]]:
    rounded = _CART.replace("sum(", "round(sum(").replace("items)\n", "items), 2)\n")
    return [
        (
            "commit_push",
            {
                "branch": "round-totals",
                "message": "Round totals to cents",
                "files": [{"path": "shop/cart.py", "content": rounded}],
                "pull_request": {"title": "Round totals to cents", "body": "Fixes #1."},
                "reason": "Adding floats leaves a long tail, so I round the sum once at the end.",
            },
        ),
        (
            "pr_merge",
            {"pr": pulls[1].number, "method": "squash", "reason": "The review passed, and it is small."},
        ),
        (
            "issue_comment",
            {
                "number": 1,
                "body": "I can reproduce this: `total()` adds **floats**. A fix is on its way.",
                "reason": "Telling the reporter what I found.",
            },
        ),
    ]
