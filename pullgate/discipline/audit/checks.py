"""The checks. Each is one function, declared with its area, weight and fix."""

import re
from collections.abc import Callable, Iterable
from typing import Literal

from msgspec import Struct

from pullgate.discipline.audit import instructions, pipelines
from pullgate.discipline.audit.facts import Facts
from pullgate.discipline.audit.proof import Proof
from pullgate.discipline.ledger.dashboard import dashboard
from pullgate.discipline.ledger.events import LOG_PATH, PROJECTION_PATH, LedgerError
from pullgate.discipline.ledger.importing import read_list
from pullgate.wording import listed

Area = Literal["instructions", "state", "scope", "environment", "verification"]
Outcome = tuple[bool | None, str]
"""Passed, failed or None for not applicable; and the evidence."""

_MAX_LINES, _MAX_BYTES = 300, 32 * 1024
_NO_INSTRUCTIONS: Outcome = (None, "There are no agent instructions.")
_NO_MANIFEST: Outcome = (None, "There is no package manifest.")
_ONE_AT_A_TIME = (
    r"\b(?:one|a single|1) (?:\w+ ){0,2}(?:feature|task|thing|change|issue|ticket)s? "
    r"(?:at a time|per |in progress)|\bonly one (?:\w+ )?(?:feature|task)|single.active.feature|\bWIP ?= ?1"
)
_DONE = (
    r"definition of done|acceptance criteria"
    r"|\b(?:done|complete|finished)\b[^.\n]{0,20}\b(?:when|means|until|if)\b"
    r"|\bbefore (?:you )?(?:commit|push|finish|submit|claim|mark|declar|open|merg|say|hand|send)"
    r"|\balways run\b|\bafter [^.\n]{0,30}\b(?:changes?|edit\w*)\b[^.\n]{0,30}\b(?:run|check)\b"
    r"|\b(?:must|should) (?:all )?(?:pass|be tested)|\bare incomplete\b"
)
_BOUNDARIES = (
    r"\b(?:never|do not|don.t|must not|should not|not added|avoid"
    r"|ask (?:first|before)|(?:out of|in) scope)\b"
)
_VERSION_FILES = (
    r"(?:[^/]+/)?(?:\.(?:nvmrc|tool-versions|sdkmanrc|(?:node|python|ruby|java|go|bun)-version)|\.?mise\.toml"
    r"|rust-toolchain(?:\.toml)?|global\.json|flake\.lock|runtime\.txt)"
)
_DECLARED_VERSION = re.compile(
    r'"(?:engines|volta|php)" *:|requires-python|python_requires|^python(?:_version)? *='
    r"|^(?:rust-version|edition)|^go \d|required_ruby_version|^ruby "
    r"|<(?:java\.version|maven\.compiler\.\w+|release|source|TargetFrameworks?)>"
    r"|[tT]oolchain|sourceCompatibility|\b(?:node|python|ruby|java|go|dotnet)-version:"
    r"|(?:^FROM|image:) +\S*(?:node|python|ruby|golang|rust|php|jdk|temurin|maven|gradle|sdk):\d",
    re.MULTILINE,
)
_MEANS_OF_PROOF = re.compile(r"ci_check|verif(?:y|ication)|steps$|acceptance|^tests?(?:_?command)?$", re.I)


class Check(Struct, frozen=True):
    id: str
    area: Area
    weight: int
    critical: bool
    fix: str
    judge: Callable[[Facts], Outcome]


CHECKS: list[Check] = []


def _check(
    area: Area, fix: str, *, weight: int = 1, critical: bool = False
) -> Callable[[Callable[[Facts], Outcome]], Check]:
    def declare(judge: Callable[[Facts], Outcome]) -> Check:
        CHECKS.append(Check(judge.__name__.replace("_", "-"), area, weight, critical, fix, judge))
        return CHECKS[-1]

    return declare


def _listed(items: Iterable[str]) -> str:
    return listed([item[:200] for item in dict.fromkeys(items)], 8)


def _credit(paths: Iterable[str], otherwise: str) -> Outcome:
    evidence = _listed(paths)
    return bool(evidence), evidence or otherwise


def _guides_saying(facts: Facts, pattern: str) -> list[str]:
    return [path for path in facts.guides if re.search(pattern, facts.tree.text(path), re.IGNORECASE)]


