"""Measures how many broken references are found, on seeded edits and on real commits.

Which edits break something is decided from the text alone, without any of Pullgate's own resolution.

- A seeded edit renames or deletes a definition, adds a required parameter to it, or deletes its file. The
  name is defined once in the repository, has several words, and is called from another file like it.
- `bench.seeded_members` seeds finer edits, such as a renamed field, keyword or prop.
- A real commit is one that renames or removes such a definition and updates its callers. It is replayed with
  one of those callers left as it was, which is how these mistakes come about.

A deleted definition that its own file still exports or uses is an `undefined-name`, which counts too.
"""

import argparse
import random
import re
import subprocess
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bench.seeded_members import NOT_CODE, member_edits
from pullgate.analysis import paths
from pullgate.analysis.analyzer import analyze
from pullgate.analysis.config import Config
from pullgate.change.git import Repository, open_repository
from pullgate.change.model import Change
from pullgate.change.names import quote
from pullgate.change.snapshot import Snapshot
from pullgate.change.tree_diff import inline_file, patch_trees, with_contents

DEFINITION = re.compile(
    rb"""
    ^ (?P<indent> [ \t]* )
    (?: (?:@\w+|export|default|async|pub|pub\(crate\)|public|private|internal|static|final)\ )*
    (?P<keyword> def | function | func | func\ \([^)]*\) | fn | fun | class
      | (?:public|internal|static)\ (?:async\ )? [\w<>\[\]?]+ (?=\ \w+\() )  # Java, C# and C have a type.
    \ (?P<name> \w+ ) (?P<open> \( )?
    """,
    re.VERBOSE | re.MULTILINE,
)
SOURCE_GLOBS = "*.py *.js *.ts *.tsx *.go *.rb *.rs *.kt *.php *.swift *.java *.cs *.c"
CALL = re.compile(rb"(\w+)\(")
SEVERAL_WORDS = re.compile(rb"[a-z]_[a-z]|[a-z][A-Z]")


@dataclass(frozen=True)
class Case:
    """Describes a change that breaks a reference: files to write over a commit, or None to delete one."""

    kind: str
    title: str
    base: str
    parent: str
    files: dict[str, bytes | None]
    callers: frozenset[str]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("repositories", nargs="+", type=Path, help="git repositories, bare or not")
    parser.add_argument("--seeded", type=int, default=20, help="seeded edits in each (default: 20)")
    parser.add_argument("--members", type=int, default=3, help="edits of each finer kind (default: 3)")
    parser.add_argument("--commits", type=int, default=300, help="commits to search in each (default: 300)")
    parser.add_argument("--real", type=int, default=10, help="the most real commits of each (default: 10)")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    tried: Counter[str] = Counter()
    found: Counter[str] = Counter()
    blocked: Counter[str] = Counter()
    for path in args.repositories:
        repository = open_repository(path)
        head = repository.snapshot(repository.resolve("HEAD"))
        cases = list(seeded_cases(head, args.seeded, random.Random(args.seed)))
        cases += member_cases(head, args.members, random.Random(args.seed))
        cases += (
            case
            for _, case in zip(range(args.real), real_cases(path, repository, args.commits), strict=False)
        )
        for case in cases:
            severities = severities_for(case, head)
            tried[case.kind] += 1
            found[case.kind] += bool(severities)
            blocked[case.kind] += "error" in severities
            if not severities:
                print(f"  missed: {case.kind}, {case.title}, used in {min(case.callers)}", flush=True)
    for kind, count in sorted(tried.items()):
        print(f"{kind:20} {found[kind]:4} of {count:4} found, {blocked[kind]:4} blocked")
    print(f"all {found.total() / tried.total():.1%} of {tried.total()}  target: at least 90%")


def sources(snapshot: Snapshot) -> dict[str, bytes]:
    """Return the project's own source files."""
    wanted = (
        path for path in snapshot.files if paths.is_source(path) and paths.kinds(path) <= {"test", "script"}
    )
    return snapshot.read_many(wanted, skip_over=300_000)


def called_names(content: bytes) -> set[bytes]:
    """Return the names that a file calls, outside its comments and strings."""
    return set(CALL.findall(NOT_CODE.sub(b"", content)))


def seeded_cases(snapshot: Snapshot, count: int, chance: random.Random) -> Iterator[Case]:
    """Yield edits of definitions that other files call."""
    files = sources(snapshot) if count else {}
    definitions, callers = defaultdict(list), defaultdict(set)
    for path, content in files.items():
        for match in DEFINITION.finditer(content):
            definitions[match["name"]].append((path, match))
        for name in called_names(content):
            callers[name].add(path)
    unique = [
        found[0] for name, found in definitions.items() if len(found) == 1 and SEVERAL_WORDS.search(name)
    ]
    usable = [(path, match) for path, match in unique if users_of(path, match, callers[match["name"]])]
    for number, (path, match) in enumerate(chance.sample(usable, min(count, len(usable)))):
        content, name = files[path], match["name"]
        kind = ("renamed", "deleted", "file deleted", "parameter added")[number % 4]
        is_function = match["open"] and match["keyword"] != b"class"
        edited: bytes | None = re.sub(rb"\b%s\b" % name, name + b"2", content)
        if kind == "deleted":
            edited = without_definition(content, match)
        elif kind == "file deleted":
            edited = None
        elif kind == "parameter added" and is_function and path.endswith((".py", ".js", ".ts", ".tsx")):
            added = b"first: number, " if path.endswith((".ts", ".tsx")) else b"first, second, "
            edited = content[: match.end()] + added + content[match.end() :]
        else:
            kind = "renamed"
        users = users_of(path, match, callers[name])
        yield Case(
            kind, f"{name.decode()} in {path}", snapshot.revision, snapshot.revision, {path: edited}, users
        )


