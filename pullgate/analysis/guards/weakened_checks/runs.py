"""Reports the checks that a change stops from running or from failing."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from pullgate.analysis import paths
from pullgate.analysis.guards.inspection import Concern, Inspection
from pullgate.analysis.guards.weakened_checks.configuration import FACTS
from pullgate.analysis.guards.weakened_checks.files import tool_of
from pullgate.analysis.guards.weakened_checks.model import LATER_COMMANDS, Run
from pullgate.analysis.guards.weakened_checks.path_filters import (
    IS_SCAFFOLDING,
    SUFFIXES_BY_TOOL,
    covers,
    lasting_files,
)
from pullgate.analysis.guards.weakened_checks.versions import Versions
from pullgate.analysis.guards.wording import code, listed

# CI and people call these scripts by convention, so removing one removes a check.
_USUAL_SCRIPTS = ("test", "lint", "typecheck", "check")
# In Gradle and Maven, `build` and `package` run the tests too, but these don't.
_ONLY_COMPILES = re.compile(r"^(?:gradle|mvn)w? (?:\S+ )*(?:assemble|classes|compile)$")
_OTHER_RUNNER = re.compile(
    r"""
      \. (?: nix | toml | ya?ml | just | ps1 | bat | cmake | bazel | rake ) $
    | (?: ^ | / ) (?: noxfile\.py | tasks\.py | magefile\.go | (?: Docker | Earth | Rake ) file )
    """,
    re.VERBOSE,
)


class RunComparison:
    """Follows each check from the base to the head, through any of the changed files."""

    def __init__(self, versions: Sequence[Versions], inspection: Inspection) -> None:
        self._versions = versions
        self._inspection = inspection
        self._gained = [(each, run) for each in versions for run in _only_in(each.new.runs, each.old.runs)]

    def concerns(self) -> Iterator[Concern]:
        """Yield a concern for each check that is defused, narrowed or removed."""
        for file in self._versions:
            defused: dict[tuple[str, int | None], list[Run]] = defaultdict(list)
            removed = []
            for run in _only_in(file.old.runs, file.new.runs):
                if run.purpose is None or self._has_moved(run):
                    continue
                if successor := _defused_successor(run, file):
                    line = successor.line or file.added_line(successor.defused_by, run.tool)
                    defused[successor.defused_by, line].append(run)
                elif run.purpose == "build":
                    continue
                elif dropped := self._dropped_files(run, file):
                    verb = "runs" if run.purpose == "tests" else "checks"
                    message = f"{code(run.tool)} no longer {verb} {listed(dropped)}."
                    yield _concern(file, file.added_line(run.tool), message, f"narrowed {run.tool}", dropped)
                elif self._is_removed(run, file):
                    removed.append(run)
            for (defuser, line), runs in defused.items():
                message = _defused_message(defuser, runs)
                yield _concern(file, line, message, f"defused {defuser}", [run.tool for run in runs])
            if removed:
                verb = "runs" if len({run.command for run in removed}) == 1 else "run"
                line = file.removed_line(removed[0].command, removed[0].tool)
                message = f"{_commands(removed)} no longer {verb} here."
                yield _concern(file, line, message, "removed", [run.tool for run in removed])

    def _has_moved(self, run: Run) -> bool:
        return any(other.command == run.command for _, other in self._gained)

    def _dropped_files(self, run: Run, file: Versions) -> list[str]:
        """Return the files that a tool was given, and that no command in the change now names."""
        successors = [other for home, other in self._gained if home is file and other.tool == run.tool]
        is_edited = any(other.owner == run.owner for other in successors)
        # A linter without paths takes them from its settings, so nothing says what it read.
        is_known = run.purpose == "tests" or (run.purpose in ("lint", "types") and run.targets)
        if not is_known or not is_edited:
            return []
        others = [other for _, other in self._gained if other.purpose == run.purpose]
        others += [other for other in _running_with(run, file) if other.tool == run.tool]
        if not all(other.targets for other in others) or any("$" in other.command for other in successors):
            return []
        folder = file.folder if paths.file_name(file.file.path) in ("package.json", "Makefile") else ""
        before = [covers(target) for target in run.targets or (".",)]
        after = [covers(target) for other in others for target in other.targets]
        files = lasting_files(self._inspection, folder, tests=run.purpose == "tests")
        kept = [path for path in files if any(matches(path) for matches in after)]
        suffixes = SUFFIXES_BY_TOOL.get(run.tool) or {paths.suffix(path) for path in kept}
        candidates = (path for path in files if paths.suffix(path) in suffixes)
        dropped = set(candidates).difference(kept)
        return sorted(path for path in dropped if any(matches(path) for matches in before))

    def _is_removed(self, run: Run, file: Versions) -> bool:
        keeps_owner = run.owner in file.new.owners
        is_usual_script = run.owner in _USUAL_SCRIPTS and file.file.status != "removed"
        if not (file.old.is_pipeline or keeps_owner or is_usual_script):
            return False
        if any(_may_replace(other, run, is_same_file=home is file) for home, other in self._gained):
            return False
        if any(_includes(other, run) for other in _running_with(run, file)):
            return False
        if (
            self._has_lost_its_subject(run)
            or self._has_nothing_to_check(run, file)
            or self._is_taken_up_elsewhere(run)
        ):
            return False
        if not file.old.is_pipeline:
            return True
        elsewhere = [
            other
            for each in self._versions
            if each.new.settings and each.new.is_pipeline
            for other in _working(each.new.runs)
        ]
        elsewhere += self._untouched_runs
        # A project that gives up another CI service has its own way to run the same checks on GitHub.
        gives_up_a_service = file.file.status == "removed" and tool_of(file.file.path) in (
            "pipeline",
            "jenkins",
        )
        return not any(
            _includes(other, run) or (gives_up_a_service and other.purpose == run.purpose)
            for other in elsewhere
        )

    def _is_taken_up_elsewhere(self, run: Run) -> bool:
        """Tell whether the change names the check's tool in a file that isn't read for commands."""
        words = r"\W+(?:run\W+)?".join(map(re.escape, run.tool.split()))
        return re.search(rf"(?<![\w.-]){words}(?![\w-])", self._added_to_other_runners) is not None

    @cached_property
    def _added_to_other_runners(self) -> str:
        """Return the code that the change adds to files such as `flake.nix` and `noxfile.py`."""
        lines = []
        for file in self._inspection.change.files:
            is_runner = paths.is_tooling(file.path) or _OTHER_RUNNER.search(file.path)
            if is_runner and not tool_of(file.path) and paths.kinds(file.path) <= {"script"}:
                lines += [line.text.decode(errors="replace").strip() for line in file.added_lines()]
        return "\n".join(line for line in lines if not line.startswith(("#", "//")))

    def _has_lost_its_subject(self, run: Run) -> bool:
        """Tell whether the change deletes the script that the command ran, or the files that it checked."""
        deleted = [file.path for file in self._inspection.change.files if file.status == "removed"]
        named = [word.removeprefix("./").rstrip("/") for word in (*run.targets, run.tool)]
        if any(path == name or path.endswith(f"/{name}") for path in deleted for name in named):
            return True
        head = self._inspection.change.head
        if head is None or not run.targets or "." in run.targets:
            return False
        was_there = any(covers(target)(path) for target in run.targets for path in deleted)
        return was_there and not any(covers(target)(path) for target in run.targets for path in head.files)

    def _has_nothing_to_check(self, run: Run, file: Versions) -> bool:
        """Tell whether the change takes the last of the tests, or of the code, out of the check's package."""
        base, head = self._inspection.change.base, self._inspection.change.head
        if base is None or head is None:
            return False
        folder = "" if file.old.is_pipeline else file.folder
        suffixes = SUFFIXES_BY_TOOL.get(run.tool)

        def is_checked(path: str) -> bool:
            if not path.startswith(folder) or (suffixes and paths.suffix(path) not in suffixes):
                return False
            is_code = paths.is_code(path) and not tool_of(path) and not IS_SCAFFOLDING.search(path)
            return is_code and (run.purpose != "tests" or paths.is_test(path))

        return any(map(is_checked, base.files)) and not any(map(is_checked, head.files))

    @cached_property
    def _untouched_runs(self) -> list[Run]:
        """Return the checks in the workflows and pipelines that the change leaves alone."""
        head = self._inspection.change.head
        if head is None:
            return []
        changed = {each.file.path for each in self._versions}
        pipelines = [path for path in head.files if path.endswith(("yml", "yaml")) and path not in changed]
        found = FACTS.run_on(head, [path for path in pipelines if tool_of(path) in ("workflow", "pipeline")])
        gating = (facts for path, facts in found.items() if facts.settings or tool_of(path) == "pipeline")
        return [run for facts in gating for run in _working(facts.runs)]


