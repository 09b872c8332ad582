"""Reads the Action's inputs. They arrive as text, which is empty for one that is not given."""

import argparse
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from pullgate.errors import PullgateError
from pullgate.review.config.base import BaseConfig
from pullgate.review.config.enforcement import restore_enforced_settings
from pullgate.review.config.file import ConfigError, parse_config

TASKS = ("review", "fix-ci", "report")
SETTINGS = {
    "engine": ("review", "engine"),
    "labels": ("review", "labels"),
    "paths": ("review", "paths"),
    "fail-on": ("gate", "fail_on"),
    "blocking": ("gate", "blocking"),
    "check-name": ("gate", "name"),
}
"""The inputs that replace a setting of the repository's."""
_SWITCHES = {"": True, "true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_DEFAULT_WAIT_MINUTES = "30"
# A comma in a glob's braces or brackets, as in `*.{py,js}`, doesn't end the item.
_COMMA_OUTSIDE_BRACKETS = re.compile(r",(?![^{\[]*[}\]])")


class BadInput(PullgateError):
    """An input has a value that it can't take."""

    code = "invalid_arguments"

    def __init__(self, name: str, problem: str, hint: str) -> None:
        super().__init__(f"The input {name} is wrong: {problem}", hint)


@dataclass(frozen=True, kw_only=True)
class Inputs:
    """Holds the checked inputs. `settings` has those that replace a repository's setting, by section."""

    task: str
    settings: dict[str, dict[str, Any]]
    post_comments: bool
    post_check: bool
    sarif: list[Path]
    wait_seconds: float

    def adjust(self, base: BaseConfig) -> BaseConfig:
        """Return the repository's settings with the inputs in place of its own values.

        The repository writes its workflow, so neither the inputs nor the step's environment may loosen
        what the owner enforces.
        """
        sections = {
            name: replace(getattr(base.config, name), **given) for name, given in self.settings.items()
        }
        config = restore_enforced_settings(replace(base.config, **sections))
        source = f"{base.source}, and the workflow's inputs" if self.settings else base.source
        return replace(base, config=config, source=source)


def read_inputs(args: argparse.Namespace) -> Inputs:
    """Check and convert the inputs, or raise `BadInput`."""
    task = args.task.strip().lower() or TASKS[0]
    if task not in TASKS:
        raise BadInput("task", f"there is no task {task[:40]!r}.", f"Use {', '.join(TASKS)}.")
    settings: dict[str, dict[str, Any]] = {}
    for name, (section, key) in SETTINGS.items():
        text = getattr(args, name.replace("-", "_")).strip()
        if text:
            settings.setdefault(section, {})[key] = _setting(name, text)
    minutes = args.wait_minutes.strip() or _DEFAULT_WAIT_MINUTES
    if not re.fullmatch(r"[0-9]{1,4}(\.[0-9]+)?", minutes):
        raise BadInput("wait-minutes", f"{minutes[:40]!r} is not a number.", "Use digits alone.")
    return Inputs(
        task=task,
        settings=settings,
        post_comments=_switch("post-comments", args.post_comments) and task != "report",
        post_check=_switch("post-check", args.post_check) and task == "review",
        sarif=[Path(name) for text in args.sarif for name in _items(text)],
        wait_seconds=float(minutes) * 60,
    )


def _setting(name: str, text: str) -> Any:
    """Read an input with the settings file's parser, so that both accept and refuse the same."""
    section, key = SETTINGS[name]
    value = _items(text) if key in ("labels", "paths") else text
    try:
        config = parse_config(name, msgspec.json.encode({section: {key: value}}))
    except ConfigError as error:
        raise BadInput(name, error.args[0], error.hint) from None
    return getattr(getattr(config, section), key)


def _items(text: str) -> list[str]:
    """Split a list that has one item on each line, or all on one line with commas between."""
    text = text.strip()
    if "\n" in text:
        items = text.splitlines()
    elif text.startswith("[") and text.endswith("]"):
        # An input can't be a YAML list, but people write one into it, and a filter would then match nothing.
        items = text[1:-1].split(",")
    else:
        items = _COMMA_OUTSIDE_BRACKETS.split(text)
    bare = (item.strip().removeprefix("- ").strip("\"' ,") for item in items)
    return [item for item in bare if item]


def _switch(name: str, text: str) -> bool:
    """Read a boolean input, which is true when it is not given."""
    value = _SWITCHES.get(text.strip().lower())
    if value is None:
        raise BadInput(name, f"it can't be {text[:40]!r}.", "Use true or false.")
    return value
