"""Packs a model's memory for the summary comment, which keeps it for the Action and for an emptied Redis."""

import base64
import zlib

import msgspec
from msgspec.structs import replace

from pullgate.github.pull import Pull
from pullgate.llm.reviewer.memory import Memory
from pullgate.review.comments.markers import posted_memory

# This leaves half of a comment for what people read.
_MAX_LENGTH = 30_000


def encode_memory(memory: Memory) -> str:
    """Return a memory as text, or "" if its findings alone are too many.

    If it is too long, it forgets that the largest files were read, so that they are read again.
    """
    smallest_first = sorted(memory.reviewed.items(), key=lambda item: len(item[1]))
    while True:
        encoded = base64.b64encode(zlib.compress(msgspec.msgpack.encode(memory))).decode()
        if len(encoded) <= _MAX_LENGTH:
            return encoded
        if not smallest_first:
            return ""
        smallest_first = smallest_first[: len(smallest_first) * 3 // 4]
        memory = replace(memory, digest="", reviewed=dict(smallest_first))


def read_memory(pull: Pull) -> Memory:
    """Return the memory in the pull request's summary, or an empty one."""
    try:
        packed = zlib.decompress(base64.b64decode(posted_memory(pull)))
        return msgspec.msgpack.decode(packed, type=Memory)
    except (ValueError, zlib.error, msgspec.DecodeError):
        return Memory()
