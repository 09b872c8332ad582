"""Connects the model reviewer to a review: it supplies the memory, and words the outcome for the report."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence

import httpx

from pullgate.analysis import paths
from pullgate.analysis.analyzer import analyze
from pullgate.analysis.config import Config
from pullgate.analysis.finding import Finding
from pullgate.analysis.report import Report
from pullgate.change.model import Change
from pullgate.github.connector import make_http_client
from pullgate.github.names import Repo
from pullgate.github.pull import Pull
from pullgate.llm.endpoint import Endpoint
from pullgate.llm.masking import shown_path
from pullgate.llm.reviewer.claims import RULE, Claim
from pullgate.llm.reviewer.diffs import checksum
from pullgate.llm.reviewer.memory import Memory, Remembered
from pullgate.llm.reviewer.review import ModelReview
from pullgate.llm.store import ModelStore
from pullgate.llm.tokens import describe_usage
from pullgate.llm.workspace import Workspace
from pullgate.review.comments.markdown import read_finding
from pullgate.review.comments.markers import posted_findings
from pullgate.review.comments.memory_record import encode_memory, read_memory
from pullgate.review.options import Consult, Consultation
from pullgate.settings import Settings
from pullgate.wording import counted, listed

_MAX_NAMED = 5
_RAISE_BOUNDS = (
    "Split the change, put data files under `review.ignore`, "
    "or raise `PULLGATE_MODEL_BUDGET` and `PULLGATE_MODEL_REVIEW_TOKENS`."
)


def consultant(
    settings: Settings,
    http: httpx.AsyncClient,
    *,
    store: ModelStore | None = None,
    any_repository: bool = False,
) -> Consult:
    """Return the function that has a model review a change. That raises `ModelError` if the model can't.

    `any_repository` is for a person's own command and for the Action, where whoever set the endpoint also
    chose the code. Where no store has a memory of the pull request, the copy in its summary is used.
    """

    async def consult(repo: Repo, change: Change, config: Config, pull: Pull | None) -> Consultation:
        endpoint = Endpoint(settings, http, repo, store=store, any_repository=any_repository)
        workspace = Workspace(change, config)

        def prepare(stored: Memory | None) -> ModelReview:
            memory = stored or (read_memory(pull) if pull else Memory())
            posted = list(posted_by_model(pull, workspace)) if pull else []
            return ModelReview(endpoint, workspace, config, description_of(change, pull), memory, posted)

        if store and pull:
            subject = f"{pull.repo_id}#{pull.number}"
            review = await asyncio.to_thread(prepare, await store.recall(repo, subject))
            try:
                await review.run()
            finally:
                await store.remember(repo, subject, review.memory)
        else:
            review = await asyncio.to_thread(prepare, None)
            await review.run()
        return await asyncio.to_thread(_consultation, review, workspace, config)

    return consult


def analyze_with_model(
    settings: Settings, change: Change, config: Config, extra: Sequence[Finding]
) -> Report:
    """Review a change that belongs to no pull request, for a person's own command."""

    async def ask() -> Consultation:
        async with make_http_client() as http:
            consult = consultant(settings, http, any_repository=True)
            return await consult(Repo("local", "change"), change, config, None)

    consultation = asyncio.run(ask())
    return consultation.noted_in(analyze(change, config, extra=(*extra, *consultation.findings)))


def description_of(change: Change, pull: Pull | None) -> str:
    """Return what the author says of a change: the pull request's text, or else the commits' messages."""
    if pull:
        return f"{pull.title}\n\n{pull.body}".strip()
    return "\n\n".join(commit.message.decode(errors="replace").strip() for commit in change.history)


def posted_by_model(pull: Pull, workspace: Workspace) -> Iterator[Remembered]:
    """Read back the model's comments that are not fixed, and whose lines still stand. This blocks."""
    for posted in posted_findings(pull):
        path, line = posted.thread.path, posted.thread.line
        if not posted.by_model or posted.state == "fixed" or line is None:
            continue
        quote = (workspace.lines(path) or {}).get(line)
        if quote:
            severity, message = read_finding(posted)
            claim = Claim(path, line, quote, message, severity="error" if severity == "error" else "warning")
            yield Remembered(claim, posted.fingerprint, posted.content_key)


def _consultation(review: ModelReview, workspace: Workspace, config: Config) -> Consultation:
    findings, memory, left_out = review.findings, review.memory, review.left_out
    if left_out and config.gate.model_blocks:
        findings += (_unread(left_out),)
    notes = tuple(_notes(memory, list(left_out), workspace))
    kept = encode_memory(memory) if memory.usage.requests else None
    return Consultation(
        findings, notes, memory.usage, frozenset(memory.resolved), kept, frozenset(memory.repeats)
    )


def _unread(left_out: Mapping[str, Sequence[int]]) -> Finding:
    """Fail a gate that relies on the model, so that padding a change gets no code past it."""
    # A dismissal covers the code that was unread when it was given, and none that comes later.
    identity = f"{checksum(map(str, left_out.items())):016x}"
    return Finding(
        rule=RULE,
        severity="error",
        path=None,
        line=None,
        message=f"The model's budget left {counted(len(left_out), 'file')} unread, in whole or in part.",
        remedy=_RAISE_BOUNDS,
        source="model",
        fingerprint=identity,
        content_key=identity,
    )


def _notes(memory: Memory, left_out: Sequence[str], workspace: Workspace) -> Iterator[str]:
    """Yield notes that cover all pushes so far, so that a repeated review has no summary to edit."""
    if memory.usage.requests:
        yield f"The model read {counted(len(memory.reviewed), 'file')}, in {describe_usage(memory.usage)}."
    else:
        yield "Nothing in this change was sent to the model."
    if memory.dropped:
        yield f"Dropped {counted(memory.dropped, 'claim')} that misquoted the code or failed verification."
    if left_out:
        yield f"The model's budget left out all or part of {_named(left_out)}. {_RAISE_BOUNDS}"
    changed = [file.path for file in workspace.change.files if not workspace.is_hidden(file.path)]
    if not_handwritten := sorted(path for path in changed if not paths.is_handwritten(path)):
        yield f"Not sent to the model, as vendored, generated or lock files: {_named(not_handwritten)}."
    if withheld := sorted(filter(workspace.holds_credentials, workspace.changed_files)):
        yield f"Kept from the model, as such files hold credentials: {_named(withheld)}."


def _named(files: Sequence[str]) -> str:
    return listed([f"`{shown_path(path)}`" for path in files], _MAX_NAMED)
