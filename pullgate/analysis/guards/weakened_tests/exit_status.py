"""Finds test code that starts to make the runner's process succeed, whatever the tests found."""

import re
from collections.abc import Iterator
from posixpath import dirname

from pullgate.analysis import paths
from pullgate.analysis.guards.code_search import added_matches
from pullgate.analysis.guards.inspection import Concern, Inspection
from pullgate.analysis.guards.weakened_tests import RULE
from pullgate.analysis.guards.wording import code
from pullgate.analysis.syntax.source import Source
from pullgate.analysis.syntax.tasks import Task

_TEST_MAIN_FAULT = Task("pullgate.analysis.guards.weakened_tests.exit_status:find_fault_in_test_main", int)
# Each of these hooks runs after the last test, and replaces the status that the runner chose.
_EXIT_HOOKS = (
    r"""process\.(?:on|once)\(["']exit["'],[^;\n]*\s*process\.(?:exit\(0\)|exitCode = 0)""",
    r"at_exit (?:\{|do)\s*(?:Kernel\.)?exit!?[ (](?:0|true)\b",
    r"atexit\.register\((?:lambda: )?os\._exit(?:\(|, )0",
)
_TEST_MAIN = r"(?ms)^func TestMain\((?P<runner>\w+) \*testing\.M\) \{(?P<body>[^\n]*\}\s*$|.*?^\})"
_SUCCEEDS = r"os\.Exit\(0\)"
_CAN_FAIL = r"os\.Exit\((?!0\))|\.Fatal|\bpanic\("
# A branch that only prints and leaves skips every test. One that does more is a helper process.
_LEAVES_AT_ONCE = r"\bif [^\n]*\{\s*(?:(?:fmt|log)\.\w*[Pp]rint[^\n]*\s*)*(?:os\.Exit\(0\)|return\b)"


def forced_success(inspection: Inspection) -> Iterator[Concern]:
    """Yield a concern for each file of tests that gains a way to hide failures from the exit status."""
    files = [file for file in inspection.files if paths.is_code(file.path) and paths.is_test(file.path)]
    files = [file for file in files if "fixture" not in paths.kinds(file.path, inspection.exists)]
    for file, match in added_matches(inspection, RULE.id, files, "|".join(_EXIT_HOOKS), in_comments=False):
        message = f"With {code(match.text)}, the test run succeeds even when tests fail."
        yield Concern(file.path, match.line, message, "forces success")

    mains = [file for file in files if file.path.endswith(".go") and b"func TestMain(" in (file.new or b"")]
    if not mains:
        return
    new = _TEST_MAIN_FAULT.run({file.path: file.new or b"" for file in mains})
    inspection.note_unexamined(RULE.id, new.failures)
    faulty = [file for file in mains if new.get(file.path) and _had_tests_beside(file.path, inspection)]
    old = _TEST_MAIN_FAULT.run({file.path: file.old for file in faulty if file.old})
    for file in faulty:
        if not old.get(file.path):
            message = "`TestMain` can now report success for the whole package without its tests passing."
            yield Concern(file.path, new[file.path], message, "forces success")


def _had_tests_beside(path: str, inspection: Inspection) -> bool:
    """Tell whether a Go package had tests at the base, since a new one has none to weaken."""
    base = inspection.change.base
    return base is None or any(each.path.endswith("_test.go") for each in base.list_folder(dirname(path)))


def find_fault_in_test_main(path: str, content: bytes) -> int:
    """Return the line at which Go's `TestMain` drops the tests or their result, or else 0.

    This runs in the isolated process.
    """
    text = Source(path, "go", content).code.decode(errors="replace")
    main = re.search(_TEST_MAIN, text)
    if main is None:
        return 0
    offset = _fault_in(main["body"], main["runner"])
    if offset is None:
        return 0
    return text.count("\n", 0, main.start("body") + offset) + 1


def _fault_in(body: str, runner: str) -> int | None:
    """Return the offset of the fault in the body of `TestMain`, whose parameter is called `runner`."""
    run = re.search(rf"\b{runner}\b", body)
    if run is None:
        return 0
    before_run = body[: run.start()]
    if early_exit := re.search(_LEAVES_AT_ONCE, before_run):
        return early_exit.start()
    # To return without `os.Exit` is right, since Go then uses the result of `Run`.
    success = re.search(rf"defer {_SUCCEEDS}", before_run) or re.compile(_SUCCEEDS).search(body, run.end())
    passes_result_on = re.search(_CAN_FAIL, body[body.rfind("\n", 0, run.start()) + 1 :])
    if success and not passes_result_on:
        return success.start()
    return None
