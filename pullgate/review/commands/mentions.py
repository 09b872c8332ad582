"""Tells cheaply whether a comment could change the commands in force, before any of it is parsed."""

from pullgate.review.comments import markers


def may_affect_commands(body: str, earlier_text: bytes = b"") -> bool:
    """Tell whether a comment mentions `/pullgate`, and is not one of Pullgate's own.

    An edit withdraws a command, so the text from before it counts too. It may be the raw JSON of an event's
    `changes`.
    """
    is_mentioned = "/pullgate" in body.lower() or b"/pullgate" in earlier_text.lower()
    return is_mentioned and not body.startswith(markers.PREFIX)
