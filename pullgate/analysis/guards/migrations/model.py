"""Defines what the isolated process reports of a migration."""

from typing import Literal

from msgspec import Struct

Action = Literal[
    "create",
    "drop schema",
    "drop table",
    "drop column",
    "add column",
    "require column",
    "forbid null",
    "restate required",
    "allow null",
    "fill",
    "delete",
    "update",
]
"""`require column` adds a required column, and `forbid null` makes one required that exists.
`restate required` gives a column's whole definition again, which may have been required already.

`fill` is any change to rows, which may be what gives such a column its values.
"""


class Step(Struct, frozen=True):
    """Describes one thing that a migration does to a table."""

    action: Action
    line: int
    table: str = ""
    """The table's name in lower case, or an empty string if the code computes it."""
    column: str = ""


class Migration(Struct, frozen=True):
    """Holds what a migration does on the way up, and where it stands among the others."""

    steps: list[Step] = []
    digest: str = ""
    """Equal for two versions that differ only in comments, layout, imports and the way down."""
    is_repeatable: bool = False
    """It is a whole schema that is written to be run again, and so is kept up to date by editing it."""
    revision: str = ""
    """Its name, in frameworks where each migration names those before it."""
    parents: list[str] = []


def new_column(*, is_required: bool, has_default: bool) -> list[Action]:
    """Say what adding a column does."""
    actions: list[Action] = ["require column" if is_required and not has_default else "add column"]
    if has_default:
        actions.append("fill")
    if not is_required:
        actions.append("allow null")
    return actions
