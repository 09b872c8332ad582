"""Translates the locations in a SARIF log into paths and lines of the repository."""

import posixpath
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

from pullgate.review.formats.sarif_schema import ArtifactLocation, Region, Run, item_at

_MAX_BASES = 20
_MAX_SEGMENTS = 20
_ABSOLUTE = re.compile(r"/|[A-Za-z][A-Za-z0-9+.-]*:/")


class Checkout:
    """Describes the files on disk that one run of a linter was about."""

    def __init__(self, root: Path, run: Run, likely_folders: Sequence[Path]) -> None:
        self._root = root
        self._run = run
        self._working_folder = self._find_working_folder(likely_folders)

    def path_of(self, location: ArtifactLocation) -> str | None:
        """Return the file's path from the top of the repository, or None if the location names no file."""
        path = self._as_written(location)
        if path == ".":
            return None
        if _ABSOLUTE.match(path):
            path = self._relative_to_root(path)
        else:
            path = posixpath.normpath(posixpath.join(self._working_folder, path))
        return None if path == "." else path

    def first_line(self, path: str, region: Region) -> int | None:
        """Return the line where a region starts, which the log may give as an offset alone."""
        if region.start_line > 0:
            return region.start_line
        has_offset = region.char_offset >= 0 or region.byte_offset >= 0
        if not has_offset or not self._has_file(path):
            return None
        content = (self._root / path).read_bytes()
        if region.char_offset >= 0:
            return content.decode(errors="replace")[: region.char_offset].count("\n") + 1
        return content[: region.byte_offset].count(b"\n") + 1

    def _find_working_folder(self, likely_folders: Sequence[Path]) -> str:
        """Choose where relative paths start: the first candidate under which the most of them exist."""
        top = self._root.resolve()
        inside = [folder.resolve() for folder in likely_folders if folder.resolve().is_relative_to(top)]
        candidates = [folder.relative_to(top).as_posix() for folder in inside if folder != top]
        if not candidates:
            return ""
        written = {
            self._as_written(result.locations[0].physical_location.artifact_location)
            for result in self._run.results or ()
            if result.locations
        }
        found = {
            folder: sum(self._has_file(posixpath.normpath(posixpath.join(folder, path))) for path in written)
            for folder in (*candidates, "")
        }
        best = max(found, key=found.__getitem__)
        return best if found[best] else ""

    def _has_file(self, path: str) -> bool:
        is_inside = not _ABSOLUTE.match(path) and not path.startswith("../")
        return is_inside and posixpath.isfile(self._root / path)

    def _as_written(self, location: ArtifactLocation) -> str:
        """Join a location to the bases that it refers to, and decode it into a path."""
        if not location.uri and (artifact := item_at(self._run.artifacts, location.index)):
            location = artifact.location
        uri = location.uri
        for _ in range(_MAX_BASES):
            base = self._run.original_uri_base_ids.get(location.uri_base_id)
            if base is None or _ABSOLUTE.match(uri):
                break
            uri, location = posixpath.join(base.uri, uri), base
        path = unquote(re.sub(r"^file:(//[^/]*)?", "", uri), errors="backslashreplace")
        if "/" not in path:
            path = path.replace("\\", "/")
        return posixpath.normpath(path)

    def _relative_to_root(self, path: str) -> str:
        for top in (self._root.absolute(), self._root.resolve()):
            if Path(path).is_relative_to(top):
                return Path(path).relative_to(top).as_posix()
        # A linter in a container or another job saw the checkout elsewhere, so the path's tails are tried.
        segments = path.split("/")[-_MAX_SEGMENTS:]
        for start in range(len(segments)):
            tail = "/".join(segments[start:])
            for candidate in (posixpath.join(self._working_folder, tail), tail):
                if self._has_file(candidate):
                    return candidate
        return path


def last_line(region: Region) -> int | None:
    """Return the last line of a region that spans several, or None for a region within one line."""
    # The end is exclusive, so a region that ends in a line's first column holds none of that line.
    last = region.end_line - 1 if region.end_column == 1 else region.end_line
    return last if last > region.start_line else None
