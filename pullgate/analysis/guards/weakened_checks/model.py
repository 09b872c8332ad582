"""Describes what a file demands of a change, in a form that is the same for every tool."""

from typing import Literal

from msgspec import Struct

Purpose = Literal["tests", "lint", "types", "format", "coverage", "security", "any", "build"]
TEST_RUNNERS = frozenset({"pytest", "jest", "vitest", "mocha", "playwright", "rspec", "phpunit", "tests"})
LATER_COMMANDS = "later commands"
"""This defuses a command in a script that goes on after a failure."""


class Setting(Struct, frozen=True):
    """Describes a switch, a threshold, or an entry in a list of rules."""

    tool: str
    name: str
    """This is the same wherever and however the setting is written."""
    level: float
    """A higher level is stricter."""
    default: float | None
    """The level when the setting is absent, or None if that isn't known."""
    key: str
    value: str
    is_entry: bool = False
    """`value` is one entry of the list `key`."""
    scope: str = ""
    """The files or modules that it is limited to."""


class PathFilter(Struct, frozen=True):
    """Describes a pattern that chooses the files which a tool looks at."""

    tool: str
    key: str
    pattern: str
    excludes: bool
    is_regex: bool = False


class Run(Struct, frozen=True):
    """Describes one command or action that a step, a script or a target runs."""

    owner: str
    """The name of the step, script or target."""
    command: str
    """This has no launcher such as `npx`, no folder before the program, and no quotes."""
    tool: str
    purpose: Purpose | None
    """None for a command that is not known to be a check, though it may run one."""
    targets: tuple[str, ...] = ()
    """The paths that the command names."""
    defused_by: str = ""
    """What keeps it from running, or from failing, as it is written in the file."""
    line: int | None = None
    """Where that is, if the format tells."""
    written: str = ""
    """The command as the file has it, where that may differ."""
    delegates: bool = False
    """It runs a script or a task that is written elsewhere, and that may hold any check."""


class Matrix(Struct, frozen=True):
    """Holds the platforms and versions on which a job runs its tests."""

    axes: dict[str, list[str]]
    exclusions: list[str]
    """Each is the values of one combination that is left out."""
    spared: set[str]
    """The values, in lower case, for which the tests are skipped or may fail."""


class Facts(Struct):
    """Holds all that one version of a file demands."""

    tools: set[str] = set()
    """The tools that the file configures."""
    settings: list[Setting] = []
    filters: list[PathFilter] = []
    runs: list[Run] = []
    matrices: dict[str, Matrix] = {}
    """The matrix of each job that runs tests, by the job's id."""
    owners: set[str] = set()
    """The names of all its steps, scripts or targets."""
    emptied_lists: set[str] = set()
    """The keys of Pullgate's own settings that it sets to an empty list, in place of the owner's."""
    is_pipeline: bool = False
    """CI runs the file itself, whereas a script may have no caller."""
    is_malformed: bool = False
