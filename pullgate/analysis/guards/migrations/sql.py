"""Reads the steps of SQL. It looks only at how each statement begins, which all dialects share."""

import re
from collections.abc import Iterator

from pullgate.analysis.guards.migrations.model import Action, Step, new_column

_NOT_CODE = re.compile(
    r"""
      --[^\n]* | /\*.*?(?:\*/|\Z)                                         # comments
    | '(?:[^']|'')*'                                                      # a string
    | \b(?:FUNCTION|PROCEDURE)\b [^;$]* \$(\w*)\$ .*? (?:\$\1\$|\Z)       # a routine, which runs only later
    """,
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)
# goose, dbmate and sql-migrate keep both directions in one file.
_WAY_DOWN = re.compile(r"^--\s*(?:\+goose\s+down|\+migrate\s+down|migrate:down)\b.*", re.I | re.M | re.DOTALL)
_NAME = r"""(?:[\w"`\[\]]+\.)*["`\[]?(\w+)["`\]]?"""
_IF = r"(?:IF\s+(?:NOT\s+)?EXISTS\s+)?"
_STATEMENTS: dict[Action, re.Pattern[str]] = {
    "create": re.compile(
        rf"(?:CREATE\s+(?:\w+\s+)?TABLE\s+{_IF}|ALTER\s+TABLE\s+\S+\s+RENAME\s+TO\s+){_NAME}", re.I
    ),
    "drop schema": re.compile(rf"DROP\s+(?:DATABASE|SCHEMA(?=.*\bCASCADE))\s+{_IF}{_NAME}", re.I),
    "drop table": re.compile(rf"DROP\s+TABLE\s+{_IF}{_NAME}", re.I),
    "delete": re.compile(
        rf"""(?! .*\b (?: WHERE | LIMIT | USING ) \b )
        (?: DELETE\s+FROM | TRUNCATE (?: \s+TABLE )? ) \s+ {_NAME}
        (?: \s*,.* | (?: \s+ \w+ ){{0,3}} \s* ) $     # more tables, or an alias or an option
        """,
        re.I | re.VERBOSE | re.DOTALL,
    ),
    "update": re.compile(
        rf"UPDATE\s+{_NAME}(?:\s+(?:AS\s+)?\w+)?\s+SET\s+{_NAME}(?!.*\b(?:WHERE|JOIN|COALESCE)\b)",
        re.I | re.DOTALL,
    ),
}
_MATCHES_EVERY_ROW = re.compile(r"\bWHERE\s+(?:1\s*=\s*1|TRUE|1)\s*$", re.I)
_COPY = re.compile(rf"(?:INSERT\s+INTO|CREATE\s+TABLE)\b.*?\bSELECT\b.*?\bFROM\s+{_NAME}", re.I | re.DOTALL)
_ALTER = re.compile(rf"ALTER\s+TABLE\s+{_IF}(?:ONLY\s+)?{_NAME}(.*)", re.I | re.DOTALL)
_NO_COLUMN = r"(?!(?:CONSTRAINT|INDEX|KEY|PRIMARY|FOREIGN|UNIQUE|CHECK|DEFAULT|PARTITION)\b)"
_CLAUSE = re.compile(rf"\s*(ADD|DROP)\s+{_NO_COLUMN}(?:COLUMN\s+)?{_IF}{_NAME}(.*)", re.I | re.DOTALL)
_FORBIDS_NULL = re.compile(rf"\s*ALTER\s+(?:COLUMN\s+)?{_NAME}\s+SET\s+NOT\s+NULL", re.I)
# MySQL, Oracle and SQL Server give a column's whole definition again.
_RESTATES = re.compile(
    rf"\s*(?:MODIFY|CHANGE|ALTER)\s+{_NO_COLUMN}(?:COLUMN\s+)?{_NAME}(.*)", re.I | re.DOTALL
)
_NEW_TABLE = re.compile(rf"CREATE\s+(?:\w+\s+)?TABLE\s+{_IF}{_NAME}\s*\((.*)\)", re.I | re.DOTALL)
_REQUIRED = re.compile(r"(?<!DROP\s)\bNOT\s+NULL\b|\bPRIMARY\s+KEY\b", re.I)
_CHANGES_ROWS = re.compile(rf"(?:UPDATE|DELETE\s+FROM|TRUNCATE(?:\s+TABLE)?)\s+(?:ONLY\s+)?{_NAME}", re.I)
_FILLS_ITSELF = re.compile(r"\b(?:DEFAULT|\w*SERIAL|IDENTITY|GENERATED|AUTO_?INCREMENT)\b", re.I)
_STATEMENT = re.compile(r"\b(?:CREATE|ALTER|DROP|DELETE|TRUNCATE|UPDATE|INSERT|GRANT|REVOKE)\b[^;]*", re.I)


