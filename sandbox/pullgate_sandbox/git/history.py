"""Reads and writes blobs, trees and commits, as one repository and its forks see them."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from pullgate_sandbox.git.diffs import FileDiff
from pullgate_sandbox.git.store import ObjectStore, run_git

FILE, EXECUTABLE, SYMLINK, SUBMODULE, DIRECTORY = "100644", "100755", "120000", "160000", "040000"
OID = re.compile(r"[0-9a-f]{40}")
TREE_ENTRY = re.compile(rb"(\d+) ([^\0]+)\0(.{20})", re.DOTALL)
SIGNATURE = re.compile(r"(.*?) ?<(.*)> (\d+)")
SHORT_WALK = 64


class Entry(NamedTuple):
    mode: str
    oid: str

    @property
    def kind(self) -> str:
        return {DIRECTORY: "tree", SUBMODULE: "commit"}.get(self.mode, "blob")


class Signature(NamedTuple):
    name: str
    email: str
    time: int

    def __str__(self) -> str:
        return f"{self.name} <{self.email}> {self.time} +0000"


@dataclass(frozen=True, slots=True)
class Commit:
    sha: str
    tree: str
    parents: tuple[str, ...]
    author: Signature
    committer: Signature
    message: str


def _signature(text: str) -> Signature:
    match = SIGNATURE.match(text)
    return Signature(match[1], match[2], int(match[3])) if match else Signature(text, "", 0)


class History:
    def __init__(self, store: ObjectStore) -> None:
        self.store = store
        self._written: set[str] = set()
        self._borrows = False
        self.commit = lru_cache(32_768)(self._commit)
        self.tree = lru_cache(4096)(self._tree)
        self.size = lru_cache(131_072)(lambda oid: len(self.blob(oid)))
        self.merge_base = lru_cache(4096)(self._merge_base)
        self.between = lru_cache(4096)(self._between)
        self.merged_tree = lru_cache(1024)(self._merged_tree)

    def borrow(self, source: Path) -> None:
        self.store.borrow(source)
        self._borrows = True

    def write(self, kind: str, data: bytes) -> str:
        oid = self.store.write(kind, data)
        self._written.add(oid)
        return oid

    def adopt(self, tip: str, known: Iterable[str]) -> bool:
        """Take in the objects that a push brought. Return False if any that `tip` needs is missing."""
        revisions = "".join([f"{tip}\n", *(f"^{sha}\n" for sha in known)]).encode()
        options = ("--objects", "--no-object-names", "--stdin")
        listing = run_git(self.store.directory, "rev-list", *options, stdin=revisions, check=False)
        if listing.returncode == 0:
            self._written.update(listing.stdout.decode().split())
        return listing.returncode == 0

    def holds(self, oid: str) -> bool:
        """Tell whether the object may be this repository's. A borrowed history is not searched."""
        return oid in self._written or (self._borrows and OID.fullmatch(oid) is not None)

    def kind(self, oid: str) -> str | None:
        """An object's kind, or None when this repository doesn't hold it."""
        if not self.holds(oid):
            return None
        try:
            return self.store.read(oid)[0]
        except KeyError:
            return None

    def blob(self, oid: str) -> bytes:
        return self.store.read(oid)[1]

    def _commit(self, sha: str) -> Commit:
        head, _, message = self.store.read(sha)[1].decode(errors="replace").partition("\n\n")
        pairs = [line.partition(" ")[::2] for line in head.split("\n")]
        fields = dict(pairs)
        parents = tuple(value for name, value in pairs if name == "parent")
        author, committer = _signature(fields["author"]), _signature(fields["committer"])
        return Commit(sha, fields["tree"], parents, author, committer, message.rstrip("\n"))

    def _tree(self, oid: str) -> Mapping[str, Entry]:
        return {
            name.decode(errors="replace"): Entry(mode.decode().zfill(6), raw.hex())
            for mode, name, raw in TREE_ENTRY.findall(self.store.read(oid)[1])
        }

    def entry(self, tree: str, path: str) -> Entry | None:
        entry: Entry | None = Entry(DIRECTORY, tree)
        for name in filter(None, path.split("/")):
            entry = self.tree(entry.oid).get(name) if entry and entry.mode == DIRECTORY else None
        return entry

    def walk(self, tree: str, prefix: str = "") -> Iterator[tuple[str, Entry]]:
        for name, entry in self.tree(tree).items():
            yield prefix + name, entry
            if entry.mode == DIRECTORY:
                yield from self.walk(entry.oid, f"{prefix}{name}/")

    def write_tree(self, base: str | None, changes: Mapping[str, Entry | None]) -> str:
        entries = dict(self.tree(base)) if base else {}
        nested: dict[str, dict[str, Entry | None]] = {}
        for path, change in changes.items():
            name, _, rest = path.partition("/")
            if rest:
                nested.setdefault(name, {})[rest] = change
            elif change:
                entries[name] = change
            else:
                entries.pop(name, None)
        for name, inner in nested.items():
            old = entries.get(name)
            old_tree = old.oid if old and old.mode == DIRECTORY else None
            if self.tree(oid := self.write_tree(old_tree, inner)):
                entries[name] = Entry(DIRECTORY, oid)
            elif old_tree:
                del entries[name]
        ordered = sorted(entries.items(), key=lambda item: item[0] + "/" * (item[1].mode == DIRECTORY))
        rows = (f"{mode.lstrip('0')} {name}\0".encode() + bytes.fromhex(oid) for name, (mode, oid) in ordered)
        return self.write("tree", b"".join(rows))

    def write_commit(
        self, tree: str, parents: Sequence[str], message: str, author: Signature, committer: Signature
    ) -> str:
        lineage = "".join(f"parent {parent}\n" for parent in parents)
        text = f"tree {tree}\n{lineage}author {author}\ncommitter {committer}\n\n{message}\n"
        return self.write("commit", text.encode())

    def diff(self, old: str | None, new: str) -> tuple[FileDiff, ...]:
        old_tree = self.commit(old).tree if old else self.write("tree", b"")
        return self.store.diff(old_tree, self.commit(new).tree)

    def expand(self, prefix: str) -> str:
        """Return the full id that starts with this prefix, or the prefix if no single one does."""
        return (self._git("rev-parse", "--verify", "--quiet", prefix) or [prefix])[0]

    def log(self, sha: str, path: str | None = None) -> list[str]:
        """List a commit and its ancestors, the newest first; with `path`, only those that change it."""
        return self._git("rev-list", sha, "--", *([f":(literal){path}"] if path else [])) or []

    def _line(self, sha: str) -> list[str]:
        """A commit and its nearest ancestors, up to the first merge. Most questions end here, without git."""
        line = [sha]
        while len(line) < SHORT_WALK and len(parents := self.commit(line[-1]).parents) == 1:
            line.append(parents[0])
        return line

    def _git(self, *arguments: str) -> list[str] | None:
        result = run_git(self.store.directory, *arguments, check=False)
        if result.returncode > 1:
            raise RuntimeError(f"git {arguments[0]} failed: {result.stderr.decode(errors='replace')}")
        return None if result.returncode else result.stdout.decode().split()

    def _merge_base(self, one: str, other: str) -> str | None:
        ancestors = set(self._line(one))
        if shared := next((sha for sha in self._line(other) if sha in ancestors), None):
            return shared
        bases = self._git("merge-base", one, other)
        return bases[0] if bases else None

    def _between(self, base: str, head: str) -> tuple[str, ...]:
        """The commits that only `head` has, oldest first."""
        line, fork_point = self._line(head), self.merge_base(base, head)
        if fork_point in line:
            return tuple(reversed(line[: line.index(fork_point)]))
        return tuple(self._git("rev-list", "--reverse", "--topo-order", f"{base}..{head}") or ())

    def _merged_tree(self, base: str, head: str) -> str | None:
        """The tree that merging gives, or None on a conflict."""
        if self.merge_base(base, head) == base:
            return self.commit(head).tree
        merged = self._git("merge-tree", "--write-tree", "--allow-unrelated-histories", base, head)
        if not merged:
            return None
        self._written.update([merged[0], *(entry.oid for _, entry in self.walk(merged[0]))])
        return merged[0]
