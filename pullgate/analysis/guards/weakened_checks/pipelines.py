"""Reads the steps of GitHub Actions."""

import re
from fnmatch import fnmatch

from msgspec.structs import replace

from pullgate.analysis.guards.weakened_checks.commands import NEVER_FAILS, add_script, purpose_of_name
from pullgate.analysis.guards.weakened_checks.model import Facts, Matrix, PathFilter, Run, Setting
from pullgate.analysis.guards.weakened_checks.options import add_flags
from pullgate.analysis.guards.weakened_checks.shell import PLAIN_SHELL, STRICT_SHELL, Shell
from pullgate.analysis.languages.yaml.document import Node
from pullgate.analysis.syntax.source import Source

_GATING_EVENTS = frozenset(
    {"pull_request", "pull_request_target", "push", "merge_group", "workflow_call", "workflow_run"}
)
_NEVER = re.compile(
    r"""
      (?: ^ | &&\ ? ) (?: false | 0 | !true | 1\ ?==\ ?[02] ) (?: $ | \ ?&& )
    | ^ contains\(\ ? github\.event\. (?: pull_request\.labels | head_commit\.message )  # only on request
    | ^ vars\.\w+\ ?==\ ?'true'$
    | (?: ^ | &&\ ? ) github\.event_name\ ?==\ ?'(?: workflow_dispatch | schedule | never )'
    | (?: github\.actor\ ?!= | user\.login\ ?!= | ! (?: startswith | contains ) \( [\w.]+ , )
      \ ?' (?: claude | copilot | codex | cursor | devin )                      # not for an agent's change
    """,
    re.VERBOSE,
)
_NOT_ON_PULL_REQUESTS = re.compile(
    r"(?:^|&& ?)github\.(?:ref ?== ?'refs/heads/|event_name ?(?:== ?'push'|!= ?'pull_request'))"
)
_MAY_FAIL = re.compile(r"true|github\.event_name ?== ?'pull_request'")
_SUMS_UP = re.compile(r"alls-green|exit 1")
_PREPARES = re.compile(r" (?:--version|build|install)(?: |$)")
_LENIENT_INPUT = re.compile(r"exit[-_]code: 0|(?:soft[-_]fail|warn[-_]only): true|fail[-_]on[-_]error: false")
_ON_ONE_LEG = re.compile(r"(?:matrix\.[\w-]+|runner\.os) ?(?P<operator>[=!]=) ?'?(?P<value>[\w.-]+)'?")
# Other axes, such as `shard` and `package`, only share the work out.
_PLATFORM_AXIS = re.compile(
    r"^(?:os|go|db|py)\b|platform|runner|runs-on|browser|database|version|toolchain"
    r"|python|node|ruby|java|jdk|php|rust|dotnet"
)
_Defuser = tuple[str, int | None]
_NOT_DEFUSED: _Defuser = ("", None)


def add_workflow(facts: Facts, source: Source, root: Node) -> None:
    """Add the steps of a workflow or a composite action."""
    triggers = root["on"]
    events = {triggers.text, *triggers.fields, *(item.text for item in triggers.items)} - {""}
    facts.is_pipeline = True
    outer = _NOT_DEFUSED
    if events and events.isdisjoint(_GATING_EVENTS):
        outer = (f"on: {', '.join(sorted(events))}", source.line_at(triggers.start))
    for name, job in (root["jobs"].fields or {"action": root["runs"]}).items():
        of_job = outer if outer[0] else _defuser(source, job, events)
        first_run = len(facts.runs)
        if job["uses"].text:
            _add_action(facts, name, job["uses"].text, of_job)
        test_steps = []
        for step in job["steps"].items:
            first_of_step = len(facts.runs)
            defuser = of_job if of_job[0] else _defuser(source, step, events)
            owner = step["name"].text or name
            if step["uses"].text:
                _add_action(facts, owner, step["uses"].text, defuser, step["with"]["args"].text)
                # Some actions wrap a command, to retry it or to give it a display or an emulator.
                for key in ("command", "run"):
                    if step["with"][key].text:
                        add_script(facts, owner, step["with"][key].text, *defuser, shell=STRICT_SHELL)
            else:
                _add_step(facts, owner, step, defuser, _shell_of(step, job, root))
            if any(run.purpose == "tests" for run in facts.runs[first_of_step:]):
                test_steps.append(step)
                for holder in (root, job, step):
                    add_flags(facts, "pytest", "tests", holder["env"]["pytest_addopts"].text)
        purposes = {purpose_of_name(name), *(run.purpose for run in facts.runs[first_run:])}
        if not purposes.isdisjoint(("tests", "lint", "types", "security")):
            _add_summing_up(facts, name, root["jobs"].fields)
        if not of_job[0] and not purposes.isdisjoint(("tests", "any")):
            _add_matrix(facts, name, job, test_steps)
    if any(run.purpose not in (None, "build") for run in facts.runs) and not outer[0]:
        _add_triggers(facts, triggers, events)


