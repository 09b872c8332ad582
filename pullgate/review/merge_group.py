"""Reviews a merge queue's commit, excusing what its pull requests were already excused."""

import dataclasses
import re
from collections import Counter

from msgspec.structs import replace

from pullgate.analysis.finding import Finding
from pullgate.analysis.guards.catalog import BLOCK_AN_AGENT
from pullgate.analysis.verdict import verdict_of
from pullgate.github.client import GitHub
from pullgate.github.gate import CommitGate
from pullgate.github.merge_queue import queue_entries
from pullgate.github.names import Repo
from pullgate.github.pull import Gate, MergeGroup
from pullgate.github.pull_state import read_branch_config, read_commit, read_pull
from pullgate.github.remote_repository import RemoteRepository
from pullgate.review.comments.markdown import render_judgement
from pullgate.review.config.base import BaseConfig
from pullgate.review.config.change import repairs
from pullgate.review.config.ignored import unneeded_files
from pullgate.review.judgement import Judgement
from pullgate.review.judging import examine, judge, unenforced
from pullgate.review.options import ReviewOptions
from pullgate.review.status import gate_for

_Part = tuple[str | None, str, str]


async def review_group(
    github: GitHub, repo: Repo, group: MergeGroup, options: ReviewOptions, *, post_gate: bool = True
) -> tuple[Judgement, Gate]:
    """Review a merge group's commit and, with `post_gate`, write its status."""
    files, viewer = await read_branch_config(github, repo, group.base_ref)
    head = await read_commit(github, repo, group.head_sha)
    options = _without_model(options)
    base = options.effective_config(github, files)
    judgement = Judgement(
        repo=str(repo), number=0, head=head.sha, config=base.config, config_source=base.source
    )
    commits: tuple[str, ...] = (head.sha,)
    if options.failure:
        judgement = replace(
            judgement, problem=f"Review failed; queue the pull request again. {options.failure}"
        )
    elif problem := await options.lost_owner_settings(files):
        judgement = unenforced(github, judgement, problem)
    else:
        remote = RemoteRepository(github, repo, (await github.get(repo.path()))["id"])
        async with remote.compare(group.base_sha, head.sha, unneeded_files(base.config)) as comparison:
            commits = comparison.commits or commits
            if base.problem and not repairs(comparison.change, files):
                judgement = replace(judgement, problem=base.problem)
            else:
                # An agent's commit must not get the group's other pull requests judged as agents' work.
                mixed = replace(comparison, change=replace(comparison.change, by_agent=False))
                judgement = await examine(mixed, head, options, judgement)
                # Each pull request has waited for its named checks, which may not run in the queue.
                judgement = replace(judgement, waiting_for=())
    if judgement.verdict != "success":
        members = [
            await _judge_member(github, repo, number, options)
            for number in await _member_numbers(github, repo, group, commits)
        ]
        judgement = _excuse(judgement, members)
    gate = gate_for(judgement)
    if post_gate:
        await CommitGate(github, repo, head, base.config.gate, viewer).set(gate, render_judgement(judgement))
    return judgement, gate


def _without_model(options: ReviewOptions) -> ReviewOptions:
    """Leave the model out: it has read each pull request, and a new opinion could not be dismissed here."""

    def adjust(found: BaseConfig) -> BaseConfig:
        found = options.adjust(found) if options.adjust else found
        return found.without_model()

    return dataclasses.replace(options, adjust=adjust)


async def _member_numbers(
    github: GitHub, repo: Repo, group: MergeGroup, commits: tuple[str, ...]
) -> list[int]:
    entries = await queue_entries(github, repo, group.base_ref.removeprefix("refs/heads/"))
    numbers = {entries[sha].number for sha in commits if sha in entries}
    if last := re.search(r"/pr-(\d+)-[0-9a-f]+$", group.head_ref):
        numbers.add(int(last[1]))
    return sorted(numbers)


async def _judge_member(github: GitHub, repo: Repo, number: int, options: ReviewOptions) -> Judgement:
    """Judge one pull request of a group. A skipped one is given the findings that it was spared."""
    pull = await read_pull(github, repo, number)
    judgement = await judge(github, pull, options)
    if judgement.skipped and not options.failure:
        return replace(
            await judge(github, pull, dataclasses.replace(options, filtered=False)), skipped=judgement.skipped
        )
    return judgement


def _excuse(group: Judgement, members: list[Judgement]) -> Judgement:
    """Take out of a group's judgement what its pull requests were excused, and nothing else."""
    if members and all(member.skipped for member in members):
        return replace(group, skipped=members[0].skipped)
    waved_through = [member for member in members if member.skipped or member.override]
    if group.problem:
        remaining = group
        # Only somebody who passed an unreviewed pull request has agreed to an unreviewed group.
        is_covered = all(member.skipped or member.problem or member.stop for member in waved_through)
    else:
        remaining = _without_excused(group, members, waved_through)
        is_covered = remaining.verdict == "success"
    if members and len(waved_through) == len(members) and is_covered:
        return replace(group, override=next(member.override for member in members if member.override))
    return remaining


def _without_excused(group: Judgement, members: list[Judgement], waved_through: list[Judgement]) -> Judgement:
    excused: Counter[_Part] = Counter()
    for member in members:
        accepted = [each.finding for each in member.dismissed]
        accepted += [each.finding for each in member.report.suppressions if each.honoured]
        if member in waved_through:
            accepted += member.report.findings
        excused.update(part for finding in accepted for part in _parts(finding))
    findings = []
    # The group may join its pull requests' findings into one, or have only some parts of one.
    for finding in group.report.findings:
        parts = Counter(_parts(finding))
        if all(excused[part] >= count for part, count in parts.items()):
            excused.subtract(parts)
        else:
            findings.append(finding)
    unread = {
        file.path for member in waved_through for file in member.report.files if file.coverage == "unread"
    }
    files = [file for file in group.report.files if file.path not in unread]
    verdict = verdict_of(findings, files, group.config.gate)
    return replace(group, report=replace(group.report, findings=tuple(findings), verdict=verdict))


def _parts(finding: Finding) -> list[_Part]:
    """Return the file, the key and the severity of each thing that a finding stands for."""
    if finding.rule in BLOCK_AN_AGENT:
        # These are errors in an agent's pull request, and warnings in the group. Their keys hold the file.
        return [(None, key, "") for key in finding.covers]
    return [(finding.path, key, finding.severity) for key in finding.covers]
