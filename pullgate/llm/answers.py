"""Finds a model's answer among the reasoning, prose and code fences around it."""

import contextlib
import itertools
import json
import re
from typing import TypeVar

import msgspec
from msgspec import Struct

_MAX_TRIES = 20
_THINKING = r"(?:think|thinking|thought|reasoning)>"

Shape = TypeVar("Shape", bound=Struct)


def answer_in(text: str, shape: type[Shape]) -> Shape | None:
    """Return the answer in a model's reply, or None if it isn't plain which one that is.

    The code under review may hold an answer of its own, in the hope that the model quotes it.
    """
    # Many chat templates put the opening tag into the prompt, so the reply has only the closing one.
    *reasoning, rest = re.split(f"</{_THINKING}", text, maxsplit=1)
    starts_with_reasoning = re.match(rf"\s*<{_THINKING}", text)
    if starts_with_reasoning and not reasoning:
        return None  # The reasoning never ends, so whatever fits is only a draft.
    answers = _fitting(rest, shape)
    if not starts_with_reasoning and not answers and "}" in rest:
        answers = _fitting(text, shape)  # The tag was in a quoted line.
    if not answers or any(answer != answers[0] for answer in answers):
        return None
    return answers[0]


def _fitting(text: str, shape: type[Shape]) -> list[Shape]:
    """Return each JSON object in the text that fits the shape."""
    starts = re.finditer(rf'\{{\s*"(?:{"|".join(shape.__struct_fields__)})"', text)
    # Keys that the schema lacks may come first.
    positions = {text.find("{"), *(start.start() for start in itertools.islice(starts, _MAX_TRIES))}
    decoder, answers = json.JSONDecoder(strict=False), []
    for position in sorted(positions - {-1}):
        with contextlib.suppress(ValueError, RecursionError, msgspec.DecodeError):
            # Through JSON again, which refuses half a surrogate pair.
            answers.append(msgspec.json.decode(json.dumps(decoder.raw_decode(text, position)[0]), type=shape))
    return answers