def code_of(sql: str) -> str:
    """Blank out comments, strings and the way down, and keep every line where it is."""
    return _NOT_CODE.sub(lambda match: re.sub(r"[^\n]", " ", match[0]), _WAY_DOWN.sub("", sql))


def words_of(sql: str) -> list[str]:
    """Return the words and strings of the way up, without comments."""
    without_comments = _NOT_CODE.sub(
        lambda match: "" if match[0][0] in "-/" else match[0], _WAY_DOWN.sub("", sql)
    )
    return re.findall(r"\w+|\S", without_comments.lower())


def is_repeatable(sql: str) -> bool:
    """Tell whether the SQL creates several tables, each only if missing, and says that it may run again."""
    creations = re.findall(r"(?i)\bCREATE\s+TABLE\s+(IF\s+NOT\s+EXISTS)?", code_of(sql))
    says_so = re.search(r"(?i)--.*\b(?:idempotent|safe to (?:re-?)?run|combined|snapshot)", sql) is not None
    return len(creations) > 1 and all(creations) and says_so


def read_steps(sql: str, first_line: int = 1) -> Iterator[Step]:
    """Yield the steps of each statement."""
    # SQL Server ends a batch with `GO`.
    code = re.sub(r"(?im)^GO\b", ";", code_of(sql))
    line, counted_to = first_line, 0
    for statement in _STATEMENT.finditer(code):
        line += code.count("\n", counted_to, statement.start())
        counted_to = statement.start()
        for action, pattern in _STATEMENTS.items():
            if match := pattern.match(_MATCHES_EVERY_ROW.sub("", statement[0])):
                yield Step(action, line, *(name.lower() for name in match.groups()))
        # A table whose rows are copied first is as safe to drop as one that the migration has made.
        if copy := _COPY.match(statement[0]):
            yield Step("create", line, copy[1].lower(), column="*")
        if changed := _CHANGES_ROWS.match(statement[0]):
            yield Step("fill", line, changed[1].lower())
        if created := _NEW_TABLE.match(statement[0]):
            yield from _optional_columns(created[1].lower(), created[2], line)
        if alter := _ALTER.match(statement[0]):
            yield from _clauses(alter[1].lower(), alter[2], line)


def _items(text: str) -> list[str]:
    """Split a list at its own commas, and leave out what its items have in parentheses."""
    return re.sub(r"\([^()]*\)", " ", text).split(",")


def _optional_columns(table: str, definitions: str, line: int) -> Iterator[Step]:
    for definition in _items(definitions):
        name = re.match(rf"\s*{_NAME}", definition)
        if name and not _REQUIRED.search(definition):
            yield Step("allow null", line, table, name[1].lower())


def _clauses(table: str, text: str, line: int) -> Iterator[Step]:
    clauses = _items(text)
    # Oracle and MySQL take several columns in parentheses after one verb.
    if several := re.fullmatch(r"(?is)\s*(ADD|MODIFY)\s*\((.*)\)\s*", text):
        clauses = [f"{several[1]} {each}" for each in _items(several[2])]
    for clause in clauses:
        if required := _FORBIDS_NULL.match(clause):
            yield Step("forbid null", line, table, required[1].lower())
        elif restated := _RESTATES.match(clause):
            if _REQUIRED.search(restated[2]):
                yield Step("restate required", line, table, restated[1].lower())
            elif not re.match(r"(?i)\s*(?:SET|TYPE|DROP\s+DEFAULT)\b", restated[2]):
                yield Step("allow null", line, table, restated[1].lower())
        elif match := _CLAUSE.match(clause):
            for action in _added_or_dropped(match[1].upper(), match[3]):
                yield Step(action, line, table, match[2].lower())


def _added_or_dropped(verb: str, definition: str) -> list[Action]:
    if verb == "DROP":
        return ["drop column"]
    is_required = re.search(r"(?i)\bNOT\s+NULL\b", definition) is not None
    return new_column(is_required=is_required, has_default=bool(_FILLS_ITSELF.search(definition)))