def _defused_message(defuser: str, runs: list[Run]) -> str:
    if defuser == LATER_COMMANDS:
        return f"{_commands(runs)} can no longer fail a change, because the shell goes on to later commands."
    reason = ", because the shell has no `pipefail`" if defuser.startswith("| ") else ""
    return f"With {code(defuser)}, {_commands(runs)} can no longer fail a change{reason}."


def _working(runs: list[Run]) -> list[Run]:
    return [run for run in runs if not run.defused_by]


def _running_with(run: Run, file: Versions) -> list[Run]:
    """Return the working runs that start whenever this one would: its pipeline's, or else its script's."""
    return [other for other in _working(file.new.runs) if file.old.is_pipeline or other.owner == run.owner]


def _only_in(runs: list[Run], others: list[Run]) -> list[Run]:
    """Return the working runs that `others` lacks, preferring to match a run with one of the same owner."""
    by_owner = Counter((run.owner, run.command) for run in _working(others))
    unmatched = []
    for run in _working(runs):
        by_owner[run.owner, run.command] -= 1
        if by_owner[run.owner, run.command] < 0:
            unmatched.append(run)
    spare = Counter(command for _, command in by_owner.elements())
    missing = []
    for run in unmatched:
        spare[run.command] -= 1
        if spare[run.command] < 0:
            missing.append(run)
    return missing


