"""Runs the tasks `review` and `report`: the App's pipeline, taken to its end within one job."""

import asyncio
import dataclasses
import os
import time
from pathlib import Path

from msgspec.structs import replace

from pullgate.analysis.config import Config
from pullgate.errors import PullgateError
from pullgate.github.client import GitHub
from pullgate.github.errors import Forbidden, NotFound
from pullgate.github.pull import Gate, MergeGroup, Pull
from pullgate.github.pull_state import read_branch_config, read_pull
from pullgate.review.commands.parsing import commands_in
from pullgate.review.comments.markdown import render_judgement
from pullgate.review.comments.markers import posted_findings
from pullgate.review.comments.pairing import identities, pair
from pullgate.review.comments.plan import plan_comments
from pullgate.review.formats.sarif import read_sarif_files
from pullgate.review.judgement import Judgement
from pullgate.review.judging import judge
from pullgate.review.merge_group import review_group
from pullgate.review.options import ReviewOptions
from pullgate.review.outcome import Decided, Published
from pullgate.review.pipeline import reach_verdict
from pullgate.review.publishing import answer_command, comment_mode, publish_comments, publish_status
from pullgate.review.status import gate_for
from pullgate_cli.action.attempts import cause_of, with_retries
from pullgate_cli.action.event import NothingToDo, Subject
from pullgate_cli.action.inputs import Inputs
from pullgate_cli.action.linters import earlier_findings, record_uncommented
from pullgate_cli.action.open_verdicts import OpenVerdict, OpenVerdicts
from pullgate_cli.action.results import Result, annotate_run, log_line
from pullgate_cli.exit_codes import EXIT_CODES
from pullgate_cli.review_options import report_json

_LAG_SECONDS = 30
_LONGEST_PAUSE = 30