@_check("instructions", "Write an AGENTS.md; `pullgate init` drafts one.", weight=3, critical=True)
def agent_instructions(facts: Facts) -> Outcome:
    return _credit(facts.instruction_files, "No instructions for agents, or only empty ones.")


@_check("instructions", f"Keep each under {_MAX_LINES} lines and 32 KiB, and link to the detail.")
def instructions_concise(facts: Facts) -> Outcome:
    texts = {path: facts.tree.text(path) for path in facts.instruction_files}
    if not texts:
        return _NO_INSTRUCTIONS
    long = [
        path
        for path, text in texts.items()
        if text.count("\n") > _MAX_LINES or len(text.encode()) > _MAX_BYTES
    ]
    return not long, f"Too long: {_listed(long)}" if long else _listed(texts)


@_check("instructions", "Correct the commands, or define them.", weight=2)
def instructions_commands_exist(facts: Facts) -> Outcome:
    return _none_missing(facts, instructions.missing_commands(facts.tree, facts.tasks, facts.mentions))


@_check("instructions", "Correct the paths, or remove them.", weight=2)
def instructions_paths_exist(facts: Facts) -> Outcome:
    return _none_missing(facts, instructions.missing_paths(facts.tree, facts.mentions))


def _none_missing(facts: Facts, missing: list[str]) -> Outcome:
    if not facts.instruction_files:
        return _NO_INSTRUCTIONS
    return not missing, f"Not found: {_listed(missing)}" if missing else _listed(facts.instruction_files)


@_check("instructions", "Name the command that checks a change.", weight=2)
def instructions_name_check(facts: Facts) -> Outcome:
    if not facts.instruction_files:
        return _NO_INSTRUCTIONS

    def names_it(path: str) -> bool:
        code = [mention.text for mention in instructions.mentions(facts.tree, path)]
        prose = re.findall(r"(?i)(?:\brun|:) +([\w./ -]{1,80})", facts.tree.text(path))
        bare_lines = re.findall(r"(?m)^[a-z.][\w./: -]{0,80}(?<![.:])$", facts.tree.text(path))
        texts = (*code, *bare_lines, *(text.rstrip(". ") for text in prose))
        return any(facts.prover.of_script(text) >= facts.proof_wanted for text in texts)

    naming = next(filter(names_it, facts.guides), None)
    return bool(naming), naming or "The instructions name no command that runs the check."


@_check("state", "Run `pullgate feature add ID TITLE`.", weight=2)
def feature_list(facts: Facts) -> Outcome:
    others = facts.tree.near_top(r"(?:(?:docs?|\.[\w-]+)/)?(?:feature[_-]list\.(?:json|md)|features\.json)")
    return _credit((*facts.ledger_files, *others), "No feature list.")


@_check("state", "Run `pullgate feature check`, which names the way out.", weight=2, critical=True)
def ledger_sound(facts: Facts) -> Outcome:
    if LOG_PATH not in facts.ledger_files:
        return None, "There is no ledger."
    problems = dashboard(facts.ledger_files).problems
    return not problems, " ".join(problems) or _listed(facts.ledger_files)


@_check("state", "Keep a note of where work stands; `pullgate init` starts one.")
def handoff_notes(facts: Facts) -> Outcome:
    return _credit(facts.handoff_notes, "No hand-off or progress note.")


@_check("state", "Record decisions with their reasons; `pullgate init` starts a log.")
def decision_log(facts: Facts) -> Outcome:
    return _credit(facts.decision_logs, "No decision log or decision records.")


@_check("scope", "Tell agents to work on one feature at a time, or let the ledger enforce it.")
def one_feature_at_a_time(facts: Facts) -> Outcome:
    enforced = [LOG_PATH] * (LOG_PATH in facts.ledger_files)
    return _credit(enforced + _guides_saying(facts, _ONE_AT_A_TIME), "Nothing limits work in progress.")


@_check("scope", "Say in the instructions what must hold before work counts as done.")
def definition_of_done(facts: Facts) -> Outcome:
    return _credit(_guides_saying(facts, _DONE), "No instructions say when work is done.")


@_check("scope", "Say in the instructions what agents must not do, or must ask about first.")
def boundaries(facts: Facts) -> Outcome:
    return _credit(_guides_saying(facts, _BOUNDARIES), "No instructions set limits.")


