"""Lets a user's own agent take the model's place. It gets the same brief, and passes the same checks."""

import asyncio
from collections.abc import Sequence

from msgspec.structs import replace

from pullgate.analysis.config import Config
from pullgate.change.model import Change
from pullgate.errors import PullgateError
from pullgate.github.client import GitHub
from pullgate.github.names import Repo
from pullgate.github.pull import Pull
from pullgate.github.remote_repository import RemoteRepository
from pullgate.llm.reviewer.brief import DIFF_SHARE, BriefWriter, with_headings
from pullgate.llm.reviewer.claims import Claim, ClaimChecker, Unfounded
from pullgate.llm.reviewer.diffs import file_diffs
from pullgate.llm.reviewer.memory import Memory
from pullgate.llm.reviewer.open_findings import NewClaim, OpenFindings
from pullgate.llm.reviewer.parts import choose_sections, group_sections
from pullgate.llm.workspace import Workspace
from pullgate.review.config.base import BaseConfig
from pullgate.review.config.ignored import unneeded_files
from pullgate.review.consult import description_of, posted_by_model
from pullgate.review.judgement import Judgement
from pullgate.review.judging import judge
from pullgate.review.options import Consultation, ReviewOptions

# MCP clients cut a tool's reply at about 25,000 tokens.
_BRIEF_CHARACTERS = 60_000
_MAX_DIFF_CHARACTERS = 2_000_000


class BadFindings(PullgateError):
    """Says which of an agent's findings failed their checks, and why."""

    code = "invalid_arguments"


async def read_brief(github: GitHub, pull: Pull, index: int) -> tuple[str, int]:
    """Return the brief for the part of a pull request at `index`, and how many parts there are."""
    base = ReviewOptions().effective_config(github, pull.config_files)
    if base.problem:
        # Without the settings, there is no telling which files must stay out.
        raise PullgateError(base.problem)
    remote = RemoteRepository(github, Repo.parse(pull.repo), pull.repo_id)
    async with remote.compare(pull.base_tip, pull.head.sha, unneeded_files(base.config)) as comparison:
        return await asyncio.to_thread(_write_brief, comparison.change, base.config, pull, index)


async def judge_findings(github: GitHub, pull: Pull, claims: Sequence[Claim]) -> Judgement:
    """Return a judgement that holds an agent's findings, along with those that were posted earlier.

    If any of them fails its checks, this raises `BadFindings`, so that the agent can mend them all at once.
    """
    complaints: list[str] = []

    async def consult(_: Repo, change: Change, config: Config, __: Pull | None) -> Consultation:
        consultation, failed = await asyncio.to_thread(_check, change, config, pull, claims)
        complaints.extend(failed)
        return consultation

    options = ReviewOptions(adjust=_with_agent_as_model, consult=consult, filtered=False)
    judgement = await judge(github, pull, options, heed_stop=False)
    if judgement.problem:
        raise PullgateError(judgement.problem)
    findings = tuple(each for each in judgement.report.findings if each.source == "model")
    complaints += [
        f"GitHub's diff has no line of {each.path} to comment on. Say it in `body` instead."
        for each in findings
        if each.fingerprint not in judgement.anchored
    ]
    if complaints:
        raise BadFindings(" ".join(complaints), "Nothing was requested.")
    return replace(judgement, report=replace(judgement.report, findings=findings))


def _with_agent_as_model(base: BaseConfig) -> BaseConfig:
    review = replace(base.config.review, engine="model", max_findings=0)
    gate = replace(base.config.gate, model_blocks=False)
    return replace(base, config=replace(base.config, review=review, gate=gate))


def _write_brief(change: Change, config: Config, pull: Pull, index: int) -> tuple[str, int]:
    workspace = Workspace(change, config)
    diffs = file_diffs(workspace)
    room = int(_BRIEF_CHARACTERS * DIFF_SHARE)
    parts = group_sections(choose_sections(diffs.values(), _MAX_DIFF_CHARACTERS, room), room)
    if index >= len(parts):
        return "There is no changed text to review.", len(parts)
    brief = BriefWriter(workspace, config, description_of(change, pull)).write(
        parts[index], _BRIEF_CHARACTERS
    )
    reported = _reported(workspace, ClaimChecker(workspace, diffs), pull).describe_standing()
    return f"{brief}\n\n{with_headings({'Earlier findings': reported})}".rstrip(), len(parts)


def _check(
    change: Change, config: Config, pull: Pull, claims: Sequence[Claim]
) -> tuple[Consultation, list[str]]:
    """Return the posted findings with the new ones that pass, and a complaint for each that fails."""
    workspace = Workspace(change, config)
    checker = ClaimChecker(workspace, file_diffs(workspace))
    reported = _reported(workspace, checker, pull)
    complaints = []
    for number, claim in enumerate(claims, 1):
        try:
            reported.add(NewClaim(checker.check(claim)))
        except Unfounded as error:
            complaints.append(f"Finding {number}: {error}")
    # The earlier findings stay, or a new one on a line with the same text would be paired with their comment.
    return Consultation(reported.findings(), repeats=frozenset(reported.possible_repeats())), complaints


def _reported(workspace: Workspace, checker: ClaimChecker, pull: Pull) -> OpenFindings:
    return OpenFindings(workspace, checker, Memory(), list(posted_by_model(pull, workspace)))
