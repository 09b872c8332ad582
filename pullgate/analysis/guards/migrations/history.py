"""Works out from the earlier migrations what a table was like before a step."""

import re
from collections.abc import Iterable, Sequence
from posixpath import dirname

from pullgate.analysis import paths
from pullgate.analysis.guards.migrations.model import Migration, Step
from pullgate.analysis.syntax.tasks import Task
from pullgate.change.snapshot import Snapshot

READ_MIGRATION = Task("pullgate.analysis.guards.migrations.reading:read_migration", Migration)
WAY_DOWN = re.compile(r"(?i)(?:^|[/._-])(?:down|rollback|revert|undo)(?:\.sql$|/)|(?:^|/)U\d[\d._]*__")
_ENDS_NULLS = ("require column", "forbid null", "restate required", "drop column")


def earlier_steps(base: Snapshot | None, path: str) -> list[Step]:
    """Return, in order, the steps of the migrations that the base has beside this one."""
    if base is None:
        return []
    folder = dirname(path)
    # Prisma and Diesel give each migration a folder of its own.
    if paths.file_name(path) in ("migration.sql", "up.sql"):
        folder = dirname(folder)
    siblings = [each for each in base.files if each.startswith(f"{folder}/") and paths.is_migration(each)]
    ordered = in_order(each for each in siblings if not WAY_DOWN.search(each))
    migrations = READ_MIGRATION.run_on(base, ordered)
    return [step for each in ordered for step in migrations.get(each, Migration()).steps]


def in_order(migrations: Iterable[str]) -> list[str]:
    """Sort paths by their numbers, so that `V10` follows `V9`."""
    return sorted(migrations, key=lambda path: re.sub(r"\d+", lambda number: number[0].zfill(20), path))


def allows_null(steps: Sequence[Step], table: str, column: str) -> bool:
    """Tell whether these steps are known to leave the column optional."""
    for step in reversed(steps):
        if (step.table, step.column) == (table, column):
            if step.action == "allow null":
                return True
            if step.action in _ENDS_NULLS:
                return False
    return False


def has_table(steps: Sequence[Step], table: str) -> bool:
    """Tell whether these steps are known to leave the table in place."""
    actions = [step.action for step in steps if step.table == table and not step.column]
    return [action for action in actions if action in ("create", "drop table")][-1:] == ["create"]
