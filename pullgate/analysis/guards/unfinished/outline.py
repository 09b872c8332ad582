"""Defines what the isolated process reports of a file."""

from msgspec import Struct


class Function(Struct, frozen=True):
    """Describes a named function."""

    name: str
    """The name, after those of the classes and functions around it."""
    line: int
    code_lines: list[str]
    """The lines of its body that hold code, without their indentation."""
    is_stub: bool
    """It does nothing, returns an empty value, or says that it is not implemented, and not by design."""
    makes_its_result_up: bool
    """It only returns a value, which is a stub if it also admits to being one."""
    admissions: frozenset[str]
    """The words in it, such as `todo`, which say that it is not the real thing."""
    decorators: frozenset[str] = frozenset()


class Outline(Struct, frozen=True):
    """Holds a file's functions, and the lines of the comments that stand in for code."""

    functions: list[Function] = []
    placeholders: list[int] = []
