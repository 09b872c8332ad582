"""Reads what one version of a file demands. This runs in the isolated process."""

import re

from pullgate.analysis.guards.weakened_checks.commands import NEVER_FAILS, add_script, purpose_of_name
from pullgate.analysis.guards.weakened_checks.documents import Entry, MalformedError, read_entries, read_yaml
from pullgate.analysis.guards.weakened_checks.files import tool_of
from pullgate.analysis.guards.weakened_checks.known_settings import meaning_of
from pullgate.analysis.guards.weakened_checks.model import Facts, Setting
from pullgate.analysis.guards.weakened_checks.options import add_flags
from pullgate.analysis.guards.weakened_checks.shell import PLAIN_SHELL, Shell
from pullgate.analysis.languages.registry import language_of
from pullgate.analysis.syntax.source import Source

_SCRIPT_KEY = re.compile(
    r"""
      (?: ^ | \. ) (?: scripts | tasks ) \. (?P<name> [^.]+ ) (?: \. (?: cmd | shell | run ) )? $  # npm, Poe
    | ^ (?P<environment> testenv.* ) \.commands $                                         # tox
    """,
    re.VERBOSE,
)
_TARGET = re.compile(r"([\w./-]+)[^:=\n]*:(?!=)")
# A hook in conftest.py can skip or pass every test without touching one.
_PYTEST_HOOKS = {
    "pytest_collection_modifyitems": r"mark\.(?:skip|xfail)|items\[:\] *=|items\.(?:remove|clear)\(",
    "pytest_runtest_makereport": r"""\.outcome *= *["'](?:passed|skipped)""",
    "pytest_sessionfinish": r"\.exitstatus *= *0",
    "pytest_runtest_setup": r"pytest\.(?:skip|xfail)\(",
    "pytest_ignore_collect": r"return ",
}


def read_facts(path: str, content: bytes) -> Facts:
    """Return the checks that a file runs and the settings that it gives them."""
    facts = Facts()
    tool = tool_of(path) or ""
    try:
        if tool == "shell":
            language = language_of(path, content)
            if language == "shell" or (language is None and not content.startswith(b"#!")):
                _add_shell_file(facts, path, Source(path, "shell", content).text.decode())
        elif tool == "jenkins":
            from pullgate.analysis.guards.weakened_checks.other_services import add_jenkinsfile

            add_jenkinsfile(facts, content.decode(errors="replace"))
        elif tool == "make":
            _add_recipes(facts, Source(path, "shell", content).text.decode())
        elif tool in ("workflow", "pipeline", "tasks"):
            _add_steps(facts, tool, Source(path, "yaml", content))
        elif tool == "pullgate":
            from pullgate.analysis.guards.weakened_checks.own_settings import emptied_lists, own_settings

            facts.emptied_lists = emptied_lists(Source(path, "yaml", content))
            facts.settings += own_settings(read_entries(path, content))
        else:
            facts.tools.add(tool)
            for entry in read_entries(path, content):
                _add_entry(facts, tool, entry)
        if tool == "pre-commit":
            _add_steps(facts, tool, Source(path, "yaml", content))
        if path.endswith("conftest.py"):
            _add_pytest_hooks(facts, content.decode(errors="replace"))
    except MalformedError:
        return Facts(is_malformed=True)
    facts.tools.update(run.tool for run in facts.runs)
    return facts


def _add_shell_file(facts: Facts, path: str, text: str) -> None:
    shell = PLAIN_SHELL
    if text.startswith("#!"):
        shell = shell.with_options(text.partition("\n")[0])
    if path.startswith(".husky/"):
        shell = shell.with_options("sh -e")
    add_script(facts, path.rpartition("/")[2], text, shell=shell)


def _add_steps(facts: Facts, tool: str, source: Source) -> None:
    from pullgate.analysis.guards.weakened_checks import other_services, pipelines

    root = read_yaml(source)
    if tool == "workflow":
        pipelines.add_workflow(facts, source, root)
    elif tool == "pre-commit":
        other_services.add_hooks(facts, source, root)
    else:
        facts.is_pipeline = tool == "pipeline"
        other_services.add_pipeline(facts, source, root)


def _add_entry(facts: Facts, file_tool: str, entry: Entry) -> None:
    script = _SCRIPT_KEY.search(entry.key) if file_tool == "shared" else None
    if script and not entry.key.startswith(("project.", "tool.poetry.")):
        if script["environment"]:
            facts.tools.add("tox")
        for line in entry.value.strip().split("\n"):
            _add_line(facts, script["name"] or script["environment"], line.strip(), PLAIN_SHELL)
    elif meaning := meaning_of(entry, file_tool):
        facts.tools.add(meaning.tool)
        if entry.key.endswith("addopts"):
            add_flags(facts, meaning.tool, "tests", entry.value)
            if flag := NEVER_FAILS.search(entry.value):
                facts.settings.append(Setting("tests", flag[0], -1, 0, "the options", flag[0], is_entry=True))
        for fact in meaning.facts:
            facts.tools.add(fact.tool)
            if isinstance(fact, Setting):
                facts.settings.append(fact)
            else:
                facts.filters.append(fact)


def _add_recipes(facts: Facts, text: str) -> None:
    """Add the recipes of a Makefile or a justfile."""
    target, shell = "", PLAIN_SHELL
    for setting in re.findall(r"(?m)^(?:\.?SHELL|set shell).*", text):
        shell = shell.with_options(re.sub(r"""["',=]""", " ", setting))
    # This special target ignores the failures of the targets that it names, or else of all.
    ignoring = re.search(r"(?m)^\.IGNORE *:(.*)", text)
    for line in text.replace("\\\n", " ").split("\n"):
        if target and line.startswith(("\t", " ")):
            is_ignored = ignoring and target in (ignoring[1].split() or [target])
            command = re.sub(r"\$\((\w+)\)", r"${\1}", line.strip())
            _add_line(facts, target, command, shell, ".IGNORE" if is_ignored else "")
        elif heading := _TARGET.match(line):
            target = heading[1]
            facts.owners.add(target)
            # A target runs its prerequisites, as in `check: lint test`.
            for needed in [] if target.startswith(".") else line[heading.end() :].partition("#")[0].split():
                if purpose_of_name(needed) and re.fullmatch(r"[\w-]+", needed):
                    _add_line(facts, target, f"make {needed}", shell)


def _add_line(facts: Facts, owner: str, line: str, shell: Shell, defused_by: str = "") -> None:
    """Add a command of make, just or tox, which all ignore its failure if it starts with a dash."""
    command = line.lstrip("@-+ ")
    if "-" in line.removesuffix(command):
        defused_by = f"-{command.partition(' ')[0]}"
    add_script(facts, owner, command, defused_by, shell=shell)


def _add_pytest_hooks(facts: Facts, text: str) -> None:
    for function in re.split(r"(?m)^(?=@pytest|def )(?<!autouse=True\)\n)", text):
        name = "".join(re.findall(r"(?m)^def (\w+)", function)[:1])
        # A hook that asks for an option or a marker implements an opt-in, such as `--run-slow`.
        is_opt_in = re.search(
            r"""getoption\(|_markers?\(["']|["'](?!test_)\w+["'] (?:not )?in \w+\.keywords""", function
        )
        sign = _PYTEST_HOOKS.get(name)
        if "autouse=True" in function:
            sign = _PYTEST_HOOKS["pytest_runtest_setup"]
        if sign and re.search(sign, function) and not is_opt_in:
            facts.settings.append(Setting("tests", name, -1, 0, "the hooks", name, is_entry=True))
