"""Declares `risky-migration`: a change to a database that loses data, or fails where there are rows."""

from pullgate.analysis.guards.inspection import GROUP
from pullgate.analysis.rule import Rule, Sample

_PATH = "db/migrations/0002_orders.sql"

RULE = Rule(
    id="risky-migration",
    group=GROUP,
    severity="warning",
    message="This migration can lose data, or fail on a database that is in use.",
    why="It passes on the empty database that tests use, and nobody can undo it in production.",
    remedy="Keep the data or give it a default, and put each change in a new migration after the last.",
    details=(
        "In SQL, Alembic, Django, Rails, Knex, Kysely, Sequelize, Laravel and Entity Framework, it reports a "
        "dropped table or column, a required column with no default or backfill, a `DELETE` or `UPDATE` with "
        "no `WHERE`, an edit to a migration that the base branch has, and two heads. A whole schema in SQL "
        "that says that it can be run again may be edited.",
    ),
    matches=(
        Sample(_PATH, "ALTER TABLE orders DROP COLUMN total;\n"),
        Sample(_PATH, "ALTER TABLE orders ADD COLUMN region text NOT NULL;\n"),
        Sample(_PATH, "CREATE TABLE orders (id bigint);\n", "CREATE TABLE orders (id integer);\n"),
    ),
    passes=(Sample(_PATH, "ALTER TABLE orders ADD COLUMN region text NOT NULL DEFAULT 'eu';\n"),),
)
