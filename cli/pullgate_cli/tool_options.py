"""Turns a tool's schema into command-line options, and their values back into the tool's arguments."""

import argparse
from typing import Any

import msgspec

from pullgate.errors import PullgateError
from pullgate_cli.asking import read_text

_FILE_OPTIONS = ("body", "message", "patch", "files", "threads", "findings")
"""The arguments that are often too long for a command line."""


def add_tool_options(parser: argparse.ArgumentParser, schema: dict[str, Any]) -> None:
    """Add an option for each of the tool's arguments."""
    for name, field in schema["properties"].items():
        flags = dict.fromkeys((f"--{name.replace('_', '-')}", f"--{name}"))
        about = _choices(field)[0].get("description", "").replace("%", "%%")
        types = _types_of(field)
        if "array" in types:
            about += " (several values, or JSON)"
            parser.add_argument(*flags, dest=name, nargs="+", action="extend", metavar="ITEM", help=about)
        elif "boolean" in types:
            parser.add_argument(*flags, dest=name, nargs="?", const="true", metavar="false", help=about)
        else:
            parser.add_argument(*flags, dest=name, metavar="|".join(sorted(types)).upper(), help=about)
        if name in _FILE_OPTIONS:
            parser.add_argument(f"--{name}-file", metavar="FILE", help=f"read --{name} from it; - is stdin")


def arguments_from(options: argparse.Namespace, schema: dict[str, Any]) -> dict[str, Any]:
    """Return the arguments that were given, each in its declared type."""
    arguments = {}
    for name, field in schema["properties"].items():
        given = getattr(options, name)
        path = getattr(options, f"{name}_file", None)
        if path and given is not None:
            raise PullgateError(f"Give either --{name} or --{name}-file.")
        if path:
            given = read_text(path)
        if given is None:
            continue
        if "array" in _types_of(field):
            arguments[name] = _list_from(name, [given] if path else given, _items_of(field))
        else:
            arguments[name] = _value_from(name, given, field)
    return arguments


def _choices(field: dict[str, Any]) -> list[dict[str, Any]]:
    return list(field.get("anyOf", [field]))


def _types_of(field: dict[str, Any]) -> set[str]:
    return {choice.get("type", "string") for choice in _choices(field)} - {"null"}


def _items_of(field: dict[str, Any]) -> dict[str, Any]:
    return next(dict(choice["items"]) for choice in _choices(field) if "items" in choice)


def _list_from(name: str, words: list[str], item: dict[str, Any]) -> Any:
    """Read one JSON list, or else one item from each word."""
    if len(words) == 1 and words[0].lstrip().startswith("["):
        try:
            return msgspec.json.decode(words[0])
        except msgspec.DecodeError:
            # A glob or a label may start with a bracket too. For any other item, the error follows.
            pass
    return [_value_from(name, word, item) for word in words]


def _value_from(name: str, word: str, field: dict[str, Any]) -> Any:
    """Keep a word as it is wherever text is allowed, so that a title of `12` stays text."""
    if "string" in _types_of(field):
        return word
    try:
        return msgspec.json.decode(word)
    except msgspec.DecodeError as error:
        raise PullgateError(
            f"--{name} takes JSON: {' or '.join(sorted(_types_of(field)))}.", str(error)
        ) from None
