"""Finds a lock entry that is downloaded from a host which the lock file didn't use before."""

import re
from collections import Counter
from collections.abc import Iterator

from pullgate.analysis.guards.inspection import Concern
from pullgate.change.model import FileChange
from pullgate.wording import listed

_DOWNLOAD = re.compile(
    rb"""
    (?: \b (?: resolved | resolution | tarball | remote | repo ) \b "? :? \s+    # npm, Yarn, pnpm, Bundler
      | \b (?: url | registry | source | git ) \ =\                              # uv, Poetry, Cargo
      | ",\ )                                                                    # Bun
    ["']? (?: [\w@/.-]+ @ )? (?: \w+ \+ )? (?: https? | ssh | git ) ://
    (?: [^/@\s"']+ @ )? (?P<host> [\w.-]+ )
    """,
    re.VERBOSE,
)
_MANY_ENTRIES = 20


def new_hosts(file: FileChange) -> Iterator[Concern]:
    """Yield a concern about the hosts that only the new version of a lock file downloads from."""
    if file.old is None or file.new is None:
        return
    first_lines: dict[bytes, int] = {}
    counts: Counter[bytes] = Counter()
    for line in file.added_lines():
        for match in _DOWNLOAD.finditer(line.text):
            first_lines.setdefault(match["host"], line.number)
            counts[match["host"]] += 1
    if not first_lines:
        return
    known = set(_DOWNLOAD.findall(file.old))
    hosts = [host for host in first_lines if host not in known]
    if not known:
        # A file that named no host before has got its first packages, or a format that records them.
        hosts = [host for host in hosts if counts[host] < _MANY_ENTRIES and len(file.old) >= 1000]
    if hosts:
        names = [host.decode() for host in hosts]
        message = f"A package now comes from {listed(names, 3)}, which this lock file did not use before."
        parts = tuple((file.path, f"host {name}") for name in names)
        yield Concern(file.path, first_lines[hosts[0]], message, f"host {' '.join(names)}", parts=parts)
