"""Reads the change that `review`'s options name, and the settings of its base revision."""

import argparse
import sys
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from pullgate.analysis.config import CONFIG_PATHS, Config
from pullgate.analysis.finding import Finding
from pullgate.change.content import is_source_name, to_utf8
from pullgate.change.diff import DiffError, parse_diff
from pullgate.change.git import NoRepository, Repository, locate, open_repository
from pullgate.change.model import Change, FileChange, PathFilter, no_path
from pullgate.change.patch import apply
from pullgate.change.process import GitError
from pullgate.change.reading import limit_files
from pullgate.discipline.ledger.events import LEDGER_PATHS
from pullgate.github.pull import ConfigFiles
from pullgate.review.config.change import breakage, repairs
from pullgate.review.config.file import ConfigError, load_config
from pullgate.review.config.ignored import unneeded_files

MAX_DIFF_BYTES = 500 * 1024 * 1024


class LocalChange(Struct, frozen=True):
    """Holds a change on this machine, with what its review needs from the base revision."""

    change: Change
    settings: ConfigFiles
    """The settings files that the base revision has."""
    ledger: dict[str, bytes] | None = None
    """The ledger's files before the change, if it touches them and they can be had."""
    notes: tuple[str, ...] = ()
    """What the report must say of how the base was chosen."""
    other_parents: "tuple[LocalChange, ...]" = ()
    """During a merge, the same staged files as a change to each commit that is being merged in."""


def read_change(args: argparse.Namespace, chosen: Config | None) -> LocalChange:
    """Read the change that the command's options name. `chosen` are the settings of `--config`, if any."""
    if args.diff:
        settings = ConfigFiles({}, {})
        with suppress(NoRepository):
            repository = open_repository(args.directory)
            settings = settings_at(repository, repository.resolve("HEAD"))
        return LocalChange(_from_diff(args.diff, _unneeded(chosen, settings)), settings)
    repository = open_repository(args.directory)
    if args.base:
        return _against(repository, repository.resolve(args.base), args, chosen)
    if args.staged:
        others = tuple(_against(repository, parent, args, chosen) for parent in repository.merge_heads())
        return replace(_against(repository, repository.resolve("HEAD"), args, chosen), other_parents=others)
    return _against_default_branch(repository, args, chosen)


def _against(
    repository: Repository, base: str, args: argparse.Namespace, chosen: Config | None
) -> LocalChange:
    head = repository.resolve(args.head or "HEAD")
    settings = settings_at(repository, base)
    unneeded = _unneeded(chosen, settings)
    is_bare = repository.layout.work_tree is None
    if args.head or (is_bare and args.base and not args.staged):
        change = repository.between(base, head, unneeded)
    else:
        change = repository.uncommitted(base, staged=args.staged, ignored=unneeded)
    ledger = None
    touches_ledger = any(
        file.path in LEDGER_PATHS or file.previous_path in LEDGER_PATHS for file in change.files
    )
    if touches_ledger and change.base:
        ledger = change.base.read_many(LEDGER_PATHS)
    return LocalChange(change, settings, ledger)


def settings_at(repository: Repository, commit: str) -> ConfigFiles:
    """Read a commit's settings files. The owner's defaults are out of a local review's reach."""
    return ConfigFiles(repository.files_at(commit, CONFIG_PATHS), {}, is_owners=repository.name == ".github")


def load_settings(files: ConfigFiles) -> Config:
    """Load the settings that `settings_at` has read."""
    return load_config(files.repository, is_owners=files.is_owners)


def _unneeded(chosen: Config | None, settings: ConfigFiles) -> PathFilter:
    """Match the ignored files. Invalid settings ignore nothing here, and `config_for` reports them."""
    try:
        return unneeded_files(chosen or load_settings(settings))
    except ConfigError:
        return no_path


def _against_default_branch(
    repository: Repository, args: argparse.Namespace, chosen: Config | None
) -> LocalChange:
    """Compare with the default branch. Without one, commits go unread, which must not pass for a review."""
    base, head = repository.default_base(), repository.resolve("HEAD")
    local = _against(repository, base, args, chosen)
    has_default_branch = repository.default_branch() is not None
    # A clone of one branch may take that branch for the default one.
    is_own_base = repository.layout.shallow and base == head
    if head == repository.empty_tree or (has_default_branch and not is_own_base):
        return local

    hint = "Name the base with --base, or use --base HEAD for uncommitted work alone."
    if repository.layout.shallow:
        problem = "This shallow clone has no base to compare with, so its commits were not reviewed."
        hint = f"Fetch the base branch and the history (`fetch-depth: 0` in a workflow). {hint}"
    else:
        problem = "No default branch was found, so the commits up to HEAD were not reviewed."
    # In a CI checkout, a stray build output is all that would be read.
    is_ci_checkout = repository.layout.shallow and not has_default_branch
    if is_ci_checkout or not local.change.files:
        raise GitError(problem, hint)
    return replace(local, notes=(f"{problem} {hint}",))


def config_for(local: LocalChange) -> Config:
    """Load the base's settings. A change that repairs invalid ones is reviewed under the defaults."""
    try:
        return load_settings(local.settings)
    except ConfigError:
        if repairs(local.change, local.settings):
            return Config()
        raise


def gate_findings(local: LocalChange, config: Config) -> tuple[Finding, ...]:
    """Check the settings file and the ledger as the App would, short of the checks that run on GitHub."""
    findings = breakage(local.change, local.settings)
    if local.ledger is None:
        return findings
    from pullgate.discipline.gate import check_ledger

    after = dict(local.ledger)
    for file in local.change.files:
        after.pop(file.old_path, None)
    for file in local.change.files:
        if file.path in LEDGER_PATHS and file.new is not None:
            after[file.path] = file.new
    return findings + check_ledger(local.change, local.ledger, after, {}, config.gate.name).findings


def checkout_root(directory: Path) -> Path:
    """Return the top of the work tree that holds the folder, or the folder itself outside one."""
    with suppress(NoRepository):
        return locate(directory).work_tree or directory
    return directory


def _from_diff(name: str, unneeded: PathFilter) -> Change:
    with sys.stdin.buffer if name == "-" else Path(name).open("rb") as stream:
        data = stream.read(MAX_DIFF_BYTES + 1)
    if len(data) > MAX_DIFF_BYTES:
        raise DiffError(f"The diff is larger than {MAX_DIFF_BYTES >> 20} MB.", "Review it in parts.")
    return Change(limit_files(map(_completed, parse_diff(to_utf8(data))), unneeded))


def _completed(file: FileChange) -> FileChange:
    """Fill in a file's content if the diff holds all of it, and mark source that it hides as unread."""
    if file.binary and file.status != "removed" and is_source_name(file.path):
        return replace(file, unread="the diff leaves its content out; make the diff with --text")
    if file.status == "added" and not file.binary and [hunk.old_start for hunk in file.hunks] in ([], [0]):
        # All of a new file is in the diff, so every rule can read it.
        return replace(file, new=apply(b"", file.hunks))
    return file
