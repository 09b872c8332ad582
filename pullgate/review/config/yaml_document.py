"""Parses a settings file into YAML nodes, within limits, and reports each mistake with its line."""

import difflib
import re
from collections.abc import Collection, Iterator

import yaml

from pullgate.analysis.languages.yaml.nesting import LOADER, first_line_too_deep
from pullgate.review.config.file import ConfigError

MAX_BYTES = 64 * 1024
MAX_DEPTH = 10
MAX_VALUES = 5000
MAX_TEXT = 1000


class Document:
    """Holds one settings file. `in_owner` says that it comes from the owner's `.github` repository."""

    def __init__(self, path: str, in_owner: bool) -> None:
        self._path = path
        self._in_owner = in_owner
        self._values_read = 0

    def error(self, where: yaml.Node | int | None, problem: str, hint: str) -> ConfigError:
        """Build the error for a mistake at a node, on a line, or in the file as a whole."""
        line = where.start_mark.line + 1 if isinstance(where, yaml.Node) else where
        return ConfigError(problem, hint, self._path, line, self._in_owner)

    def parse(self, content: bytes) -> yaml.Node | None:
        """Return the file's top node, or None if the file is empty."""
        if len(content) > MAX_BYTES:
            raise self.error(None, f"the file is larger than {MAX_BYTES // 1024} KB.", "Shorten it.")
        try:
            if line := first_line_too_deep(content, MAX_DEPTH):
                problem = f"this is nested more than {MAX_DEPTH} levels deep."
                raise self.error(line, problem, "No setting needs more than 4.")
            documents = [node for node in yaml.compose_all(content, LOADER) if not is_null(node)]
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else None
            hint = "Indent with spaces, close each bracket, and quote text that starts with * or holds `: `."
            raise self.error(line, f"this is not valid YAML ({error.problem}).", hint) from None
        except yaml.reader.ReaderError as error:
            line = content.count(b"\n", 0, error.position) + 1
            raise self.error(line, f"this is not text ({error.reason}).", "Save it as UTF-8.") from None
        if len(documents) > 1:
            raise self.error(documents[1], "a second YAML document starts here.", "Remove the `---` above.")
        return documents[0] if documents else None

    def entries(self, node: yaml.Node | None, what: str) -> Iterator[tuple[str, yaml.Node, yaml.Node]]:
        """Yield the name, key node and value node of each entry of a mapping. `what` names it in errors."""
        if node is None or is_null(node) or node.value == []:
            return
        if not isinstance(node, yaml.MappingNode):
            raise self.error(node, f"{what} must hold `key: value` lines.", "Put a space after each colon.")
        lines: dict[str, int] = {}
        for key, value in node.value:
            name = self.text(key, "a key")
            if name in lines:
                raise self.error(key, f"{quoted(name)} is already set on line {lines[name]}.", "Keep one.")
            lines[name] = key.start_mark.line + 1
            yield name, key, value

    def text(self, node: yaml.Node, what: str) -> str:
        """Return the text of a node that must be a single value. `what` names it in errors."""
        self.count_values(node, 1)
        if not node.tag.startswith("tag:yaml.org,2002:"):
            raise self.error(node, "YAML takes a leading `!` for a tag.", "Put the value in quotes.")
        if not isinstance(node, yaml.ScalarNode):
            hint = "If it is text with brackets or `: ` in it, put it in quotes."
            raise self.error(node, f"{what} must be a single value.", hint)
        if not node.value.strip() or len(node.value) > MAX_TEXT:
            raise self.error(node, f"{what} is empty or too long.", f"Give 1 to {MAX_TEXT:,} characters.")
        return str(node.value)

    def count_values(self, node: yaml.Node, count: int) -> None:
        """Count values against the limit, which stops aliases and braces from blowing a small file up."""
        self._values_read += count
        if self._values_read > MAX_VALUES:
            problem = f"the file holds more than {MAX_VALUES:,} values, counting each use of an alias."
            raise self.error(node, problem, "Shorten it.")


def is_null(node: yaml.Node) -> bool:
    """Tell whether the node stands for no value, as after a bare `key:`."""
    return isinstance(node, yaml.ScalarNode) and node.tag == "tag:yaml.org,2002:null"


def quoted(text: str) -> str:
    """Quote the file's text for an error. Errors are published, so a pasted token is masked."""
    from pullgate.analysis.secrets import mask

    return "`" + re.sub(r"[`\s]", " ", mask(text))[:40] + "`"


def did_you_mean(word: str, known: Collection[str]) -> str:
    """Suggest the known word that is closest to a misspelt one. Return an empty string if none is close."""
    close = difflib.get_close_matches(word.lower(), list(known), n=1, cutoff=0.7)
    return f"Did you mean `{close[0]}`?" if close else ""
