"""Hands a task's result to the runner: files, outputs, the step summary and the log."""

import io
import os
import secrets
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import msgspec

from pullgate.analysis.finding import Finding, Severity
from pullgate.analysis.report import Report
from pullgate.analysis.secrets import mask
from pullgate.escaping import one_line, prose
from pullgate.review.formats.annotations import workflow_commands
from pullgate_cli.render.terminal import printable
from pullgate_cli.review_options import report_json


@dataclass(frozen=True, kw_only=True)
class Result:
    """Holds all that a task hands to the runner."""

    verdict: str
    exit_code: int
    headline: str
    report: object
    markdown: str
    state: str = ""
    """The gate's state, after any override and `blocking`."""
    check_url: str = ""
    patch: str = ""
    annotations: tuple[Finding, ...] = ()


def failed(cause: str) -> Result:
    """Return the result of a run that reached no verdict."""
    return Result(
        verdict="error",
        exit_code=2,
        headline=cause,
        report=report_json(Report("error", (), (), notes=(cause,)), 0),
        markdown=f"### Pullgate: ⚠️ No verdict\n\n{prose(cause)}",
        state="error",
    )


def skipped(reason: str) -> Result:
    """Return the result of a run that had nothing to do."""
    report = report_json(Report("success", (), (), notes=(reason,)), 0) | {"verdict": "skipped"}
    markdown = f"### Pullgate: skipped\n\n{reason}"
    return Result(verdict="skipped", exit_code=0, headline=reason, report=report, markdown=markdown)


class RunnerSafeStream(io.TextIOBase):
    """Writes text with each `##[` broken up, since the runner obeys one anywhere in a line, on stderr too."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        """Write the text, and flush it."""
        self._stream.write(text.replace("##[", "## ["))
        self._stream.flush()
        return len(text)


def log_line(text: str) -> None:
    """Print one line to the job's log. Its prefix keeps it from starting with the runner's `::`."""
    RunnerSafeStream(sys.stdout).write(f"Pullgate: {one_line(mask(text))}\n")


def annotate_run(severity: Severity, text: str) -> None:
    """Show a message as an annotation on the run as a whole."""
    annotate([Finding(rule="Pullgate", severity=severity, path=None, line=None, message=mask(text))])


def annotate(findings: Iterable[Finding]) -> None:
    """Show findings as annotations."""
    print(printable(workflow_commands(findings)), end="", flush=True)


def deliver(result: Result, output_dir: str) -> None:
    """Write the result to the log, the step's summary, the reports' folder and the step's outputs."""
    annotate(result.annotations)
    if result.exit_code == 2:
        annotate_run("error", result.headline)
    else:
        log_line(result.headline)
    # If the files can't be written, the outputs must not say that the run passed.
    outputs = {"verdict": "error", "state": "error", "check-url": result.check_url}
    try:
        _append("GITHUB_STEP_SUMMARY", result.markdown + "\n")
        outputs |= _write_files(result, output_dir) | {"verdict": result.verdict, "state": result.state}
    finally:
        _append("GITHUB_OUTPUT", "".join(_output(name, value) for name, value in outputs.items()))


def _write_files(result: Result, output_dir: str) -> dict[str, str]:
    """Write the reports, and return their paths by the name of the output."""
    folder = Path(
        output_dir or tempfile.mkdtemp(prefix="pullgate-", dir=os.environ.get("RUNNER_TEMP") or None)
    )
    folder.mkdir(parents=True, exist_ok=True)
    files = {
        "report-json": ("report.json", msgspec.json.encode(result.report) + b"\n"),
        "report-markdown": ("report.md", f"{result.markdown}\n".encode()),
        "patch": ("fix.patch", result.patch.encode()),
    }
    written = {}
    for output, (name, content) in files.items():
        path = folder.absolute() / name
        # The folder may be in the checkout, where a file of this name could be a link to anywhere.
        path.unlink(missing_ok=True)
        if content:
            path.write_bytes(content)
        written[output] = str(path) if content else ""
    log_line(f"The reports are in {folder}")
    return written


def _output(name: str, value: str) -> str:
    """Write one output in the format of `GITHUB_OUTPUT`."""
    if "\n" not in value and "\r" not in value:
        return f"{name}={value}\n"
    delimiter = secrets.token_hex(16)
    return f"{name}<<{delimiter}\n{value}\n{delimiter}\n"


def _append(variable: str, text: str) -> None:
    """Append to the file that the runner names in this variable, if it names one."""
    path = os.environ.get(variable)
    if path:
        with Path(path).open("a", encoding="utf-8") as file:
            file.write(text)
