"""Defines the two ways in which work ends early: an error for a person to read, or a wait."""


class PullgateError(Exception):
    """Reports an expected failure: `message` names the cause and `hint` the way out, without any secret."""

    code = "error"

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message, hint)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        # A message may end in another program's words, which have no full stop.
        if self.hint and self.message[-1:].isalnum():
            return f"{self.message}. {self.hint}"
        return f"{self.message} {self.hint}".strip()


class Later(Exception):
    """Asks for the job to run again after `seconds`. This doesn't count as a failure."""

    def __init__(self, seconds: float, reason: str = "") -> None:
        super().__init__(reason)
        self.seconds = seconds
