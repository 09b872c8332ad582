"""Runs the checks of `risky-migration` on the migrations that a change adds, edits or deletes."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from posixpath import dirname

from msgspec.structs import replace

from pullgate.analysis import paths
from pullgate.analysis.finding import Related
from pullgate.analysis.guards.inspection import Concern, Inspection
from pullgate.analysis.guards.migrations import RULE
from pullgate.analysis.guards.migrations.history import (
    READ_MIGRATION,
    WAY_DOWN,
    allows_null,
    earlier_steps,
    has_table,
    in_order,
)
from pullgate.analysis.guards.migrations.model import Migration, Step
from pullgate.change.model import FileChange
from pullgate.change.snapshot import Snapshot
from pullgate.wording import counted

# Flyway, golang-migrate and Rails refuse two migrations with one version.
_VERSION = re.compile(r"V(\d[\d._]*)__.*\.sql$|(\d+)_.*\.(?:up\.sql|rb)$")
_NO_STEP = re.compile(rb"\s*(?:$|#|--|//|import |from )")
_MESSAGES = {
    "drop schema": "This drops {table}, with all the tables in it.",
    "drop table": "This drops {table}, with all its rows.",
    "drop column": "This drops {column} from {table}, with all its values.",
    "require column": "This requires {column} in {table} with no default, which fails if there are rows.",
    "forbid null": "This requires {column} in {table} with no backfill, which fails if a row has no value.",
    "delete": "This deletes every row of {table}.",
    "update": "This overwrites {column} in every row of {table}, since it has no WHERE.",
}


def inspect(inspection: Inspection) -> Iterator[Concern]:
    """Yield each risk that the change's migrations bring."""
    files = [file for file in inspection.files if _is_a_way_up(file.path, inspection.exists)]
    new = READ_MIGRATION.run({file.path: file.new for file in files if file.new is not None})
    old = READ_MIGRATION.run({file.path: file.old for file in files if file.old is not None})
    inspection.note_unexamined(RULE.id, new.failures)

    base, head = inspection.change.base, inspection.change.head
    added = in_order(file.path for file in files if file.status == "added" and file.path in new)
    # A table that this very change creates holds nothing yet.
    new_steps = [step for path in added for step in new[path].steps]
    for path in added:
        yield from _risky_steps(path, new[path].steps, new_steps, base)

    edited = [file for file in files if file.path in old and file.path in new]
    edited = [file for file in edited if old[file.path].digest != new[file.path].digest]
    yield from _rewritten([file for file in edited if not old[file.path].is_repeatable], "edits")
    for file in edited:
        if old[file.path].is_repeatable:
            earlier = {replace(step, line=0) for step in old[file.path].steps}
            steps = [step for step in new[file.path].steps if replace(step, line=0) not in earlier]
            yield from _risky_steps(file.path, steps, [*new_steps, *steps], None)
    # Squashing replaces old migrations by a new one.
    if not added:
        yield from _rewritten([file for file in files if file.status == "removed"], "deletes")

    if base and head:
        for path in {dirname(path): path for path in added}.values():
            yield from _second_head(path, base, head)


def _is_a_way_up(path: str, exists: paths.Exists) -> bool:
    if not paths.is_migration(path) or WAY_DOWN.search(path):
        return False
    return paths.kinds(path, exists).isdisjoint(("vendored", "fixture", "test", "example", "docs"))


def _risky_steps(
    path: str, own_steps: list[Step], new_steps: list[Step], base: Snapshot | None
) -> Iterator[Concern]:
    """Yield one concern for each kind of risk in a migration, with its other places as related ones."""
    history = cache(partial(earlier_steps, base, path))
    risky = []
    for step in own_steps:
        if step.action == "restate required":
            before = [*history(), *new_steps[: new_steps.index(step)]]
            if not allows_null(before, step.table, step.column):
                continue
        judged = replace(step, action="forbid null") if step.action == "restate required" else step
        if judged.action in _MESSAGES and (
            not _is_safe(judged, new_steps) or _is_made_anew(step, new_steps, history)
        ):
            risky.append(judged)
    for action, template in _MESSAGES.items():
        steps = [step for step in risky if step.action == action]
        places = [Related(path, step.line, _describe(template, step)) for step in steps]
        if places:
            first, *others = places
            parts = tuple((path, f"{action} {step.table} {step.column}") for step in steps)
            yield Concern(path, first.line, first.message, action, related=tuple(others), parts=parts)


