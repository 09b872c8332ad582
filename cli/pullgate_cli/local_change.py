"""The change that `review`'s options name, and the settings of its base revision."""

import argparse
import sys
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from pullgate.change.content import is_source_name, to_utf8
from pullgate.change.diff import DiffError, parse_diff
from pullgate.change.git import NoRepository, locate, open_repository
from pullgate.change.model import MAX_FILES, TOO_MANY_FILES, Change, FileChange
from pullgate.change.patch import apply
from pullgate.review.config import Config
from pullgate.review.config_file import CONFIG_PATHS, ConfigError, load_config
from pullgate_cli.terminal import printable

MAX_DIFF_BYTES = 500 * 1024 * 1024


def read_change(args: argparse.Namespace) -> tuple[Change, dict[str, bytes]]:
    """The second value holds the settings files that the base revision has."""
    if args.diff:
        change = _from_diff(args.diff)
        with suppress(NoRepository), open_repository(args.directory) as repository:
            return change, repository.files_at(repository.resolve("HEAD"), CONFIG_PATHS)
        return change, {}
    with open_repository(args.directory) as repository:
        named_base = args.base or ("HEAD" if args.staged else None)
        base = repository.resolve(named_base) if named_base else repository.default_base()
        if args.head or (args.base and not args.staged and repository.layout.work_tree is None):
            change = repository.between(base, repository.resolve(args.head or "HEAD"))
        else:
            change = repository.uncommitted(base, staged=args.staged)
        return change, repository.files_at(base, CONFIG_PATHS)


def config_for(change: Change, base_settings: dict[str, bytes]) -> Config:
    """The base's settings. A change that repairs them can't be judged by them, nor choose its own."""
    try:
        load_config({f.path: f.new for f in change.files if f.path in CONFIG_PATHS and f.new is not None})
    except ConfigError as error:
        print(f"pullgate: once merged, this would stop reviews: {printable(str(error))}", file=sys.stderr)
    try:
        return load_config(base_settings)
    except ConfigError:
        from pullgate.review.base_config import repairs
        from pullgate.review.pull import ConfigFiles

        if repairs(change, ConfigFiles(base_settings, {})):
            return Config()
        raise


def checkout_root(directory: Path) -> Path:
    with suppress(NoRepository):
        return locate(directory).work_tree or directory
    return directory


def _from_diff(name: str) -> Change:
    with sys.stdin.buffer if name == "-" else Path(name).open("rb") as stream:
        data = stream.read(MAX_DIFF_BYTES + 1)
    if len(data) > MAX_DIFF_BYTES:
        raise DiffError(f"The diff is larger than {MAX_DIFF_BYTES >> 20} MB.", "Review it in parts.")
    files = parse_diff(to_utf8(data))
    beyond = (replace(file, unread=TOO_MANY_FILES) for file in files[MAX_FILES:])
    return Change((*map(_completed, files[:MAX_FILES]), *beyond))


def _completed(file: FileChange) -> FileChange:
    if file.binary and file.status != "removed" and is_source_name(file.path):
        return replace(file, unread="the diff leaves its content out; make the diff with --text")
    if file.status == "added" and not file.binary and [hunk.old_start for hunk in file.hunks] in ([], [0]):
        # All of a new file is in the diff, so every rule can read it.
        return replace(file, new=apply(b"", file.hunks))
    return file
