"""Works out which settings govern a pull request, and whether their filters leave it out."""

import re
from collections.abc import Iterable, Mapping

from msgspec import Struct
from msgspec.structs import replace

from pullgate.analysis.config import CONFIG_PATHS, Config, Enforced, ReviewConfig
from pullgate.change.globs import matcher
from pullgate.change.model import Change
from pullgate.github.pull import ConfigFiles, Pull
from pullgate.review.config.file import ConfigError, load_config
from pullgate.settings import Settings

_MAX_DROPPED_LINES = 20
_SECTION = re.compile(
    rb"""
    ^ (?: \xef\xbb\xbf )?                       # a byte order mark
    (?P<text>
      (?P<name> gate | review ) : .*
      (?: \n (?: [ \t\#] .* | \r?$ ) )*         # indented lines, comments and empty lines
    )
    """,
    re.VERBOSE | re.MULTILINE,
)


class BaseConfig(Struct, frozen=True):
    """Holds the base branch's settings, with the operator's overrides applied."""

    config: Config
    source: str
    """Where the settings come from, in words."""
    problem: str = ""
    """Set when the file is invalid; `config` is then what could be saved of it."""

    def without_model(self) -> "BaseConfig":
        """Return the same settings, for a review by the rules alone."""
        review = replace(self.config.review, engine="static")
        return replace(self, config=replace(self.config, review=review))


def base_config(files: ConfigFiles, settings: Settings) -> BaseConfig:
    """Read the settings files. A mistake in them is returned as `problem`, so that it can be reported."""
    sources = [name for name, found in (("repository", files.repository), ("owner", files.owner)) if found]
    problem = ""
    try:
        config = load_config(files.repository, files.owner, is_owners=files.is_owners)
    except ConfigError as error:
        config, problem = _salvage(files), str(error)
    if settings.publish:
        config = replace(config, review=replace(config.review, publish=settings.publish))
    if settings.observe_only:
        config = replace(config, gate=replace(config.gate, blocking=False))
    return BaseConfig(config, " and ".join(sources) or "defaults", problem)


def skipped_unread(pull: Pull, review: ReviewConfig) -> str:
    """Say why the draft, author or label filter leaves the pull request out, or return an empty string."""
    if pull.draft and not review.drafts:
        return "it is a draft"
    if pull.author.lower() in _lowered(review.skip_authors):
        return "its author is in review.skip_authors"
    # The settings are split at commas, so a label that really has one is compared in parts too.
    labels = _lowered(part.strip() for label in pull.labels for part in label.split(","))
    if review.labels and labels.isdisjoint(_lowered(review.labels)):
        return f"it has none of the labels {', '.join(review.labels)}"
    return ""


def skipped_by_paths(change: Change, review: ReviewConfig) -> str:
    """Say why the `paths` filter leaves the change out, or return an empty string."""
    if not review.paths:
        return ""
    # A change to the settings can loosen or break every later review, so no filter of paths spares it.
    if any(file.path in CONFIG_PATHS or file.previous_path in CONFIG_PATHS for file in change.files):
        return ""
    matches = matcher(review.paths)
    # Merging also publishes what an earlier commit added and a later one removed.
    earlier_files = (file for commit in change.history for file in commit.files)
    for file in (*change.files, *earlier_files):
        if matches(file.path) or (file.previous_path and matches(file.previous_path)):
            return ""
    return "it touches nothing in review.paths"


def _lowered(names: Iterable[str]) -> set[str]:
    return {name.lower() for name in names}


def _salvage(files: ConfigFiles) -> Config:
    """Keep where and how to report from invalid settings, so that the error reaches the required check."""
    try:
        # A mistake in the repository's file must not lift what the owner enforces.
        config = load_config(_valid_part(files.repository), files.owner)
    except ConfigError:
        config = load_config(_valid_part(files.repository), _valid_part(files.owner))
    rules = {rule_id: tuning for rule_id, tuning in config.rules.items() if rule_id in config.enforced.rules}
    # Nor may it let a workflow's inputs make the check advisory.
    gate_settings = tuple(name for name in config.enforced.settings if name.startswith("gate."))
    enforced = Enforced(settings=gate_settings, gate=config.enforced.gate)
    review = ReviewConfig(publish=config.review.publish)
    return Config(review=review, gate=config.gate, rules=rules, enforced=enforced)


def _valid_part(files: Mapping[str, bytes]) -> dict[str, bytes]:
    """Return the file's `gate` and `review` sections without their mistakes, under the right path."""
    if not files:
        return {}
    content = next(iter(files.values()))
    sections = {match["name"]: match["text"] for match in _SECTION.finditer(content)}
    return {CONFIG_PATHS[0]: b"\n".join(map(_without_invalid_lines, sections.values()))}


def _without_invalid_lines(section: bytes) -> bytes:
    """Drop the line of each error in turn, until the section loads."""
    lines = section.split(b"\n")
    for _ in range(_MAX_DROPPED_LINES):
        try:
            load_config({CONFIG_PATHS[0]: b"\n".join(lines)})
        except ConfigError as error:
            # An unclosed bracket is reported past the last line.
            line = min(error.line or len(lines), len(lines))
            del lines[line - 1]
        else:
            return b"\n".join(lines)
    return b""