def _is_safe(step: Step, new_steps: list[Step]) -> bool:
    for other in new_steps:
        if step.action == "forbid null" and _may_fill(other, step):
            return True
        # A model's name need not be its table's.
        is_new_column = other.action in ("add column", "require column") and other.column == step.column
        if is_new_column and step.action == "update":
            return True
        if other.table != step.table or not step.table:
            continue
        # Copying a table's rows makes it safe to drop, but not to alter.
        if other.action == "create" and (not other.column or step.action == "drop table"):
            return True
    return False


def _is_made_anew(step: Step, new_steps: list[Step], history: Callable[[], list[Step]]) -> bool:
    """Tell whether a table that the base has is dropped before its rows are copied, and created again."""
    if step.action != "drop table" or not step.table:
        return False
    before = new_steps[: new_steps.index(step)]
    is_new_or_copied = any((each.action, each.table) == ("create", step.table) for each in before)
    return not is_new_or_copied and has_table(history(), step.table)


def _may_fill(step: Step, required: Step) -> bool:
    """Tell whether a step may give every row a value for a column that becomes required."""
    return (
        step.action == "fill" and step.table in ("", required.table) and step.column in ("", required.column)
    )


def _describe(template: str, step: Step) -> str:
    table = f"`{step.table}`" if step.table else "a table"
    column = f"`{step.column}`" if step.column else "a column"
    return template.format(table=table, column=column)


def _rewritten(files: list[FileChange], verb: str) -> Iterator[Concern]:
    if not files:
        return
    first, *others = files
    lines = [line for line in first.added_lines() if not _NO_STEP.match(line.text)] or first.added_lines()
    message = (
        f"This {verb} {counted(len(files), 'migration')} that the base branch already has. "
        "A database that has run it won't run it again."
    )
    related = tuple(Related(file.path, 1, f"This {verb} it too.") for file in others)
    parts = tuple((file.path, f"{verb} {file.old_path}") for file in files)
    yield Concern(first.path, lines[0].number if lines else None, message, verb, related=related, parts=parts)


def _second_head(path: str, base: Snapshot, head: Snapshot) -> Iterator[Concern]:
    """Yield a concern if the change leaves a folder's migrations without one clear last."""
    folder = dirname(path)
    siblings = [entry.path for entry in head.list_folder(folder) if entry.path != path]
    version = _version_of(path)
    twin = next((each for each in siblings if version and _version_of(each) == version), None)
    if twin:
        message = f"{paths.file_name(twin)} has the same version, so the migrations won't run."
        yield Concern(path, None, message, "two heads")
    if paths.suffix(path) != "py":
        return
    before, after = (_heads(_read_folder(snapshot, folder)) for snapshot in (base, head))
    if len(after) > max(len(before), 1):
        related = tuple(Related(each, 1, "This is a head.") for each in after)
        message = (
            f"The migrations now have {len(after)} heads, so none of them will run until they are merged."
        )
        yield Concern(path, None, message, "two heads", related=related)


def _version_of(path: str) -> str | None:
    match = _VERSION.match(paths.file_name(path))
    return match[match.lastindex or 0].lstrip("0") if match else None


def _read_folder(snapshot: Snapshot, folder: str) -> Mapping[str, Migration]:
    sources = [entry.path for entry in snapshot.list_folder(folder) if paths.suffix(entry.path) == "py"]
    return READ_MIGRATION.run_on(snapshot, sources)


def _heads(migrations: Mapping[str, Migration]) -> list[str]:
    """Return the paths of the migrations that no other one follows."""
    followed = {parent for migration in migrations.values() for parent in migration.parents}
    return [path for path, each in migrations.items() if each.revision and each.revision not in followed]
