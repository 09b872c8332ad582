"""Declares the options that many commands share, and prints their JSON."""

import argparse
from pathlib import Path

import msgspec


def add_format(parser: argparse.ArgumentParser, *more: str) -> None:
    """Declare `--format`, with any formats besides text and JSON."""
    parser.add_argument("--format", choices=("text", "json", *more), default="text", help="output format")


def add_directory(parser: argparse.ArgumentParser) -> None:
    """Declare `-C`."""
    parser.add_argument(
        "-C", dest="directory", metavar="DIR", type=Path, default=Path(), help="the repository to work on"
    )


def print_json(value: object) -> None:
    """Print a value as one line of JSON."""
    print(msgspec.json.encode(value).decode())
