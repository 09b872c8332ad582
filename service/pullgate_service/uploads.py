"""Reads webhook bodies within a fixed amount of memory.

A signature can be checked only once the whole body is here, so until then anyone may have sent it.
"""

from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive

MAX_BODY_BYTES = 25 * 1024 * 1024
"""GitHub sends nothing larger."""
MAX_HELD_BYTES = 64 * 1024 * 1024


class BodyTooLarge(Exception):
    """The body is larger than any that GitHub sends."""


class UploadDropped(Exception):
    """The body was dropped to make room for newer ones."""


class _Upload:
    """Holds the part of one body that has arrived."""

    def __init__(self) -> None:
        self.chunks: list[bytes] = []
        self.size = 0


class Uploads:
    """Shares one budget between all unfinished bodies, and drops the oldest when it runs out.

    GitHub sends a body within seconds. Refusing the newest instead would let stalled uploads keep it out.
    """

    def __init__(self) -> None:
        # A dict keeps its keys in order, so the first one is the oldest.
        self._unfinished: dict[_Upload, None] = {}
        self._held_bytes = 0

    async def read(self, receive: Receive, declared_size: int) -> bytes:
        """Read a whole body, or raise `BodyTooLarge`, `UploadDropped` or `ClientDisconnect`."""
        if declared_size > MAX_BODY_BYTES:
            raise BodyTooLarge
        message = await receive()
        body: bytes = message.get("body", b"")
        # Most bodies arrive in one piece, and are never held.
        if 0 < declared_size == len(body):
            return body
        upload = _Upload()
        self._unfinished[upload] = None
        try:
            while self._add_chunk(upload, message):
                while self._held_bytes > MAX_HELD_BYTES:
                    self._drop(next(each for each in self._unfinished if each.size))
                message = await receive()
            return b"".join(upload.chunks)
        finally:
            self._drop(upload)

    def _add_chunk(self, upload: _Upload, message: Message) -> bool:
        """Add the next chunk to an upload, and return whether more will follow."""
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        if upload not in self._unfinished:
            raise UploadDropped
        chunk = message.get("body", b"")
        upload.chunks.append(chunk)
        upload.size += len(chunk)
        self._held_bytes += len(chunk)
        if upload.size > MAX_BODY_BYTES:
            raise BodyTooLarge
        return bool(message.get("more_body"))

    def _drop(self, upload: _Upload) -> None:
        if upload in self._unfinished:
            del self._unfinished[upload]
            self._held_bytes -= upload.size
            upload.chunks.clear()
