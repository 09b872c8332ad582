"""Reads the steps of a migration in Alembic, Django, Rails, Knex, Sequelize, Laravel or Entity Framework."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from pullgate.analysis.guards.migrations.model import Action, Step
from pullgate.analysis.syntax.tree import Call, ancestors, text_of

_CALLS: dict[Action, str] = {
    "create": "create_table CreateModel createTable CreateTable",
    "drop table": "drop_table DeleteModel dropTable dropTableIfExists DropTable dropIfExists",
    "drop column": "drop_column remove_column remove_columns remove_reference RemoveField"
    " dropColumn dropColumns removeColumn DropColumn",
    "add column": "add_column add_reference AddField addColumn AddColumn",
    "forbid null": "alter_column change_column_null dropNullable",
}
_ACTION_OF_CALL = {name: action for action, names in _CALLS.items() for name in names.split()}
# These calls have names that much other code uses, so each counts only in one of the forms below.
_ORDINARY_NAMES = ("delete", "del", "delete_all", "destroy_all", "truncate", "drop", "remove")
_WHOLE_CALLS: dict[Action, str] = {
    "delete": r"""
          (?: \w+\.get_model\( .*["'] )?? (\w+) (?: ["']\) )?
          \.objects (?: \.using\( [\w.]+ \) )? \.all\(\) \.delete\(\)                   # Django
        | ([A-Z]\w+) (?: \.all | \.unscoped )? \. (?: delete_all | destroy_all )       # Rails
        | (?: knex | DB::table ) \( ["'](\w+)["'] \) \s*
          (?: \. | -> ) (?: del | delete | truncate ) \(\)                             # Knex, Laravel
    """,
    "drop table": r"""Schema::drop\( ["'](\w+)["'] \)""",
    "drop column": r"t\.remove [\ (]+ [:\"'] (\w+) .*",
}
# Code can change rows in many ways, and these are taken to do so in any table.
_MAY_FILL = ("update", "update_all", "update_column", "update_columns", "save", "commit", "get_bind")
CALL_NAMES = frozenset((*_ACTION_OF_CALL, *_ORDINARY_NAMES, *_MAY_FILL, "notNullable"))

_NAME = re.compile(r"""(?:(\w+)\s*[:=]\s*)?(?:["'`](\w+)["'`]|(?<![\w:]):(\w+))""")
_REQUIRED = re.compile(r"\b(?:nullable|null|allowNull)\s*[:=]\s*[Ff]alse\b")
# Alembic's `default` is applied by Python to new rows, and does nothing for those that exist.
_HAS_DEFAULT = re.compile(
    r"\bserver_default\s*=|\bdefault\s*:|\bdefaultValue\w*\s*:|\bautoIncrement|primary_key"
)
_OPTIONAL_IN_DJANGO = re.compile(
    r"\b(?:null|blank|auto_now\w*)=True|\b(?:db_)?default=|ManyToMany|AutoField|Generated"
)
_TABLE_BLOCK = re.compile(
    r"""\b(?P<call>batch_alter_table|alterTable|table|createTable\w*)\(\s*["'`](?P<name>\w+)"""
)


def read_call(call: Call, line: int) -> Iterator[Step]:
    """Yield the step that a call of one of `CALL_NAMES` takes."""
    block, block_table = _enclosing_table(call.node)
    if call.name == "notNullable":
        yield from _knex_column(call, line, block, block_table)
        return
    if call.name in (*_MAY_FILL, *_ORDINARY_NAMES):
        yield Step("fill", line)
        yield from _whole_call(text_of(call.node), line)
        return
    action, text = _ACTION_OF_CALL[call.name], text_of(call.node)
    arguments = text[text.rfind(call.name) :] if call.receiver else text
    names = [(label, (quoted or symbol).lower()) for label, quoted, symbol in _NAME.findall(arguments)]
    if action in ("create", "drop table"):
        yield Step(action, line, names[0][1] if names else "")
        return

    # The table is the block's, or is labelled, or else comes before the column.
    labelled = next((name for label, name in names if label in ("table", "model_name")), "")
    others = [name for label, name in names if label not in ("table", "model_name", "schema")]
    table = block_table or labelled or (others.pop(0) if len(others) > 1 else "")
    column = others[0] if others else ""
    if action == "forbid null" and not _forbids_null(call.name, arguments):
        return
    if action == "add column" and _is_required(call.name, arguments):
        action = "require column"
    elif action == "add column" and _HAS_DEFAULT.search(arguments):
        yield Step("fill", line, table, column)
    yield Step(action, line, table, column)


def _forbids_null(call_name: str, arguments: str) -> bool:
    if call_name == "change_column_null":
        # A fourth argument is the value for the rows that have none.
        return re.search(r",\s*false\s*\)?$", arguments) is not None
    was_required = "existing_nullable=False" in arguments
    return call_name == "dropNullable" or (bool(_REQUIRED.search(arguments)) and not was_required)


def _whole_call(text: str, line: int) -> Iterator[Step]:
    for action, pattern in _WHOLE_CALLS.items():
        if match := re.fullmatch(pattern, text, re.VERBOSE):
            name = match[match.lastindex or 0].lower()
            yield Step(action, line, column=name) if action == "drop column" else Step(action, line, name)


def _is_required(call_name: str, arguments: str) -> bool:
    if call_name == "AddField":
        return not _OPTIONAL_IN_DJANGO.search(arguments)
    return bool(_REQUIRED.search(arguments)) and not _HAS_DEFAULT.search(arguments)


def _knex_column(call: Call, line: int, block: str, table: str) -> Iterator[Step]:
    """Judge a chain such as `table.string("region").notNullable()`, which may go on after this call."""
    chain = call.node
    while chain.parent and chain.parent.type in ("member_expression", "call_expression"):
        chain = chain.parent
    name = _NAME.search(text_of(chain))
    is_new_column = block in ("alterTable", "table") and not re.search(
        r"\.(?:alter|defaultTo|increments)\(", text_of(chain)
    )
    if is_new_column and name:
        yield Step("require column", line, table, (name[2] or "").lower())


def _enclosing_table(node: Node) -> tuple[str, str]:
    """Return the call and the table of the block around a step, as in `alterTable("users", …)`."""
    for ancestor in ancestors(node, limit=12):
        if ancestor.type == "with_statement":
            opening = text_of(ancestor.named_child(0))
        elif ancestor.type == "arguments" and ancestor.prev_sibling:
            opening = text_of(ancestor.prev_sibling)[-30:] + text_of(ancestor)[:100].partition(",")[0]
        else:
            continue
        matches = list(_TABLE_BLOCK.finditer(opening))
        if matches:
            return matches[-1]["call"], matches[-1]["name"].lower()
    return "", ""