def member_cases(snapshot: Snapshot, count: int, chance: random.Random) -> Iterator[Case]:
    """Yield edits of fields, keywords, exports and the other kinds of `bench.seeded_members`."""
    revision = snapshot.revision
    for kind, edit in member_edits(sources(snapshot), count, chance) if count else ():
        title = f"{edit.name.decode()} in {edit.path}"
        yield Case(kind, title, revision, revision, {edit.path: edit.content}, frozenset([edit.user]))


def users_of(path: str, definition: re.Match[bytes], callers: set[str]) -> frozenset[str]:
    """Return the other files of the same language that call a definition by its own name."""
    # The importers of a default export choose a name themselves, so renaming it breaks nothing.
    if re.search(
        rb"(?:module\.exports =|export default(?: \w+)*) %b\b" % definition["name"], definition.string
    ):
        return frozenset()
    return frozenset(each for each in callers - {path} if paths.suffix(each)[:2] == paths.suffix(path)[:2])


def without_definition(content: bytes, definition: re.Match[bytes]) -> bytes:
    """Cut out a definition, with its decorators, up to the next line that is indented no deeper."""
    indent = len(definition["indent"])
    following = re.compile(
        rb"\n(?= {0,%d}[^\s)}\]{]|\t{0,%d}[^\s)}\]{]| {0,%d}\})" % (indent, indent, max(0, indent - 1))
    )
    if not indent:
        following = re.compile(rb"\n(?=[^\s)}\]{])")
    end = following.search(content, definition.end())
    before = re.sub(rb"(?m)(?:^[ \t]*@[^\n]*\n)+\Z", b"", content[: definition.start()])
    return before + (content[end.end() :] if end else b"")


def commits_that_remove_definitions(path: Path, count: int) -> set[str]:
    """Pick them out of one `git log`, which is far quicker than reading each commit's change."""
    command = ["git", "-C", path, "log", "--first-parent", f"-{count}", "-p", "-U0", "--format=%x00%H"]
    log = subprocess.run([*command, "--", *SOURCE_GLOBS.split()], capture_output=True).stdout
    found = set()
    for patch in log.split(b"\0")[1:]:
        removed = b"\n".join(re.findall(rb"(?m)^-(.*)", patch))
        added = set(re.findall(rb"\w+", b"\n".join(re.findall(rb"(?m)^\+(.*)", patch))))
        names = {match["name"] for match in DEFINITION.finditer(removed)} - added
        if any(SEVERAL_WORDS.search(name) and removed.count(name + b"(") > 1 for name in names):
            found.add(patch[:40].decode())
    return found


def real_cases(path: Path, repository: Repository, commits: int) -> Iterator[Case]:
    """Yield the commits that remove a definition and update a caller, each without that update."""
    promising = commits_that_remove_definitions(path, commits)
    for commit in repository.log(repository.resolve("HEAD"), commits):
        if commit.sha not in promising:
            continue
        change = repository.change_of(commit)
        if change.base is None or change.head is None or len(change.files) > 40:
            continue
        code = [
            file for file in change.files if paths.is_source(file.path) and paths.is_handwritten(file.path)
        ]
        removed = {
            (match["name"], file.path)
            for file in code
            for match in DEFINITION.finditer(b"\n".join(line.text for line in file.removed_lines()))
            if SEVERAL_WORDS.search(match["name"])
            if not any(match["name"] in (each.new or b"") for each in code)
        }
        modified = [file for file in code if file.status == "modified" and file.old] if removed else []
        for caller in modified:
            own = {match["name"] for match in DEFINITION.finditer(caller.old or b"")}
            called = called_names(caller.old or b"") - own
            name = min(
                (name for name, path in removed if name in called and path != caller.path), default=None
            )
            if name and not any(
                change.head.search(name.decode(), filter(paths.is_source, change.head.files))
            ):
                title = f"{name.decode()} at {commit.sha[:10]}"
                files = {caller.path: caller.old}
                yield Case(
                    "real commit", title, change.base.revision, commit.sha, files, frozenset([caller.path])
                )
                break


def severities_for(case: Case, snapshot: Snapshot) -> list[str]:
    """Review a case, and return the severity of each finding about what it breaks."""
    store = snapshot.store
    commands = [b"commit refs/heads/case\nmark :1\ncommitter bench <> 0 +0000\ndata 0\n"]
    commands.append(b"from %b\n" % case.parent.encode())
    for path, content in case.files.items():
        name = path.encode()
        commands.append(b"D %b\n" % quote(name) if content is None else inline_file(name, content))
    head = store.git("fast-import", "--quiet", "--force", stdin=b"".join([*commands, b"\nget-mark :1\n"]))
    revision = head.decode().strip()
    patched = patch_trees(store, case.base, revision)
    files = with_contents(store, patched, left_out={})
    change = Change(files, base=Snapshot(store, case.base), head=Snapshot(store, revision))
    findings = analyze(change, Config(), only=["broken-reference", "undefined-name"]).findings
    if case.base != case.parent:
        # A real commit may draw other findings too.
        findings = tuple(each for each in findings if any(to.path in case.callers for to in each.related))
    return [each.severity for each in findings]


if __name__ == "__main__":
    main()
