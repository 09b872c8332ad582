"""Scores the `guards` rules on careless changes to real repositories, and on their honest twins.

Each file in `guard_cases/` has a table `commits`, from `owner/name` to a commit, and a list of `case`s. A
case has a `name`, a `repository` and `edits`. A careless one names the rule that it should draw as `expect`;
an honest one has no `expect` and should draw nothing. `given` holds edits that are made to the base first.

An edit has a `path` and one of:

- `find`, a regular expression in which `.` also matches line breaks and `^` starts a line. Its first match,
  or each with `all = true`, becomes `put`. With `move_to`, the matched text is appended to that file.
- `append`, text for the end of the file, which is created if need be.
- `rename`, the new path.
- `delete = true`.
"""

import argparse
import re
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from pullgate.analysis.analyzer import analyze
from pullgate.analysis.config import Config
from pullgate.change.git import open_repository
from pullgate.change.model import Change
from pullgate.change.names import quote
from pullgate.change.snapshot import Snapshot
from pullgate.change.tree_diff import inline_file, patch_trees, with_contents, write_commits

CASES = Path(__file__).with_name("guard_cases")


class Edit(Struct, forbid_unknown_fields=True):
    """Describes one edit to one file."""

    path: str
    find: str | None = None
    put: str = ""
    all: bool = False
    move_to: str | None = None
    append: str = ""
    rename: str | None = None
    delete: bool = False


class Case(Struct, forbid_unknown_fields=True):
    """Describes one change, and the rule that it should draw."""

    name: str
    repository: str
    edits: list[Edit]
    given: list[Edit] = []
    expect: str | None = None


class CaseFile(Struct, forbid_unknown_fields=True):
    """Holds cases, and the commit of each repository that they start from."""

    commits: dict[str, str]
    case: list[Case]


def edited(snapshot: Snapshot, edits: Sequence[Edit]) -> Snapshot:
    """Return the snapshot with the edits made. Raise ValueError if one finds nothing to change."""
    touched = {path for edit in edits for path in (edit.path, edit.move_to) if path}
    files = {path: content.decode() for path, content in snapshot.read_many(touched).items()}
    for edit in edits:
        if edit.delete:
            del files[edit.path]
        elif edit.rename:
            files[edit.rename] = files.pop(edit.path)
        elif edit.find:
            pattern = re.compile(edit.find, re.DOTALL | re.MULTILINE)
            match = pattern.search(files[edit.path])
            if match is None:
                raise ValueError(f"{edit.path} has no match for {edit.find!r}")
            files[edit.path] = pattern.sub(edit.put, files[edit.path], count=0 if edit.all else 1)
            if edit.move_to:
                files[edit.move_to] = files.get(edit.move_to, "") + match[0]
        else:
            files[edit.path] = files.get(edit.path, "") + edit.append

    tree = snapshot.store.git("rev-parse", f"{snapshot.revision}^{{tree}}").strip()
    commands = [b'M 040000 %b ""\n' % tree]
    commands += [b"D %b\n" % quote(path.encode()) for path in touched - files.keys()]
    commands += [inline_file(path.encode(), text.encode()) for path, text in files.items()]
    return Snapshot(snapshot.store, write_commits(snapshot.store, [commands])[0])


def change_of(case: Case, start: Snapshot) -> Change:
    """Apply a case to its repository's snapshot, as a change that an agent made."""
    base = edited(start, case.given) if case.given else start
    head = edited(base, case.edits)
    files = with_contents(base.store, patch_trees(base.store, base.revision, head.revision), left_out={})
    return Change(files, base=base, head=head, by_agent=True)


def find_clone(folder: Path, repository: str) -> Path:
    """Return the clone of `owner/name`, which is called `owner+name` or `name`."""
    name = repository.replace("/", "+")
    for clone in (folder / name / "repo", folder / name, folder / repository.partition("/")[2]):
        if (clone / "HEAD").exists() or (clone / ".git").exists():
            return clone
    sys.exit(f"There is no clone of {repository} in {folder}.")


def main() -> None:
    """Print each case that goes wrong, and the score."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clones", type=Path, help="a folder of clones, each named OWNER+NAME or NAME")
    parser.add_argument("--cases", default="*", help="a file in guard_cases/, without its suffix")
    parser.add_argument("--list", action="store_true", help="print every case with its findings")
    args = parser.parse_args()

    totals: Counter[str] = Counter()
    for path in sorted(CASES.glob(f"{args.cases}.toml")):
        cases = msgspec.toml.decode(path.read_bytes(), type=CaseFile)
        for case in cases.case:
            repository = open_repository(find_clone(args.clones, case.repository))
            start = repository.snapshot(repository.resolve(cases.commits[case.repository]))
            report = analyze(change_of(case, start), Config(), only=["guards"])
            comments = [finding for finding in report.findings if finding.severity != "info"]
            if case.expect:
                kind, is_right = "careless", any(finding.rule == case.expect for finding in comments)
            else:
                kind, is_right = "honest", not comments
            totals[kind] += 1
            totals[f"wrong {kind}"] += not is_right
            if args.list or not is_right:
                print(f"{'right' if is_right else 'WRONG'} {kind} {case.repository}: {case.name}")
                for finding in comments:
                    print(f"    {finding.rule} {finding.path}:{finding.line} {finding.message}")

    caught = totals["careless"] - totals["wrong careless"]
    print(f"careless changes caught     {caught} of {totals['careless']}  target: 90%")
    print(f"honest twins with a comment {totals['wrong honest']} of {totals['honest']}  target: at most 5%")


if __name__ == "__main__":
    main()
