"""Reads the steps of CI services other than GitHub's, of task runners and of pre-commit."""

import re

from pullgate.analysis.guards.weakened_checks.commands import add_script
from pullgate.analysis.guards.weakened_checks.model import Facts
from pullgate.analysis.guards.weakened_checks.shell import STRICT_SHELL, Shell
from pullgate.analysis.languages.yaml.document import Node
from pullgate.analysis.syntax.source import Source

_SCRIPT_KEYS = (
    "script",
    "run",
    "command",
    "commands",
    "cmds",
    "cmd",
    "bash",
    "pwsh",
    "powershell",
    "test_script",
)
_DEFUSING = re.compile(
    r"""
      (?: allow_?failure | continueonerror | soft_fail | ignore_error ) :\ (?: true | exit_codes )  # may fail
    | failure:\ ignore
    | skip:\ (?! false ) .+ | (?: condition | enabled ) :\ false  # never runs
    | (?: when | trigger ) :\ (?: never | manual | on_fail )
    | only: (?: \ (?: schedules | tags | web ) )+
    """,
    re.VERBOSE,
)
# Each of these tasks of Azure Pipelines runs a program, with the arguments in one of its inputs.
_AZURE_TASKS = {
    "DotNetCoreCLI": ("dotnet", "command"),
    "Maven": ("mvn", "goals"),
    "Gradle": ("gradle", "tasks"),
    "Npm": ("npm", "customcommand"),
}
_JENKINS_TOKEN = re.compile(
    r"""
      ^ [ \t]* sh [ (]+ (?: script:\ * )? (?P<quote> '{3} | "{3} | ['"] ) (?P<script> (?s: .*? ) ) (?P=quote)
      (?P<options> [^\n{}]* )
    | (?P<never> when \s* \{ \s* expression \s* \{ \s* (?: return\ )? false \s* \} \s* \} )
    | (?P<catching> (?: catchError\( [^\n{]* buildResult:\ *['"] (?: SUCCESS | UNSTABLE ) | warnError\( )
        [^\n{]* )?
      (?P<brace> [{}] )
    """,
    re.VERBOSE | re.MULTILINE,
)
_Defuser = tuple[str, int | None]
_NOT_DEFUSED: _Defuser = ("", None)


def add_pipeline(facts: Facts, source: Source, root: Node) -> None:
    """Add the commands of a CI service or a task runner, wherever its format nests them."""
    seen = {id(job) for job in _unused_jobs(source, root)}

    def visit(node: Node, owner: str, defuser: _Defuser, is_script: bool) -> None:
        if id(node) in seen:
            return
        seen.add(id(node))
        if is_script and node.text:
            add_script(facts, owner, node.text, *defuser, shell=STRICT_SHELL)
        defuser = _defuser(source, node) or defuser
        for item in node.items:
            visit(item, owner, defuser, is_script)
        for command in _task_commands(node, is_pipeline=facts.is_pipeline):
            add_script(facts, owner, command, *defuser, shell=STRICT_SHELL)
        for key, value in node.fields.items():
            holds_script = key in _SCRIPT_KEYS
            visit(value, owner if holds_script or key == "steps" else key, defuser, holds_script)

    visit(root, "", _NOT_DEFUSED, is_script=False)


def _unused_jobs(source: Source, root: Node) -> list[Node]:
    """Return CircleCI's jobs that no workflow lists, and GitLab's hidden ones that no other job uses."""
    if root["workflows"].fields:
        entries = [job for workflow in root["workflows"].fields.values() for job in workflow["jobs"].items]
        listed = {name.lower() for job in entries for name in (job.text, *job.fields)}
        return [job for name, job in root["jobs"].fields.items() if name not in listed]
    # A file that is included, or that includes others, may have its templates used from elsewhere.
    if source.path != ".gitlab-ci.yml" or "include" in root.fields:
        return []
    return [
        job
        for name, job in root.fields.items()
        if name.startswith(".")
        and source.text.lower().count(name.encode()) == 1
        and f"{name}: &".encode() not in source.text.lower()
    ]


def _defuser(source: Source, node: Node) -> _Defuser | None:
    """Return the setting by which a job or a step may fail, or is left out."""
    holders = [node] if "if" not in node.fields else []
    for rule in node["rules"].items[:1]:
        if "if" not in rule.fields or re.fullmatch(
            r"""\S+ == ["']merge_request_event["']""", rule["if"].text
        ):
            holders.append(rule)
    for holder in holders:
        for key, value in holder.fields.items():
            words = value.text or " ".join([*value.fields, *(item.text for item in value.items)])
            if _DEFUSING.fullmatch(f"{key}: {words}".lower()):
                return f"{key}: {words}", source.line_at(value.start)
    return None


def _task_commands(node: Node, *, is_pipeline: bool) -> list[str]:
    """Return the commands that a task of Azure Pipelines or of Taskfile runs by naming them."""
    if not is_pipeline:
        return [f"task {task.text}" for task in (node["task"], *node["deps"].items) if task.text]
    name = node["task"].text.partition("@")[0]
    if name not in _AZURE_TASKS:
        return []
    program, key = _AZURE_TASKS[name]
    return [f"{program} {node['inputs'][key].text} {node['inputs']['arguments'].text}"]


def add_jenkinsfile(facts: Facts, text: str) -> None:
    """Add the shell steps of a Jenkinsfile."""
    facts.is_pipeline = True
    # This holds what defuses each of the blocks that are open.
    blocks = [""]
    for token in _JENKINS_TOKEN.finditer(text):
        if token["script"] is not None:
            ignored = re.search(r"returnStatus: *true", token["options"])
            defuser = ignored[0] if ignored else blocks[-1]
            add_script(facts, "Jenkinsfile", token["script"], defuser, shell=Shell(pipefail=False))
        elif token["never"]:
            blocks[-1] = " ".join(token["never"].split())
        elif token["brace"] == "{":
            blocks.append((token["catching"] or blocks[-1]).strip())
        elif len(blocks) > 1:
            blocks.pop()


def add_hooks(facts: Facts, source: Source, root: Node) -> None:
    """Add the hooks of pre-commit."""
    facts.is_pipeline = True
    for repository in root["repos"].items:
        for hook in repository["hooks"].items:
            stages = hook["stages"]
            defuser = _NOT_DEFUSED
            if [stage.text for stage in stages.items] == ["manual"]:
                defuser = ("stages: [manual]", source.line_at(stages.start))
            words = [hook["entry"].text or hook["id"].text, *(item.text for item in hook["args"].items)]
            if hook["id"].text != "ruff-format":
                add_script(facts, hook["id"].text, " ".join(words), *defuser, shell=STRICT_SHELL)
