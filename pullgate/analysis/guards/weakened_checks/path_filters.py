"""Reports a change of patterns that takes existing files out of a tool's sight."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

import re2

from pullgate.analysis import paths
from pullgate.analysis.guards.inspection import Concern, Inspection
from pullgate.analysis.guards.weakened_checks.model import TEST_RUNNERS, PathFilter
from pullgate.analysis.guards.weakened_checks.versions import Versions
from pullgate.analysis.guards.wording import code, listed
from pullgate.change.globs import GlobError, matcher

_ALTERNATIVES = re.compile(r"\{([^{}]*)\}|([?@+])\(([^()]*)\)")
_MAX_EXPANSIONS = 256
IS_SCAFFOLDING = re.compile(r"\.config\.\w+$|\.d\.ts$|(?:conftest|__init__)\.py$")
_SCRIPTS = ("js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue", "svelte")
SUFFIXES_BY_TOOL = {
    **dict.fromkeys(("pytest", "ruff", "flake8", "pylint", "mypy", "pyright", "ty"), ("py",)),
    **dict.fromkeys(
        ("eslint", "oxlint", "biome", "typescript", "jest", "vitest", "mocha", "playwright"), _SCRIPTS
    ),
}


def narrowed_paths(
    file: Versions, versions: Sequence[Versions], inspection: Inspection, *, of_test_runners: bool
) -> Iterator[Concern]:
    """Yield a concern for each tool that looked at some files and no longer does."""
    tools = {each.tool for each in {*file.old.filters} ^ {*file.new.filters}}
    for tool in sorted(tools):
        is_in_force = tool in TEST_RUNNERS or tool in file.old.tools or file.file.path.endswith("ignore")
        if (tool in TEST_RUNNERS) != of_test_runners or not is_in_force:
            continue
        # A command or a configuration that is new for a runner shares the tests out, and drops none.
        if of_test_runners and _gains_a_test_run(versions):
            continue
        before = [each for each in file.old.filters if each.tool == tool]
        after = [each for each in file.new.filters if each.tool == tool]
        moved_here = [each for other in versions if other is not file for each in other.old.filters]
        before += [each for each in after if each in moved_here]
        was_read, is_read = selector(before), selector(after)
        folder = "" if file.folder.startswith(".") else file.folder
        candidates = lasting_files(inspection, folder, tests=of_test_runners)
        suffixes = SUFFIXES_BY_TOOL.get(tool)
        dropped = [path for path in candidates if was_read(path) and not is_read(path)]
        dropped = [path for path in dropped if not suffixes or paths.suffix(path) in suffixes]
        if tool == "typescript":
            dropped = [path for path in dropped if not _is_in_another_project(path, folder, inspection)]
        # A workflow is often kept to the part of a repository that it tests.
        is_kept_to_a_part = tool == "CI" and any(not each.excludes for each in (*before, *after))
        if is_kept_to_a_part and any(map(is_read, _all_code(inspection))):
            continue
        if dropped:
            yield _concern(file, tool, before, after, dropped)


def lasting_files(inspection: Inspection, folder: str, *, tests: bool) -> list[str]:
    """Return the test files, or else the product's code, that both base and head have in a folder."""
    base, head = inspection.change.base, inspection.change.head
    if base is None or head is None:
        return []
    wanted = {"test"} if tests else set()
    found = [
        path.removeprefix(folder)
        for path in head.files
        if path.startswith(folder) and paths.is_code(path) and path in base.files
        if paths.kinds(path, inspection.exists) == wanted and not paths.is_tooling(path)
        if not IS_SCAFFOLDING.search(path)
    ]
    # Where tests are known by their names, the other files among them are helpers.
    named_as_tests = [path for path in found if paths.is_test(paths.file_name(path))] if tests else []
    return named_as_tests if 2 * len(named_as_tests) > len(found) else found


def _is_in_another_project(path: str, folder: str, inspection: Inspection) -> bool:
    """Tell whether a TypeScript file has a `tsconfig.json` of its own, below the folder of the edited one."""
    parts = path.split("/")[:-1]
    return any(
        inspection.exists(f"{folder}{'/'.join(parts[: depth + 1])}/tsconfig.json")
        for depth in range(len(parts))
    )


def _all_code(inspection: Inspection) -> list[str]:
    head = inspection.change.head
    return [path for path in head.files if paths.is_source(path) and not paths.is_docs(path)] if head else []


def covers(pattern: str, *, is_regex: bool = False) -> Callable[[str], bool]:
    """Return a test for the paths that a glob or a regular expression covers. A malformed one covers none."""
    with suppress(GlobError, re2.error):
        if not is_regex:
            return matcher(tuple(_expanded(pattern.removeprefix("./").removesuffix("...") or "*")))
        options = re2.Options()
        options.log_errors = False
        if pattern.startswith("(?x)"):
            pattern = re.sub(r"#.*|\s", "", pattern.removeprefix("(?x)"))
        regex = re2.compile(pattern, options)
        return lambda path: bool(regex.search(path) or regex.search(f"/{path}"))
    return lambda _path: False


def _expanded(glob: str) -> list[str]:
    """Spell out `{a,b}` and `?(a|b)`, which gitignore's globs lack."""
    done: list[str] = []
    waiting = ["*" if glob == "." else glob]
    while waiting and len(done) + len(waiting) <= _MAX_EXPANSIONS:
        current = waiting.pop()
        group = _ALTERNATIVES.search(current)
        if group is None:
            done.append(current)
            continue
        choices = re.split("[,|]", group[1] or group[3] or "")
        if group[2] == "?":
            choices.append("")
        waiting += [current[: group.start()] + choice + current[group.end() :] for choice in choices]
    return done


def selector(filters: list[PathFilter]) -> Callable[[str], bool]:
    """Return a test for the paths that one tool looks at, given its filters."""
    includes = [covers(each.pattern) for each in filters if not each.excludes]
    excludes = [covers(each.pattern, is_regex=each.is_regex) for each in filters if each.excludes]

    def is_read(path: str) -> bool:
        is_included = not includes or any(matches(path) for matches in includes)
        return is_included and not any(matches(path) for matches in excludes)

    return is_read


def _gains_a_test_run(versions: Sequence[Versions]) -> bool:
    before = sum(run.purpose == "tests" for each in versions for run in each.old.runs)
    return sum(run.purpose == "tests" for each in versions for run in each.new.runs) > before


def _concern(
    file: Versions, tool: str, before: list[PathFilter], after: list[PathFilter], dropped: list[str]
) -> Concern:
    added = [each for each in after if each not in before]
    to_blame = [each for each in added if covers(each.pattern, is_regex=each.is_regex)(dropped[0])]
    cause = (to_blame or added or [each for each in before if each not in after])[0]
    what = "the test run" if tool in TEST_RUNNERS else f"the {tool} check"
    message = f"{code(cause.key)} now leaves {listed(dropped)} out of {what}."
    return Concern(
        file.file.path, file.added_line(cause.pattern), message, f"{tool} leaves out {cause.pattern}"
    )
