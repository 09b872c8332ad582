"""Declares a repository's settings, as `.github/pullgate.yml` gives them."""

from typing import Literal

from msgspec import Struct

from pullgate.analysis.finding import Severity

Publish = Literal["auto", "approval", "status-only"]

CONFIG_PATHS = (
    ".github/pullgate.yml",
    ".github/pullgate.yaml",
    ".github/.pullgate.yml",
    ".github/Pullgate.yml",
    ".github/PullGate.yml",
    ".github/PULLGATE.yml",
    ".github/pullgate.YML",
    ".pullgate.yml",
    ".pullgate.yaml",
    "pullgate.yml",
    "pullgate.yaml",
)
"""The right path, then near misses: they are looked for so that none is silently ignored."""


class Instruction(Struct, frozen=True):
    """Tells a model what to look for in the files that match `paths`, or in all if there are none."""

    text: str
    paths: tuple[str, ...] = ()


class ReviewConfig(Struct, frozen=True):
    """Says which pull requests and files are reviewed, and how the result is published."""

    engine: Literal["static", "model"] = "static"
    publish: Publish = "auto"
    labels: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    skip_authors: tuple[str, ...] = ()
    drafts: bool = True
    ignore: tuple[str, ...] = ()
    max_findings: int = 50
    instructions: tuple[Instruction, ...] = ()


class GateConfig(Struct, frozen=True):
    """Says what the commit status is called, and which findings make it fail."""

    name: str = "pullgate"
    kind: Literal["status", "check-run"] = "status"
    blocking: bool = True
    fail_on: Literal["error", "warning"] = "error"
    model_blocks: bool = False
    """Whether a model's findings count towards the verdict."""
    excuses: Literal["writers", "others"] = "writers"
    """Who may dismiss and override. `others` leaves out the author, and the owner of the change's agent."""


class RuleConfig(Struct, frozen=True):
    """Tunes a built-in rule or, with `pattern` or `match`, declares one of the repository's own."""

    severity: Severity | Literal["off"] | None = None
    max_length: int | None = None
    max_lines: int | None = None
    pattern: str | None = None
    paths: tuple[str, ...] = ()
    message: str | None = None
    match: str | None = None
    """A piece of code in `language`, in which `$NAME` stands for one node and `$$$NAME` for any number."""
    language: str | None = None


class AgentsConfig(Struct, frozen=True):
    """Says what the repository demands of agents' writes, beyond one person's approval."""

    protected_paths: tuple[str, ...] = ()
    """Globs that no grant covers, besides the built-in ones."""
    approvers: dict[str, int] = {}
    """How many different people must approve, by action."""
    owner_may_approve: bool = True
    grants: bool = True


class Enforced(Struct, frozen=True):
    """Holds what follows from `enforce` in the owner's settings."""

    rules: tuple[str, ...] = ()
    """The ids of the rules that no filter of the repository keeps from a file or a pull request."""
    review: ReviewConfig = ReviewConfig()
    """The owner's own filters, which still do."""
    overruled: tuple[str, ...] = ()
    """The names of the settings that the repository loosens in vain."""
    settings: tuple[str, ...] = ()
    """The names of the enforced settings, such as `gate.blocking`, other than rules."""
    gate: GateConfig = GateConfig()
    agents: AgentsConfig = AgentsConfig()
    """With `review` and `gate`, these are the owner's values, to which those settings are held."""


class Config(Struct, frozen=True):
    """Holds all the settings. Its globs are plain gitignore-style ones, whatever was typed."""

    review: ReviewConfig = ReviewConfig()
    gate: GateConfig = GateConfig()
    rules: dict[str, RuleConfig] = {}
    enforced: Enforced = Enforced()
    agents: AgentsConfig = AgentsConfig()
    owners_file: bytes = b""
    """The owner's settings, which apply wherever a change leaves the repository's own file silent."""