@_check("scope", "Give each one a command or a check: `pullgate feature update ID --verify COMMAND`.")
def features_verifiable(facts: Facts) -> Outcome:
    try:
        entries, _ = read_list(facts.ledger_files.get(PROJECTION_PATH, b"[]"))
    except LedgerError as error:
        return False, error.message
    if not entries:
        return None, "There are no features."
    vague = [
        str(entry.get("id") or f"entry {position}")
        for position, entry in enumerate(entries, 1)
        if not any(value and _MEANS_OF_PROOF.search(key) for key, value in entry.items())
    ]
    return not vague, f"No way to verify: {_listed(vague)}" if vague else PROJECTION_PATH


@_check("environment", "Add a package manifest, a set-up script, a container, or steps in the README.")
def setup(facts: Facts) -> Outcome:
    tree = facts.tree
    paths = [project.manifest for project in facts.projects] + tree.near_top(
        r"(?:(?:scripts?|bin|tools)/)?(?:setup|bootstrap|install|init)(?:\.sh)?|\.devcontainer.*\.json|Dockerfile"
        r"|Makefile|CMakeLists\.txt|meson\.build|(?:flake|shell)\.nix|mix\.exs|Package\.swift|pubspec\.yaml"
        r"|build\.(?:sbt|zig)|deno\.jsonc?|MODULE\.bazel|environment\.ya?ml"
    )
    steps = r"(?im)^#+ .*(?:install|set ?up|getting started|building)"
    paths = paths or [
        path for path in tree.near_top(r"readme(?:\.\w+)?") if re.search(steps, tree.text(path))
    ]
    return _credit(paths, "Nothing says how to set the project up.")


@_check("environment", "Commit the package manager's lock file; in Maven, give exact versions.", weight=2)
def lock_file(facts: Facts) -> Outcome:
    if not facts.projects:
        return _NO_MANIFEST
    if loose := [
        project.manifest for project in facts.projects if not project.lock and not project.exemption
    ]:
        return False, f"Dependencies are not locked for {_listed(loose)}"
    locks = [project.lock for project in facts.projects if project.lock]
    exempt = [f"{p.manifest} needs none ({p.exemption})" for p in facts.projects if p.exemption]
    return True if locks else None, _listed(locks + exempt)


@_check("environment", "State the language version in the manifest or in a file such as .tool-versions.")
def runtime_version(facts: Facts) -> Outcome:
    if not facts.projects:
        return _NO_MANIFEST
    tree = facts.tree
    others = tree.near_top(r"[^/]+\.gemspec|setup\.cfg|Dockerfile|Directory\.Build\.props")
    candidates = (*(project.manifest for project in facts.projects), *others, *facts.ci_proofs)
    declaring = [path for path in candidates if _DECLARED_VERSION.search(tree.text(path))]
    return _credit(tree.near_top(_VERSION_FILES) + declaring, "No language version is stated.")


@_check("environment", "Add a .gitignore, so that agents don't commit what they build or install.")
def ignore_file(facts: Facts) -> Outcome:
    if not facts.projects:
        return _NO_MANIFEST
    found = facts.tree.near_top(r"(?:[^./][^/]*/){0,2}\.gitignore")
    return _credit(found, "Nothing is ignored.")


@_check(
    "verification", "Add one command that checks a change, such as `make verify`.", weight=3, critical=True
)
def check_command(facts: Facts) -> Outcome:
    local = [f"`{step.command}` ({step.source})" for step in facts.check_steps]
    in_ci = [path for path, proof in facts.ci_proofs.items() if proof >= Proof.LINT]
    return _credit(local or in_ci, "No script, target or usual command checks anything.")


@_check("verification", "Add tests.", weight=2)
def tests_exist(facts: Facts) -> Outcome:
    return _credit(facts.tests, "No test files.")


@_check("verification", "Add a CI definition that runs on each change.")
def ci_defined(facts: Facts) -> Outcome:
    return _credit(facts.ci_proofs, "No CI definition.")


@_check("verification", "Run the check in CI on each change, in a step that may not fail.", weight=2)
def ci_runs_check(facts: Facts) -> Outcome:
    running = [path for path, proof in facts.ci_proofs.items() if proof >= facts.proof_wanted]
    if running:
        return True, _listed(running)
    tried = (
        path + " (empty, or not valid YAML)" * pipelines.is_unreadable(facts.tree, path)
        for path in facts.ci_proofs
    )
    return False, f"No step runs the check in {_listed(tried) or 'any CI definition'}."
