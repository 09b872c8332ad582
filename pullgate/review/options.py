"""Declares what an entry point may ask of a review, beyond the repository's own settings."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from pullgate.analysis.config import Config
from pullgate.analysis.finding import Finding
from pullgate.analysis.report import ModelUsage, Report
from pullgate.change.model import Change
from pullgate.github.client import GitHub
from pullgate.github.names import Repo
from pullgate.github.pull import ConfigFiles, Pull
from pullgate.review.config.base import BaseConfig, base_config


@dataclass(frozen=True)
class Consultation:
    """Holds what a model adds to a review."""

    findings: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()
    usage: ModelUsage | None = None
    resolved: frozenset[str] = frozenset()
    """The fingerprints of its earlier findings whose cause has gone."""
    memory: str | None = None
    """What the summary keeps for the model's next review, encoded. It is None if no model was asked."""
    repeats: frozenset[str] = frozenset()
    """The fingerprints of the findings that may be an earlier one in other words."""

    def noted_in(self, report: Report) -> Report:
        """Return a report with these notes and this usage."""
        return replace(report, notes=(*report.notes, *self.notes), model_usage=self.usage)


Consult = Callable[[Repo, Change, Config, Pull | None], Awaitable[Consultation]]
"""Asks a model to review a change. A merge group and a local change have no pull request."""


async def _nothing_lost(_: ConfigFiles) -> str:
    return ""


@dataclass(frozen=True, kw_only=True)
class ReviewOptions:
    """Holds the choices of the App, the Action, the command line or a tool for one review."""

    adjust: Callable[[BaseConfig], BaseConfig] | None = None
    """Changes the settings that the base branch gives, as the Action's inputs do."""
    only: Collection[str] = ()
    """The ids or groups of the rules to run. If it is empty, all of them run."""
    extra: Sequence[Finding] = ()
    """Findings from elsewhere, such as a linter's, that count like the rules' own."""
    consult: Consult | None = None
    filtered: bool = True
    """Whether label, path, author and draft filters apply."""
    failure: str = ""
    """If set, the review has failed for good for this reason, and only that is reported."""
    lost_owner_settings: Callable[[ConfigFiles], Awaitable[str]] = _nothing_lost
    """Says if the owner's enforced settings have gone out of sight. It takes a store to know that."""

    def effective_config(self, github: GitHub, files: ConfigFiles) -> BaseConfig:
        """Return the base branch's settings, after the operator's and this entry point's changes."""
        config = base_config(files, github.settings)
        if self.adjust:
            return self.adjust(config)
        return config
