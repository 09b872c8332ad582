"""Runs the chosen task, so that every way of ending gives a result and leaves no `pending`."""

import argparse
import asyncio
from pathlib import Path

from msgspec.structs import replace

from pullgate.analysis.syntax import pool
from pullgate.errors import PullgateError
from pullgate.fix_ci.pipeline import diagnose, publish_diagnosis
from pullgate.github.client import GitHub
from pullgate.github.connector import Connector
from pullgate.github.errors import Refused
from pullgate.github.pull_state import read_commit, read_pull
from pullgate.review.consult import consultant
from pullgate.review.options import ReviewOptions
from pullgate.settings_source import load_settings
from pullgate.wording import counted
from pullgate_cli.action.attempts import cause_of, with_retries
from pullgate_cli.action.event import NothingToDo, Subject, find_subject
from pullgate_cli.action.inputs import Inputs, read_inputs
from pullgate_cli.action.open_verdicts import OpenVerdicts
from pullgate_cli.action.results import Result, annotate_run, failed, skipped
from pullgate_cli.action.review_task import ReviewTask
from pullgate_cli.exit_codes import EXIT_CODES
from pullgate_cli.process.supervisor import stop_on_signal

CUT_OFF = "The run was cancelled or killed."


async def run_task(args: argparse.Namespace) -> Result:
    """Run the task that the inputs name, and turn any failure or signal into a result."""
    stop = stop_on_signal()
    async with Connector(load_settings()) as connector:
        open_verdicts = OpenVerdicts(args.note)
        work = asyncio.create_task(_run(connector, args, open_verdicts))
        stopping = asyncio.create_task(stop.wait())
        stopping.add_done_callback(lambda _: work.cancel())
        try:
            result = await work
        except asyncio.CancelledError:
            result = failed(CUT_OFF)
        except NothingToDo as reason:
            result = skipped(str(reason))
        except Exception as error:
            result = failed(cause_of(error))
        stopping.cancel()
        try:
            await open_verdicts.end_all(connector, result.headline if result.exit_code == 2 else "")
        except PullgateError as error:
            annotate_run("warning", f"The check could not be ended. {error}")
        return result


async def tidy_up(note: Path | None) -> None:
    """End the statuses that a killed run left open. The Action's last step calls this."""
    settings = load_settings()
    async with Connector(settings) as connector:
        await with_retries(settings, lambda: OpenVerdicts(note).end_all(connector, CUT_OFF))


async def _run(connector: Connector, args: argparse.Namespace, open_verdicts: OpenVerdicts) -> Result:
    settings, inputs = connector.settings, read_inputs(args)
    subject = find_subject(args.pr.strip(), settings, commands_only=inputs.task == "review")
    if inputs.task != "fix-ci":
        pool.warm_up()  # The parser's process loads while GitHub answers.
    github = await connector.for_repo(subject.repo)
    if not subject.number and not subject.group:
        numbers = (await read_commit(github, subject.repo, subject.head)).open_pulls
        if not numbers:
            raise NothingToDo(f"{subject.head[:7]} is not the head of an open pull request.")
        subject = replace(subject, number=numbers[0])
    # Whoever wrote the workflow chose both the model and the repository.
    options = ReviewOptions(
        adjust=inputs.adjust, consult=consultant(settings, connector.http, any_repository=True)
    )
    if inputs.task == "fix-ci":
        return await _fix_ci(connector, github, subject, inputs, options)
    return await ReviewTask(github, subject, inputs, options, open_verdicts).run()


async def _fix_ci(
    connector: Connector, github: GitHub, subject: Subject, inputs: Inputs, options: ReviewOptions
) -> Result:
    if subject.group:
        raise NothingToDo("fix-ci works on pull requests, not on merge groups.")
    pull = await read_pull(github, subject.repo, subject.number)
    diagnosis = await with_retries(
        github.settings, lambda: diagnose(github, connector.http, pull, options=options, any_repository=True)
    )
    url = ""
    if inputs.post_comments:
        try:
            url = await with_retries(
                github.settings, lambda: publish_diagnosis(github, diagnosis, options=options)
            )
        except Refused as error:
            annotate_run(
                "warning", f"The diagnosis is only in the summary, as comments were refused. {error.message}"
            )
    failing = counted(len(diagnosis.failures) + len(diagnosis.more_failing), "failing check")
    return Result(
        verdict=diagnosis.verdict,
        exit_code=EXIT_CODES[diagnosis.verdict],
        headline=diagnosis.problem or f"{failing}{', and a patch' if diagnosis.patch else ''}.",
        report=diagnosis.as_json(),
        markdown=diagnosis.markdown,
        check_url=url,
        patch=diagnosis.patch.diff if diagnosis.patch else "",
    )
