"""Reads the steps of a migration that is written as calls of a framework, such as Alembic or Rails."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from pullgate.analysis.guards.migrations.model import Action, Step, new_column
from pullgate.analysis.syntax.tree import Call, ancestors, parts_of, text_of

_CALLS: dict[Action, str] = {
    "create": "create_table CreateModel createTable CreateTable",
    "drop table": "drop_table DeleteModel dropTable dropTableIfExists DropTable dropIfExists",
    "drop column": "drop_column remove_column remove_columns remove_reference RemoveField"
    " dropColumn dropColumns removeColumn DropColumn",
    "add column": "add_column add_reference AddField addColumn AddColumn",
    "forbid null": "alter_column change_column_null dropNullable alterColumn AlterColumn",
    "restate required": "AlterField change_column changeColumn",
}
_ACTION_OF_CALL = {name: action for action, names in _CALLS.items() for name in names.split()}
# In a table's block, Rails, Knex and Laravel declare a column by calling its type.
_COLUMN_TYPES = """
    string char text mediumText longText integer bigInteger bigint smallInteger tinyInteger unsignedInteger
    unsignedBigInteger float double decimal boolean date datetime dateTime time timestamp binary json jsonb
    uuid enum enu references belongs_to foreignId column specificType change
"""
# These calls have names that much other code uses, so each counts only in one of the forms below.
_ORDINARY_NAMES = ["delete", "del", "delete_all", "destroy_all", "truncate", "drop", "remove", "bulkDelete"]
_WHOLE_CALLS: dict[Action, str] = {
    "delete": r"""
          (?: \w+\.get_model\( .*["'] )?? (\w+) (?: ["']\) )?
          \.objects (?: \.using\( [\w.]+ \) )? \.all\(\) \.delete\(\)                   # Django
        | ([A-Z]\w+) (?: \.all | \.unscoped )? \. (?: delete_all | destroy_all )       # Rails
        | (?: knex | DB::table ) \( ["'](\w+)["'] \) \s*
          (?: \. | -> ) (?: del | delete | truncate ) \(\)                             # Knex, Laravel
        | \w+\.bulkDelete\( ["'](\w+)["'] (?: ,\ * (?: null | \{\} ) )* \)             # Sequelize
    """,
    "update": r"""
          ([A-Z]\w+) \. (?: objects \. (?: all\(\)\. )? update | update_all ) [\ (]+ (\w+) \ * [:=] .*
        | (?: knex | DB::table ) \( ["'](\w+)["'] \) \s* (?: \. | -> ) update\( [\s{\["']+ (\w+) .*
    """,
    "drop table": r"""Schema::drop\( ["'](\w+)["'] \)""",
    "drop column": r"t\.remove [\ (]+ [:\"'] (\w+) .*",
}
# Code can change rows in many ways, and these are taken to do so in any table.
_MAY_FILL = [
    "update",
    "update_all",
    "update_column",
    "update_columns",
    "bulk_update",
    "bulkUpdate",
    "save",
    "commit",
    "get_bind",
]
CALL_NAMES = frozenset((*_ACTION_OF_CALL, *_COLUMN_TYPES.split(), *_ORDINARY_NAMES, *_MAY_FILL))

_NAME = re.compile(r"""(?:(\w+)\s*[:=]\s*)?(?:["'`](\w+)["'`]|(?<![\w:]):(\w+))""")
_REQUIRED = re.compile(
    r"""
      \b (?: nullable | null | allowNull ) \s* [:=] \s* [Ff]alse \b
    | \b notNull \s* : \s* true | \. (?: notNull | notNullable | setNotNull ) \(
    """,
    re.VERBOSE,
)
# Django and Laravel require a column unless they are told otherwise.
_OPTIONAL = re.compile(r"\bnull=True|ManyToMany|->nullable\((?!false)")
# Alembic's `default` is applied by Python to new rows, and does nothing for those that exist.
_HAS_DEFAULT = re.compile(
    r"""
      \b server_default \s* = | \b default (?: Value\w* )? \s* : | \b autoIncrement | primary_key
    | (?: \. | -> ) (?: defaultTo | default | useCurrent | storedAs | virtualAs ) \(
    """,
    re.VERBOSE,
)
_FILLED_BY_DJANGO = re.compile(r"\b(?:blank|auto_now\w*)=True|\b(?:db_)?default=|AutoField|Generated")
_TABLE_BLOCK = re.compile(
    r"""
    \b (?P<call> batch_alter_table | alterTable | table | change_table | create (?: Table\w* | _table )? )
    [(\ ] \s* ["'`:] (?P<name> \w+ )
    """,
    re.VERBOSE,
)


def read_call(call: Call, line: int) -> Iterator[Step]:
    """Yield the steps that a call of one of `CALL_NAMES` takes."""
    if call.name in (*_MAY_FILL, *_ORDINARY_NAMES):
        yield Step("fill", line)
        yield from _whole_call(call.node, line)
        return
    block, block_table = _enclosing_table(call)
    if call.name in _COLUMN_TYPES.split():
        yield from _column_in_block(call, line, block, block_table)
        return
    action, text = _ACTION_OF_CALL[call.name], text_of(call.node)
    arguments = text[text.find(call.name, len(call.receiver)) :]
    names = [(label, (quoted or symbol).lower()) for label, quoted, symbol in _NAME.findall(arguments)]
    if action in ("create", "drop table"):
        table = names[0][1] if names else ""
        if re.search(r"\bforce: (?:true|:cascade)", arguments.partition("\n")[0]):
            yield Step("drop table", line, table)
        yield Step(action, line, table)
        yield from _optional_fields(call, line, table)
        return

    # The table is the block's, or is labelled, or else comes before the column.
    labelled = next((name for label, name in names if label in ("table", "model_name")), "")
    others = [name for label, name in names if label not in ("table", "model_name", "schema")]
    table = block_table or labelled or (others.pop(0) if len(others) > 1 else "")
    column = others[0] if others else ""
    for each in _column_actions(action, call.name, arguments):
        yield Step(each, line, table, column)


def _column_actions(action: Action, call_name: str, arguments: str) -> list[Action]:
    """Say what a call does to the one column that it names."""
    if action == "drop column":
        return [action]
    is_django = call_name.endswith("Field")
    is_required = not _OPTIONAL.search(arguments) if is_django else bool(_REQUIRED.search(arguments))
    has_default = bool((_FILLED_BY_DJANGO if is_django else _HAS_DEFAULT).search(arguments))
    if action == "add column":
        return new_column(is_required=is_required, has_default=has_default)
    if call_name == "change_column_null":
        is_required = re.search(r",\s*false\b", arguments) is not None
        # A fourth argument is the value for the rows that have none.
        has_default = re.search(r",\s*false\s*,", arguments) is not None
    if not is_required and call_name != "dropNullable":
        return ["allow null"]
    # Entity Framework says what the column was, and so may Alembic.
    was_required = call_name == "AlterColumn" and "oldNullable: true" not in arguments
    if was_required or "existing_nullable=False" in arguments:
        return []
    # Elsewhere a default is for new rows only.
    if has_default and call_name in ("AlterField", "AlterColumn", "change_column_null"):
        return ["fill", action]
    return [action]


def _optional_fields(call: Call, line: int, table: str) -> Iterator[Step]:
    """Yield the optional columns among Django's list of fields, or Sequelize's object of attributes."""
    for argument in call.arguments:
        holder = parts_of(argument)[-1] if argument.type == "keyword_argument" else argument
        for field in parts_of(holder):
            text = text_of(field)
            is_optional_tuple = field.type == "tuple" and _OPTIONAL.search(text)
            is_optional_pair = field.type == "pair" and not _REQUIRED.search(text)
            name = re.search(r"\w+", text)
            if name and (is_optional_tuple or is_optional_pair):
                yield Step("allow null", line, table, name[0].lower())


def _whole_call(node: Node, line: int) -> Iterator[Step]:
    # A condition may follow, as in `knex("users").update(values).where(condition)`.
    if _chain_of(node) != node:
        return
    for action, pattern in _WHOLE_CALLS.items():
        if match := re.fullmatch(pattern, text_of(node), re.VERBOSE | re.DOTALL):
            names = [name.lower() for name in match.groups() if name]
            if action == "drop column":
                names.insert(0, "")
            yield Step(action, line, *names)


def _column_in_block(call: Call, line: int, block: str, table: str) -> Iterator[Step]:
    """Judge a declaration such as `table.string("region").notNullable()`."""
    chain = text_of(_chain_of(call.node))
    name = _NAME.search(chain)
    if not block or name is None or not re.fullmatch(r"\$?\w+", call.receiver):
        return
    is_laravel = call.receiver.startswith("$")
    is_required = not _OPTIONAL.search(chain) if is_laravel else bool(_REQUIRED.search(chain))
    actions: list[Action]
    if call.name == "change" or re.search(r"\.alter\(|->change\(", chain):
        actions = ["restate required" if is_required else "allow null"]
    elif block.startswith("create"):
        actions = [] if is_required else ["allow null"]
    else:
        actions = new_column(is_required=is_required, has_default=bool(_HAS_DEFAULT.search(chain)))
    for action in actions:
        yield Step(action, line, table, (name[2] or name[3]).lower())


def _chain_of(call: Node) -> Node:
    """Return the whole chain of calls that starts with this one."""
    while call.parent and call.parent.type in (
        "member_expression",
        "call_expression",
        "member_call_expression",
    ):
        call = call.parent
    return call


def _enclosing_table(call: Call) -> tuple[str, str]:
    """Return the call and the table of the block or chain around a step, as in `alterTable("users", …)`."""
    openings = [call.receiver]
    for ancestor in ancestors(call.node, limit=12):
        if ancestor.type == "with_statement":
            openings.append(text_of(ancestor.named_child(0)))
        elif ancestor.type in ("do_block", "block") and ancestor.parent and ancestor.parent.type == "call":
            openings.append(text_of(ancestor.parent)[:100].partition("|")[0])
        elif ancestor.type == "arguments" and ancestor.prev_sibling:
            openings.append(text_of(ancestor.prev_sibling)[-30:] + text_of(ancestor)[:100].partition(",")[0])
    for opening in openings:
        if matches := list(_TABLE_BLOCK.finditer(opening)):
            return matches[-1]["call"], matches[-1]["name"].lower()
    return "", ""
