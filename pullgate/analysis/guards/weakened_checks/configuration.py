"""Reads both versions of each changed file that runs or configures a check."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from pullgate.analysis import paths
from pullgate.analysis.config import CONFIG_PATHS, Config
from pullgate.analysis.guards.edits import edits_of
from pullgate.analysis.guards.inspection import Concern, Inspection
from pullgate.analysis.guards.weakened_checks.files import tool_of
from pullgate.analysis.guards.weakened_checks.model import Facts, Setting
from pullgate.analysis.guards.weakened_checks.versions import Versions
from pullgate.analysis.patterns import compiled
from pullgate.analysis.syntax.engine import ONLY_A_PATCH
from pullgate.analysis.syntax.tasks import Task
from pullgate.change.model import FileChange

FACTS = Task("pullgate.analysis.guards.weakened_checks.facts:read_facts", Facts)
_ACTION_VERSION = rb"(uses: \S+)@[\w./-]+(?: *#.*)?"
# This RE2 pattern matches `"zod": "^4.1",` and `httpx = "0.28"`, or else `"httpx[http2]>=0.28",`.
_REQUIREMENT = r"""(?:"?[\w@/.-]+"? *[:=] *"[\^~<>= ]*\d+\.|"[\w.\[\],-]+ *[<>=~!]=? *\d)[^"]*",?(?: *#.*)?"""


def read_versions(inspection: Inspection) -> tuple[list[Versions], dict[str, str]]:
    """Return the facts of each file before and after, and by path why some files could not be read."""
    files = [file for file in inspection.files_with_origins if _is_wanted(file, inspection)]
    unexamined = {}
    old_contents, new_contents = {}, {}
    for file in files:
        if (file.old is None and file.status != "added") or (file.new is None and file.status != "removed"):
            unexamined[file.path] = file.unread or ONLY_A_PATCH
            continue
        if file.old is not None and tool_of(file.old_path):
            old_contents[file.old_path] = file.old
        if file.new is not None and tool_of(file.path):
            new_contents[file.path] = file.new
    old, new = FACTS.run(old_contents), FACTS.run(new_contents)

    versions = []
    for file in files:
        before, after = old.get(file.old_path, Facts()), new.get(file.path, Facts())
        if failure := old.failures.get(file.old_path) or new.failures.get(file.path):
            unexamined[file.path] = failure
        # Broken syntax has a rule of its own, and a tool refuses to run with it.
        elif file.path not in unexamined and not before.is_malformed and not after.is_malformed:
            if file.status == "added":
                before = Facts()
            if "pullgate" in (tool_of(file.path), tool_of(file.old_path)):
                before, after = (_over_the_owners(each, inspection.config) for each in (before, after))
            versions.append(Versions(file, before, after))
    return versions, unexamined


def _over_the_owners(facts: Facts, config: Config) -> Facts:
    """Add the owner's settings for every key that a repository's `pullgate.yml` leaves alone."""
    if not config.owners_file:
        return facts
    path = CONFIG_PATHS[0]
    owners = FACTS.run({path: config.owners_file}).get(path, Facts())
    overridden = facts.emptied_lists | {_overriding_key(each) for each in facts.settings}
    inherited = [each for each in owners.settings if _overriding_key(each) not in overridden]
    return replace(facts, settings=[*facts.settings, *inherited])


def _overriding_key(setting: Setting) -> str:
    # A repository's list replaces the owner's as a whole.
    return setting.key if setting.is_entry else setting.name


def tests_left_out(inspection: Inspection) -> Iterator[Concern]:
    """Yield a concern for each setting that newly keeps tests from running."""
    versions, _ = read_versions(inspection)
    if versions:
        from pullgate.analysis.guards.weakened_checks.settings import loosened_settings

        yield from loosened_settings(versions, inspection, of_test_runners=True)


def _is_wanted(file: FileChange, inspection: Inspection) -> bool:
    if file.link or file.binary or not (tool_of(file.path) or tool_of(file.old_path)):
        return False
    if _changes_only_versions(file):
        return False
    kinds = paths.kinds(file.old_path, inspection.exists)
    # `phpunit.xml.dist` is the real settings file, though its name is that of an example.
    return file.path.endswith(".dist") or kinds.isdisjoint(("fixture", "vendored", "example"))


def _changes_only_versions(file: FileChange) -> bool:
    """Tell whether a file only adds packages, or moves to other versions of its packages and actions."""
    if file.status != "modified" or file.old is None or file.new is None or not file.hunks:
        return False
    if paths.is_workflow(file.path):
        before, after = (re.sub(_ACTION_VERSION, rb"\1", text or b"") for text in (file.old, file.new))
        return before == after
    is_manifest = paths.file_name(file.path) in (
        "package.json",
        "pyproject.toml",
        "Cargo.toml",
        "composer.json",
    )
    lines = (line for edit in edits_of(file) for line in (*edit.removed, *edit.added))
    return is_manifest and all(compiled(_REQUIREMENT).fullmatch(line) for line in lines)
