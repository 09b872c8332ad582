"""Writes a `fetch` request of git's protocol, version 2, and takes the pack out of the reply.

The `git fetch` command would spend a round trip on capabilities before each of these, would need the token
handed to another process, and can only leave out the history that it already holds. Sending the request
ourselves avoids all three. Git still checks and indexes every pack. See gitprotocol-v2(5) for the format.
"""

import re
from collections.abc import Sequence
from typing import IO

from msgspec import Struct

from pullgate.errors import PullgateError

MAX_PACK_BYTES = 1024 * 1024 * 1024
FLUSH, DELIMITER = b"0000", b"0001"
NO_COMMIT = "0" * 40
"""Stands for a ref that doesn't exist."""
_LENGTH_BYTES = 4
_PACK_BAND, _ERROR_BAND = b"\1", b"\3"
_OBJECT_ID = re.compile(r"[0-9a-f]{40}")


class BrokenReply(PullgateError):
    """Says that a reply was an error or stopped short. The same request may succeed later."""


class PackTooLarge(PullgateError):
    """Says that a fetch is past the limit on its size."""

    code = "too_large"


class FetchRequest(Struct, frozen=True):
    """Asks for objects, and for whatever they lead to."""

    wants: Sequence[str]
    filter: str = "blob:none"
    """What to leave out unless it is named in `wants`, as for `git rev-list --filter`."""
    haves: Sequence[str] = ()
    """Commits to leave out."""
    is_shallow: bool = False
    """Fetch no ancestors of `wants`. The pack may then hold deltas against the trees of `haves`.

    Otherwise the pack is self-contained and leaves out the ancestors of `haves` too, held or not.
    """
    max_bytes: int | None = None
    """Give the download up with `PackTooLarge` past this size, instead of past `MAX_PACK_BYTES`."""

    def encode(self) -> bytes:
        """Return the body of the request."""
        for object_id in (*self.wants, *self.haves):
            if not _OBJECT_ID.fullmatch(object_id):
                raise PullgateError(f"{object_id[:100]!r} is not the full id of a git object.")
        arguments = ["no-progress", "ofs-delta", f"filter {self.filter}"]
        if self.is_shallow:
            arguments += ["thin-pack", "deepen 1", *(f"shallow {commit}" for commit in self.haves)]
        arguments += [f"want {object_id}" for object_id in self.wants]
        arguments += [f"have {commit}" for commit in self.haves]
        lines = [packet(f"{argument}\n".encode()) for argument in (*arguments, "done")]
        return b"".join([packet(b"command=fetch\n"), DELIMITER, *lines, FLUSH])


class PackReceiver:
    """Takes a reply piece by piece, and writes the pack in it to a file."""

    def __init__(self, pack: IO[bytes], max_bytes: int | None = None) -> None:
        pack.seek(0)
        pack.truncate()
        self._pack = pack
        self._max_bytes = max_bytes or MAX_PACK_BYTES
        self._unparsed = bytearray()
        self._is_in_pack = False
        self._is_complete = False

    def feed(self, data: bytes) -> None:
        """Take the next piece of the reply."""
        self._unparsed += data
        while len(self._unparsed) >= _LENGTH_BYTES:
            try:
                length = int(self._unparsed[:_LENGTH_BYTES], 16)
            except ValueError:
                raise BrokenReply("the reply is not in git's protocol") from None
            if length > len(self._unparsed):
                return
            # A length that is too short to hold anything ends a section. The pack is the last section.
            if length >= _LENGTH_BYTES:
                self._take_packet(bytes(self._unparsed[_LENGTH_BYTES:length]))
            elif self._is_in_pack:
                self._is_complete = True
            del self._unparsed[: max(length, _LENGTH_BYTES)]

    def finish(self) -> None:
        """Raise `BrokenReply` unless the whole pack has arrived."""
        if not self._is_complete:
            raise BrokenReply("the reply stopped before the end of the pack")
        self._pack.flush()

    def _take_packet(self, packet: bytes) -> None:
        if packet.startswith((b"ERR ", _ERROR_BAND)):
            said = packet.removeprefix(b"ERR ").removeprefix(_ERROR_BAND)
            raise BrokenReply(said.decode(errors="replace").strip()[:300])
        if not self._is_in_pack:
            self._is_in_pack = packet.rstrip(b"\n") == b"packfile"
        elif packet.startswith(_PACK_BAND):
            self._pack.write(packet[1:])
            if self._pack.tell() > self._max_bytes:
                raise PackTooLarge(
                    f"The files to fetch hold more than {self._max_bytes >> 20:,} MB.",
                    "Split the change, or list its large files under review.ignore.",
                )


def packet(data: bytes) -> bytes:
    """Prefix one line of the protocol with its length."""
    return b"%04x%b" % (len(data) + _LENGTH_BYTES, data)


def read_section(stream: IO[bytes], max_bytes: int | None = None) -> list[bytes]:
    """Read lines up to the next flush packet, without their line feeds. Raise `BrokenReply` if that fails."""
    lines = []
    start = stream.tell()
    while (prefix := stream.read(_LENGTH_BYTES)) != FLUSH:
        if not re.fullmatch(rb"[0-9a-f]{4}", prefix) or int(prefix, 16) < _LENGTH_BYTES:
            raise BrokenReply("it is not in git's protocol, or stops short")
        lines.append(stream.read(int(prefix, 16) - _LENGTH_BYTES).removesuffix(b"\n"))
        if max_bytes is not None and stream.tell() - start > max_bytes:
            raise BrokenReply(f"its list of refs or options is longer than {max_bytes >> 10} KB")
    return lines