def _add_summing_up(facts: Facts, job_id: str, jobs: dict[str, Node]) -> None:
    """Add whether a job is awaited by each of those that sum up the others as one required check."""
    for name, job in jobs.items():
        if name == job_id or _expression(job["if"]) != "always()" or not _SUMS_UP.search(_text_of_steps(job)):
            continue
        is_awaited = job_id in (each.text.lower() for each in (job["needs"], *job["needs"].items))
        value = job_id if is_awaited else f"no longer {job_id}"
        facts.settings.append(
            Setting("CI", f"{name} needs {job_id}", int(is_awaited), None, f"{name}.needs", value)
        )


def _text_of_steps(job: Node) -> str:
    return " ".join(step[key].text for step in job["steps"].items for key in ("uses", "run", "if"))


def _add_matrix(facts: Facts, job_id: str, job: Node, test_steps: list[Node]) -> None:
    """Add a job's platforms and versions, unless an expression computes them."""
    matrix = job["strategy"]["matrix"]
    if matrix.text or any(axis.text for axis in matrix.fields.values()):
        return
    values = [(name, item) for name, axis in matrix.fields.items() for item in axis.items]
    values += [field for combination in matrix["include"].items for field in combination.fields.items()]
    axes: dict[str, list[str]] = {}
    for name, value in values:
        if value.text and _PLATFORM_AXIS.search(name):
            axes.setdefault(name, []).append(value.text)
    excluded = matrix["exclude"].items
    exclusions = [" with ".join(value.text for value in each.fields.values()) for each in excluded]
    # A leg is still tested as long as one step of tests can fail it.
    spared = set.intersection(*map(_spared_legs, test_steps)) if test_steps else set()
    facts.matrices[job_id] = Matrix(axes, exclusions, spared | _spared_legs(job))


def _spared_legs(node: Node) -> set[str]:
    """Return the values of the matrix for which a job or a step is left out, or may fail."""
    spared = set()
    for key, operator in (("if", "!="), ("continue-on-error", "==")):
        condition = _ON_ONE_LEG.fullmatch(_expression(node[key]))
        if condition and condition["operator"] == operator:
            spared.add(condition["value"])
    return spared


def _add_triggers(facts: Facts, triggers: Node, events: set[str]) -> None:
    facts.tools.add("CI")
    push_filters = triggers["push"].fields.keys() & {"branches", "tags"}
    on_every_push = "push" in events and not push_filters
    types = {item.text for item in triggers["pull_request"]["types"].items}
    on_new_commits = "pull_request" in events and (not types or "synchronize" in types)
    # The branches that are tested after a push are those that pull requests go to.
    targets, trunks = (
        [each.text for each in triggers[name]["branches"].items] for name in ("pull_request", "push")
    )
    if targets and trunks and not any(fnmatch(trunk, target) for trunk in trunks for target in targets):
        on_new_commits = False
    ignored = [each.text for each in triggers["pull_request"]["branches-ignore"].items]
    if trunks and all(any(fnmatch(trunk, pattern) for pattern in ignored) for trunk in trunks):
        on_new_commits = False
    if (
        on_every_push
        or on_new_commits
        or not events.isdisjoint(("pull_request_target", "workflow_call", "workflow_run"))
    ):
        facts.settings.append(Setting("CI", "pull requests", 1, 0, "on", "pull_request", is_entry=True))
    for item in triggers["pull_request"]["paths-ignore"].items:
        facts.filters.append(PathFilter("CI", "paths-ignore", item.text, excludes=True))
    for item in triggers["pull_request"]["paths"].items:
        facts.filters.append(PathFilter("CI", "paths", item.text, excludes=False))