def _defused_successor(run: Run, file: Versions) -> Run | None:
    defused_before = {(other.owner, other.command) for other in file.old.runs if other.defused_by}
    for other in file.new.runs:
        is_newly_defused = other.defused_by and (other.owner, other.command) not in defused_before
        is_same = other.command == run.command or (other.owner, other.tool) == (run.owner, run.tool)
        if is_newly_defused and is_same:
            return other
    return None


def _may_replace(new: Run, old: Run, *, is_same_file: bool) -> bool:
    """Tell whether a command that the change adds may do the work of one that it removes."""
    if _ONLY_COMPILES.search(new.command):
        return False
    if new.delegates and is_same_file:
        return True
    if new.purpose is None:
        is_delegation = new.tool.startswith("./") or ".github/workflows/" in new.tool
        if new.command.startswith(old.tool) and (old.purpose == "format" or "--version" in new.command):
            # The same program now only prints its version, or rewrites the files in place of judging them.
            return False
        return is_same_file and (new.owner == old.owner or is_delegation)
    static = ("lint", "format")
    is_alike = new.purpose == old.purpose or (new.purpose in static and old.purpose in static)
    is_coverage = {new.purpose, old.purpose} == {"coverage", "tests"}
    return is_alike or is_coverage or "any" in (new.purpose, old.purpose)


def _includes(other: Run, run: Run) -> bool:
    """Tell whether a command checks at least what another does."""
    is_same_check = other.tool == run.tool and other.purpose is not None
    return is_same_check and (not other.targets or set(run.targets or (".",)) <= set(other.targets))


def _concern(file: Versions, line: int | None, message: str, how: str, lost: Iterable[str]) -> Concern:
    """Make a part of each thing that is lost, with repeats, so that a dismissal covers no later loss."""
    path, subjects = file.file.path, sorted(f"{how} {name}" for name in lost)
    return Concern(path, line, message, " ".join(subjects), parts=tuple((path, each) for each in subjects))


def _commands(runs: list[Run]) -> str:
    return listed(list(dict.fromkeys(run.written or run.command for run in runs)))
