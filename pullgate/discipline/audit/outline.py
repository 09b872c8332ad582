"""Reads YAML as plain nodes, so that no tag is interpreted and no alias is expanded."""

import yaml
from yaml._yaml import CParser
from yaml.composer import Composer
from yaml.nodes import MappingNode, Node, ScalarNode
from yaml.resolver import Resolver


class _Reader(Composer, CParser, Resolver):
    """The C composer overflows the stack on deep nesting, where Python's raises."""

    def __init__(self, text: str) -> None:
        CParser.__init__(self, text)
        Composer.__init__(self)
        Resolver.__init__(self)


def outline(text: str) -> Node | None:
    """The last document, or None when the text is not YAML."""
    reader, last = _Reader(text), None
    try:
        while reader.check_node():
            last = reader.get_node()
    except (yaml.YAMLError, RecursionError):
        return None
    return last


def entries(node: Node | None) -> dict[str, Node]:
    pairs = node.value if isinstance(node, MappingNode) else ()
    return {key.value: value for key, value in pairs if isinstance(key, ScalarNode)}


def scalar(node: Node | None) -> str:
    return node.value if isinstance(node, ScalarNode) else ""


def scalars(node: Node | None) -> list[str]:
    """A text, a list of texts, or a mapping's keys."""
    if node is None or isinstance(node, MappingNode):
        return list(entries(node))
    return [node.value] if isinstance(node, ScalarNode) else [scalar(item) for item in node.value]
