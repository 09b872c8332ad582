"""Runs every check of the rule `broken-reference` on a change."""

from msgspec.structs import replace

from pullgate.analysis import paths
from pullgate.analysis.generated import generated_marks
from pullgate.analysis.guards.inspection import Concern, Inspection
from pullgate.analysis.references.breakage import Breakage, Edits, concerns_by_cause
from pullgate.analysis.references.commands import CommandCheck
from pullgate.analysis.references.components import ComponentCheck
from pullgate.analysis.references.data_files import broken_paths
from pullgate.analysis.references.index import INDEXED_SUFFIXES
from pullgate.analysis.references.modules import ModuleCheck
from pullgate.analysis.references.removed_definitions import DefinitionCheck, has_plain_definitions
from pullgate.analysis.references.routes import RouteCheck
from pullgate.analysis.references.rule import BROKEN_REFERENCE
from pullgate.analysis.references.templates import TemplateCheck
from pullgate.analysis.selection import ignored_by_every_rule
from pullgate.analysis.syntax.job import TOO_LARGE
from pullgate.analysis.text import FileText
from pullgate.change.model import Change, FileChange
from pullgate.change.snapshot import UnreadableFile

MAX_CHANGED_BYTES = 2 * 1024 * 1024
NO_REPOSITORY = "References between files were not checked, because only a diff was given."


def inspect(inspection: Inspection) -> list[Concern]:
    """Return the references that the head breaks and the base doesn't, and note what was not checked."""
    change, notes = inspection.change, inspection.notes
    ignored = ignored_by_every_rule(inspection.config)

    def is_checked(path: str) -> bool:
        # Fixtures and snippets refer to what only their reader has, and others' code is not ours to mend.
        is_own_code = paths.kinds(path, inspection.exists).isdisjoint(
            ("fixture", "docs", "vendored", "generated")
        )
        return is_own_code and not ignored(path)

    files = [file for file in change.files if not (file.link or file.unread or ignored(file.path))]
    if change.base is None or change.head is None:
        if any(_is_code(file.path) and is_checked(file.path) for file in files):
            notes.append(NO_REPOSITORY)
        return []

    files, left_out = _within_limit(files)
    edits = Edits(change)
    modules = ModuleCheck(change.base, change.head, edits, is_checked)
    definitions = DefinitionCheck(change.head, edits, is_checked)
    routes = RouteCheck(change.head, edits, is_checked)
    breakages: list[Breakage] = []
    try:
        for check in (modules, definitions, routes):
            breakages += check.run(files)
        base, head = modules.base, modules.head
        breakages += CommandCheck(base, head, edits, is_checked).run(files, modules.altered)
        breakages += ComponentCheck(change.head, head.imports.tree, edits, is_checked).run(files)
        breakages += TemplateCheck(change.head, edits, is_checked).run(files)
        breakages += broken_paths(files, base.imports.tree, head.imports.tree, edits, is_checked)
        if any(file.old and file.path.endswith(".json") for file in files):
            # Other changes needn't load JavaScript's resolver.
            from pullgate.analysis.references.aliases import AliasCheck

            breakages += AliasCheck(base.imports, head.imports, edits, is_checked).run(files)
    except UnreadableFile as error:
        notes.append(f"References between files were not checked in full: {error}")

    if left_out := left_out + modules.left_out + definitions.left_out + routes.left_out:
        count = "1 file was" if left_out == 1 else f"{left_out:,} files were"
        notes.append(f"{count} not checked for broken references, because there was too much to parse.")
    failures = modules.head.failures | definitions.failures | routes.failures
    # The report already says that a changed file is too large.
    unread = {
        path: why for path, why in failures.items() if why != TOO_LARGE or path not in edits.by_new_path
    }
    inspection.note_unexamined(BROKEN_REFERENCE.id, unread)
    breakages = [_apart_if_new(each, edits) for each in breakages]
    return concerns_by_cause(_without_generated(breakages, change, edits))


def _apart_if_new(breakage: Breakage, edits: Edits) -> Breakage:
    """Make a new reference to a file that went its own finding, so that accepting the loss can't cover it."""
    file_went = breakage.cause is not None and breakage.cause.line is None
    if file_went and edits.addition(breakage.path, breakage.line):
        return replace(breakage, cause=None)
    return breakage


def _without_generated(breakages: list[Breakage], change: Change, edits: Edits) -> list[Breakage]:
    """Drop the new references in files that were marked as generated before this change."""
    changed = {each.path for each in breakages} & edits.by_new_path.keys()
    mark_of = generated_marks(change)
    waivers = {path: mark_of(FileText(edits.by_new_path[path])) for path in changed}
    generated = {path for path, waiver in waivers.items() if waiver and not waiver.added}
    return [each for each in breakages if each.path not in generated]


def _is_code(path: str) -> bool:
    return path.endswith(INDEXED_SUFFIXES) or has_plain_definitions(path)


def _within_limit(files: list[FileChange]) -> tuple[list[FileChange], int]:
    """Keep source files up to `MAX_CHANGED_BYTES`, and count the rest. Added ones can break least."""
    kept = []
    size = left_out = 0
    for file in sorted(files, key=lambda file: file.status == "added"):
        is_parsed = file.path.endswith(INDEXED_SUFFIXES) or (file.old is not None and _is_code(file.path))
        if is_parsed and not paths.is_handwritten(file.path):
            is_parsed = False
            if file.status != "removed":
                continue
        cost = len(file.new or file.old or b"") if is_parsed else 0
        if size + cost <= MAX_CHANGED_BYTES:
            kept.append(file)
            size += cost
        else:
            left_out += 1
    return kept, left_out