class ReviewTask:
    """Reviews one pull request or merge group, and publishes as far as the token allows."""

    def __init__(
        self,
        github: GitHub,
        subject: Subject,
        inputs: Inputs,
        options: ReviewOptions,
        open_verdicts: OpenVerdicts,
    ) -> None:
        self.github = github
        self.settings = github.settings
        self.subject = subject
        self.repo = subject.repo
        self.inputs = inputs
        self.options = options
        self.open_verdicts = open_verdicts
        self.posts_check = inputs.post_check
        self.posts_comments = inputs.post_comments and not subject.group
        self.pull: Pull | None = None

    async def run(self) -> Result:
        """Review, publish, and return the result for the runner."""
        await with_retries(self.settings, self._begin)
        try:
            if self.inputs.sarif:
                root = Path(os.environ.get("GITHUB_WORKSPACE", "."))
                self.options = dataclasses.replace(
                    self.options, extra=read_sarif_files(self.inputs.sarif, root)
                )
            judgement, gate = await self._review_until_decided()
        except NothingToDo:
            self.open_verdicts.finish("")
            raise
        except Exception as error:
            # With `failure` set, one more review publishes the cause as the verdict `error`.
            self.options = dataclasses.replace(self.options, failure=cause_of(error))
            annotate_run("warning", self.options.failure)
            try:
                judgement, gate = await with_retries(self.settings, self._review)
            except PullgateError:
                raise PullgateError(self.options.failure) from None
        self.open_verdicts.finish(judgement.head)
        return self._result(judgement, gate)

    async def _note_pending(self, pull: Pull, config: Config) -> None:
        self._note_open_verdict(pull.head.sha, config, pull.viewer)

    def _note_open_verdict(self, sha: str, config: Config, viewer: str) -> None:
        if self.posts_check:
            self.open_verdicts.add(OpenVerdict(self.repo, sha, config.gate, viewer))

    async def _begin(self) -> None:
        """Note the commit that waits for a verdict, before anything can fail."""
        group = self.subject.group
        if group:
            files, viewer = await read_branch_config(self.github, self.repo, group.base_ref)
            self._note_open_verdict(
                group.head_sha, self.options.effective_config(self.github, files).config, viewer
            )
            return
        # After a push, the API can go on showing the old head for a while.
        deadline = time.monotonic() + min(_LAG_SECONDS, self.settings.retry_max_wait)
        pull = await read_pull(self.github, self.repo, self.subject.number)
        while pull.is_open and self.subject.head not in ("", pull.head.sha) and time.monotonic() < deadline:
            await asyncio.sleep(self.settings.backoff(3))
            pull = await read_pull(self.github, self.repo, self.subject.number)
        if pull.is_open:
            self._note_open_verdict(
                pull.head.sha,
                self.options.effective_config(self.github, pull.config_files).config,
                pull.viewer,
            )
        if pull.config_files.owner_repository == "unknown":
            log_line(f"{self.repo.owner}/.github is missing or out of reach, so nothing in it is enforced.")
        self._keep_linters_findings(pull)

    def _keep_linters_findings(self, pull: Pull) -> None:
        if not self.inputs.sarif:
            gate = self.options.effective_config(self.github, pull.config_files).config.gate
            self.options = dataclasses.replace(self.options, extra=earlier_findings(self.github, pull, gate))

    async def _review_until_decided(self) -> tuple[Judgement, Gate]:
        """Review again until the gate is no longer `pending`.

        The job has to wait, since no event starts it again when a check that the ledger names finishes.
        """
        deadline = time.monotonic() + self.inputs.wait_seconds
        while True:
            judgement, gate = await with_retries(self.settings, self._review)
            if gate.state != "pending" or not self.pull:
                return judgement, gate
            log_line(gate.description)
            if not await self._await_change(self.pull, gate, deadline):
                raise PullgateError(
                    f"Gave up after {self.inputs.wait_seconds / 60:g} min. {gate.description}"
                )

    async def _await_change(self, pull: Pull, gate: Gate, deadline: float) -> bool:
        """Wait until something changes that could end the `pending`. Return False at the deadline."""

        def state(pull: Pull) -> object:
            finished = {
                (each.name, each.state, each.run_id)
                for each in pull.head.gates
                if each.state != "pending" and each.name.lower() != gate.name.lower()
            }
            commands = [command.comment.id for command in commands_in(pull)]
            return pull.head.sha, pull.is_open, pull.draft, pull.base_ref, pull.labels, finished, commands

        pause = max(self.settings.backoff(3), 0.05)
        while (left := deadline - time.monotonic()) > 0:
            await asyncio.sleep(min(pause, left))
            pause = min(pause * 1.3, _LONGEST_PAUSE)
            fresh = await with_retries(self.settings, lambda: read_pull(self.github, self.repo, pull.number))
            if state(fresh) != state(pull):
                self._keep_linters_findings(fresh)
                return True
        return False

    async def _review(self) -> tuple[Judgement, Gate]:
        if self.subject.group:
            return await self._review_group(self.subject.group)
        if self.inputs.task == "report":
            self.pull = await read_pull(self.github, self.repo, self.subject.number)
            judgement = await judge(self.github, self.pull, self.options, heed_stop=False)
            return judgement, gate_for(judgement)
        before_pending = self._note_pending if self.posts_check else None
        decided = await reach_verdict(
            self.github, self.repo, self.subject.number, self.options, before_pending=before_pending
        )
        self.pull = decided.pull
        if not isinstance(decided, Decided):
            raise NothingToDo("The pull request is closed.")
        published = await self._publish(decided)
        return published.judgement, published.gate

    async def _publish(self, decided: Decided) -> Published:
        """Publish as the App does, less what the inputs switch off and what the token may not write."""
        plan = plan_comments(decided.judgement, decided.pull)
        mode = comment_mode(decided, plan) if self.posts_comments else "status-only"
        published = await publish_comments(self.github, decided, plan, mode)
        if published.refusal:
            self.posts_comments = False
            annotate_run(
                "warning", f"The findings are annotations, as comments were refused. {published.refusal}"
            )
        if self.posts_check:
            await self._publish_status(published)
        if published.postponed:
            raise published.postponed
        if self.posts_check or self.posts_comments:
            for command in decided.commands.unanswered:
                took_effect = decided.commands.took_effect(command, decided.judgement)
                effect = "" if took_effect else ", without effect"
                comment = command.comment
                log_line(f"{comment.author} said {command.verb}{effect}: {command.reason} {comment.url}")
                await answer_command(self.github, published, command)
        return published

    async def _publish_status(self, published: Published) -> None:
        self._note_open_verdict(published.judgement.head, published.judgement.config, published.pull.viewer)
        try:
            if self.inputs.sarif:
                await record_uncommented(self.github, published, commented=self.posts_comments)
            await publish_status(published)
        except (Forbidden, NotFound) as error:
            self._fall_back(error)

    async def _review_group(self, group: MergeGroup) -> tuple[Judgement, Gate]:
        try:
            return await review_group(self.github, self.repo, group, self.options, post_gate=self.posts_check)
        except Forbidden as error:
            if not self.posts_check:
                raise
            self._fall_back(error)
            return await self._review_group(group)

    def _fall_back(self, refusal: PullgateError) -> None:
        """Stop posting statuses, since the token may not, and let the exit code be the verdict."""
        self.posts_check = False
        annotate_run("warning", f"The exit code is the verdict, as the check was refused. {refusal.message}")

    def _result(self, judgement: Judgement, gate: Gate) -> Result:
        notes = [judgement.problem] if judgement.problem else []
        if judgement.skipped:
            notes.append(f"Skipped: {judgement.skipped}.")
        report = replace(judgement.report, verdict=judgement.verdict, notes=(*judgement.report.notes, *notes))
        # Findings go by the ids of their first comments, which is what a dismissal has to name.
        posted = posted_findings(self.pull) if self.pull else []
        known_as = identities(report.findings, pair(report.findings, posted), posted)
        annotated = self.inputs.task == "review" and not self.posts_comments
        commit_url = f"{self.settings.web_url}/{judgement.repo}/commit/{judgement.head}"
        result = Result(
            verdict=judgement.verdict,
            exit_code=EXIT_CODES[gate.state],
            headline=gate.description,
            report=report_json(report, 0),
            markdown=render_judgement(judgement, known_as),
            state=gate.state,
            check_url=(gate.url or commit_url) if self.posts_check else "",
            annotations=report.findings[: judgement.config.review.max_findings or None] if annotated else (),
        )
        if self.subject.head in ("", judgement.head) or not judgement.config.gate.blocking:
            return result
        # This job's own check sits on the event's commit, which must not pass on another one's review.
        headline = (
            f"This run is for {self.subject.head[:7]}, but GitHub shows {judgement.head[:7]} as the head, "
            "so that one was reviewed. If nobody has pushed since, re-run the job."
        )
        return dataclasses.replace(result, verdict="error", state="error", exit_code=2, headline=headline)
