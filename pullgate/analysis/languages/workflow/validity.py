"""Finds what makes GitHub refuse a workflow, and references in it that are always empty.

GitHub keeps adding keys, so an unknown key counts only when it is a near miss of a known one.
"""

import re
from collections.abc import Collection, Iterator
from difflib import get_close_matches

from pullgate.analysis.languages.yaml.document import Node
from pullgate.analysis.syntax.source import Match, Source

_WORKFLOW_KEYS = ("name", "run-name", "on", "permissions", "env", "defaults", "concurrency", "jobs")
_SHARED_KEYS = ("name", "if", "env", "uses", "with", "timeout-minutes", "continue-on-error")
_STEP_KEYS = (*_SHARED_KEYS, "id", "run", "shell", "working-directory")
_JOB_KEYS = (
    *_SHARED_KEYS,
    *("needs", "runs-on", "permissions", "environment", "concurrency", "outputs", "defaults", "steps"),
    *("strategy", "container", "services", "secrets"),
)
_EXPRESSION = re.compile(r"\$\{\{(.*?)\}\}", re.DOTALL)
_STRING = re.compile(r"'[^']*'")
_REFERENCE = re.compile(r"(?<![\w.-])(steps|needs|matrix)\.([\w-]+)")
_WHY_EMPTY = {
    "steps": "no step of this job has that id",
    "needs": "`needs` doesn't list it",
    "matrix": "this job's matrix has no such key",
}


def find_mistakes(source: Source, workflow: Node) -> Iterator[Match]:
    """Yield the mistakes in a workflow or a composite action."""
    jobs = workflow["jobs"].fields
    if jobs:
        yield from _misspelt_keys(workflow, _WORKFLOW_KEYS)
        yield from _triggers(workflow["on"])
    for name, job in jobs.items():
        yield from _job(name, job, jobs)
        yield from _steps(job["steps"])
        yield from _references(source, job, _needs(job))
    steps = workflow["runs"]["steps"]
    yield from _steps(steps)
    for step in steps.items:
        if "run" in step.fields and "shell" not in step.fields:
            yield _invalid(step, "In a composite action, a step with `run` needs a `shell`.")


def _invalid(node: Node, message: str) -> Match:
    return Match("invalid-workflow", node.start, node.start + 1, message, key=message, anywhere=True)


def _misspelt_keys(mapping: Node, known: Collection[str]) -> Iterator[Match]:
    for key, value in mapping.fields.items():
        if key not in known and (close := get_close_matches(key, known, n=1, cutoff=0.8)):
            yield _invalid(value, f"GitHub doesn't know this key. Did you mean `{close[0]}`?")


def _triggers(triggers: Node) -> Iterator[Match]:
    for trigger in triggers.fields.values():
        for kind in ("branches", "tags", "paths"):
            if kind in trigger.fields and f"{kind}-ignore" in trigger.fields:
                yield _invalid(trigger[kind], f"One event can't have both `{kind}` and `{kind}-ignore`.")
    for entry in triggers["schedule"].items:
        if "cron" in entry.fields and len(entry["cron"].text.split()) != 5:
            yield _invalid(entry["cron"], "A schedule needs exactly five fields.")


def _needs(job: Node) -> dict[str, Node]:
    return {each.text.lower(): each for each in job["needs"].items or [job["needs"]] if each.text}


def _job(name: str, job: Node, jobs: Collection[str]) -> Iterator[Match]:
    misspelt = list(_misspelt_keys(job, _JOB_KEYS))
    yield from misspelt
    if "steps" in job.fields and "uses" in job.fields:
        yield _invalid(job["uses"], "A job that calls a workflow can't have steps.")
    elif "steps" in job.fields and job.fields.keys().isdisjoint(("runs-on", "<<")) and not misspelt:
        yield _invalid(job, f"The job `{name}` has no `runs-on`.")
    for needed, node in _needs(job).items():
        if needed not in jobs or needed == name:
            yield _invalid(node, f"`needs` names `{needed}`, which is not another job of this workflow.")
    yield from _condition(job["if"], ("secrets", "env", "matrix", "steps"))


def _steps(steps: Node) -> Iterator[Match]:
    ids: set[str] = set()
    for step in steps.items:
        yield from _misspelt_keys(step, _STEP_KEYS)
        yield from _condition(step["if"], ("secrets",))
        action, step_id = step["uses"].text, step["id"].text.lower()
        if "run" in step.fields and "uses" in step.fields:
            yield _invalid(step["run"], "A step can't have both `run` and `uses`. Is a `-` missing?")
        elif step.fields and step.fields.keys() <= set(_STEP_KEYS) - {"run", "uses"}:
            yield _invalid(step, "This step has neither `run` nor `uses`.")
        if re.fullmatch(r"\w[\w.-]*/[\w./-]+", action):
            yield _invalid(step["uses"], "An action needs a version after `@`.")
        if step_id and step_id in ids:
            yield _invalid(step["id"], f"Two steps have the id `{step_id}`.")
        ids.add(step_id)


def _condition(condition: Node, unavailable: tuple[str, ...]) -> Iterator[Match]:
    code = _STRING.sub("''", condition.text)
    if '"' in code:
        yield _invalid(condition, "Strings in an expression take single quotes.")
    for context in unavailable:
        if re.search(rf"(?<![\w.-]){context}\.", code):
            yield _invalid(condition, f"`{context}` is not available in this `if`.")


def _references(source: Source, job: Node, needs: Collection[str]) -> Iterator[Match]:
    """Yield each `steps.ID`, `needs.ID` and `matrix.KEY` that the job doesn't have."""
    scalars = dict(_scalars(job))
    step_ids = {node.text.lower() for node, key in scalars.items() if key == "id"}
    known = {"steps": step_ids, "needs": needs, "matrix": _matrix_keys(job)}
    for node, key in scalars.items():
        expressions = [node.text] if key == "if" else _EXPRESSION.findall(node.text)
        for context, name in _REFERENCE.findall(_STRING.sub("''", " ".join(expressions))):
            names = known[context]
            if names is not None and name.lower() not in names:
                message = f"`{context}.{name}` is always empty, because {_WHY_EMPTY[context]}."
                start = max(node.start, source.text.find(f"{context}.{name}".encode(), node.start, node.end))
                yield _invalid(Node(start), message)


def _matrix_keys(job: Node) -> set[str] | None:
    """Return the keys of a job's matrix, or None if an expression or a merge may supply more."""
    matrix = job["strategy"]["matrix"]
    included = matrix["include"]
    mappings = (job, job["strategy"], matrix, included, *included.items)
    if any(node.text or "<<" in node.fields for node in mappings):
        return None
    return {key.lower() for node in (matrix, *included.items) for key in node.fields}


def _scalars(root: Node) -> Iterator[tuple[Node, str]]:
    """Yield each scalar with its key. One that aliases repeat is yielded once."""
    stack, seen = [(root, "")], set()
    while stack:
        node, key = stack.pop()
        if node not in seen:
            seen.add(node)
            stack += [(item, "") for item in node.items]
            stack += [(value, name) for name, value in node.fields.items()]
            if node.text:
                yield node, key