def _defuser(source: Source, node: Node, events: set[str]) -> _Defuser:
    """Return what keeps a job or a step of a workflow from failing it."""
    condition, may_fail = _expression(node["if"]), _expression(node["continue-on-error"])
    leaves_out_pulls = "pull_request" in events and _NOT_ON_PULL_REQUESTS.search(condition)
    if "||" not in condition and (_NEVER.search(condition) or leaves_out_pulls):
        return f"if: {condition}", source.line_at(node["if"].start)
    is_judged_later = f"steps.{node['id'].text}.outcome".encode() in source.text and b"exit 1" in source.text
    if _MAY_FAIL.fullmatch(may_fail) and not is_judged_later:
        return f"continue-on-error: {may_fail}", source.line_at(node["continue-on-error"].start)
    return _lenient_input(source, node["with"])


def _lenient_input(source: Source, inputs: Node) -> _Defuser:
    """Return the input that tells an action to pass, whatever it finds."""
    for name, value in inputs.fields.items():
        written = f"{name}: {value.text}"
        is_lenient_option = name == "args" and NEVER_FAILS.search(value.text)
        if is_lenient_option or _LENIENT_INPUT.fullmatch(written):
            return written, source.line_at(value.start)
    return _NOT_DEFUSED


def _expression(node: Node) -> str:
    return " ".join(node.text.strip().removeprefix("${{").removesuffix("}}").lower().split())


def _add_action(facts: Facts, owner: str, uses: str, defuser: _Defuser, arguments: str = "") -> None:
    action = uses.partition("@")[0]
    facts.owners.add(owner)
    # An owner's name says what an action does only if the action has no name, as in `pre-commit/action`.
    purpose = purpose_of_name(action if action.endswith("/action") else action.partition("/")[2])
    is_own = action.startswith("./") or ".github/workflows/" in action
    if is_own or purpose in ("lint", "types", "tests", "security"):
        facts.runs.append(Run(owner, action, action, purpose, (), *defuser))
    if purpose:
        add_flags(facts, action, purpose, arguments)


def _shell_of(step: Node, job: Node, workflow: Node) -> Shell:
    """Return the options that GitHub starts a step's shell with."""
    choices = (step, job["defaults"]["run"], workflow["defaults"]["run"])
    name = next((each["shell"].text for each in choices if each["shell"].text), "")
    if re.match(r"(?:\S*/)?(?:ba)?sh ", name):
        return PLAIN_SHELL.with_options(name)
    # Only a step that asks for bash by name gets `pipefail`. Other shells are not judged.
    is_default = name == "sh" or (not name and "windows" not in job["runs-on"].text)
    return Shell(pipefail=False) if is_default else STRICT_SHELL


def _add_step(facts: Facts, owner: str, step: Node, defuser: _Defuser, shell: Shell) -> None:
    first = len(facts.runs)
    add_script(facts, owner, step["run"].text, *defuser, shell=shell)
    added = facts.runs[first:]
    purpose = purpose_of_name(owner) if step["name"].text else None
    # Where no command is a known check, the step's name may still say that its last one is.
    is_named_a_check = purpose in ("tests", "lint", "types") and not any(run.purpose for run in added)
    if added and is_named_a_check and not _PREPARES.search(added[-1].command):
        facts.runs[-1] = replace(added[-1], purpose=purpose)
