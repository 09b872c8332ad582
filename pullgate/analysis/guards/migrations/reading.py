"""Reads a migration in SQL or in a program. This runs in the isolated process."""

import hashlib
import re
from collections.abc import Iterable, Iterator

from msgspec.structs import replace
from tree_sitter import Node

from pullgate.analysis import paths
from pullgate.analysis.guards.migrations import frameworks, sql
from pullgate.analysis.guards.migrations.model import Migration, Step
from pullgate.analysis.languages.registry import all_languages, language_of
from pullgate.analysis.syntax.source import Source
from pullgate.analysis.syntax.tree import call_of, field, text_of

_WAY_DOWN = re.compile(
    r"(?i)(?:[\w.]+\.)?(?:down(?-i:[A-Z\d_]\w*)?|downgrade\w*|reverse\w*|backwards?\w*|rollback|state_operations)"
)
_NO_PART_OF_THE_WORK = re.compile(r"comment|import|^type$|type_annotation|return_type")
_STRING = re.compile(r"string$|string_literal$|heredoc_body|^heredoc$")
_STRING_START = re.compile(r"""\w{0,2}["'`]+|<<<.*""")
_ALEMBIC_REVISION = re.compile(r"""^revision\b[^=\n]*=\s*["']([^"']+)""", re.MULTILINE)
_ALEMBIC_PARENTS = re.compile(r"^down_revision\b[^=\n]*=\s*(\([^)]*\)|\[[^\]]*\]|.*)", re.MULTILINE)
_DJANGO_LIST = re.compile(r"^\s+(?:dependencies|replaces)\b[^=\n]*=\s*\[([^\]]*)\]", re.MULTILINE)
_QUOTED = re.compile(r"""["']([^"'\s]+)["']""")


def read_migration(path: str, content: bytes) -> Migration:
    """Return what a migration does on the way up."""
    text = content.decode("utf-8-sig", "replace")
    if paths.suffix(path) == "sql":
        return Migration(list(sql.read_steps(text)), _digest(sql.words_of(text)), sql.is_repeatable(text))
    language = language_of(path, content)
    if language is None or all_languages()[language].grammar is None:
        return Migration()

    source = Source(path, language, content)
    steps: list[Step] = []
    words: list[str] = []
    for token in _tokens_of_the_way_up(source.root):
        word, line = text_of(token), source.line_at(token.start_byte)
        # A linter may add or drop a string's prefix, as in `f"…"`.
        words += re.findall(r"\w+|[-+*/<>!=]", re.sub(r"""^[fru](?=["'])""", "", word))
        if _STRING.search(token.type):
            steps += _steps_in_string(token, line)
        elif word in frameworks.CALL_NAMES and (call := call_of(_with_type_arguments(token))):
            call = replace(call, name=word)
            steps += frameworks.read_call(call, line)
    steps = [step for step in steps if not _is_rebuilt(step, source.text)]
    revision, parents = _place_in_history(path, text)
    return Migration(steps, _digest(words), revision=revision, parents=parents)


def _with_type_arguments(name: Node) -> Node:
    """Return the whole of a name such as C#'s `AddColumn<string>`."""
    return name.parent if name.parent and name.parent.type == "generic_name" else name


def _is_rebuilt(step: Step, text: bytes) -> bool:
    """Tell whether a dropped column is added again and refilled, which is how SQLite changes a type."""
    if step.action != "drop column" or not step.column:
        return False
    rest = b"\n".join(text.split(b"\n")[step.line :]).decode(errors="replace")
    way_up = re.split(r"(?i)\bdown(?:grade)?\b", rest, maxsplit=1)[0]
    name = re.escape(step.column)
    return re.search(rf"""(?is)\(\s*["']{name}["'].*\bupdate\b.{{0,200}}\b{name}\b""", way_up) is not None


def _tokens_of_the_way_up(root: Node) -> Iterator[Node]:
    """Yield each token and string, except in comments, imports, type annotations and the way down."""
    waiting = [root]
    while waiting:
        node = waiting.pop()
        name = text_of(field(node, "name", "left", "key", "method")) if node.child_count else ""
        is_docstring = node.type == "expression_statement" and text_of(node).startswith(('"""', "'''"))
        is_import = node.type == "variable_declarator" and text_of(field(node, "value")).startswith(
            "require("
        )
        if is_docstring or is_import or _NO_PART_OF_THE_WORK.search(node.type) or _WAY_DOWN.fullmatch(name):
            continue
        if _STRING.search(node.type) or not node.child_count:
            yield node
        else:
            waiting += reversed(node.children)


def _steps_in_string(string: Node, line: int) -> Iterator[Step]:
    """Read a string as SQL, unless it is only a part that the program joins to others."""
    is_a_part = string.parent is not None and re.search("binary|concatenated", string.parent.type)
    text = text_of(string)
    start = _STRING_START.match(text)
    statements = text[start.end() if start else 0 :].rstrip("\"'`")
    if not is_a_part and re.match(r"\s*(?:--.*\s*)*[A-Za-z]+\s", statements):
        first_word = sql.code_of(statements).split()[:1]
        # Prose such as "Could not drop table orders" starts with another word.
        if first_word and re.fullmatch(
            r"(?i)create|alter|drop|delete|truncate|update|insert|begin", first_word[0]
        ):
            yield from sql.read_steps(statements, line)


def _place_in_history(path: str, text: str) -> tuple[str, list[str]]:
    """Return the revision and the parents that an Alembic or Django migration names."""
    revision, parents = _ALEMBIC_REVISION.search(text), _ALEMBIC_PARENTS.search(text)
    if revision and parents:
        # A labelled branch is a second head on purpose.
        has_label = re.search(r"""(?m)^branch_labels\b[^=\n]*=\s*[("'\[]""", text)
        return ("", []) if has_label else (revision[1], _QUOTED.findall(parents[1]))
    if "migrations.Migration" in text:
        return paths.file_name(path).removesuffix(".py"), _QUOTED.findall(
            " ".join(_DJANGO_LIST.findall(text))
        )
    return "", []


def _digest(words: Iterable[str]) -> str:
    return hashlib.sha256(" ".join(words).encode()).hexdigest()
