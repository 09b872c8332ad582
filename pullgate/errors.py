"""The two ways in which work ends early: an error for a person to read, or a wait."""


class PullgateError(Exception):
    """An expected failure: `message` names the cause and `hint` the way out. Neither holds a secret."""

    code = "error"

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message, hint)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message} {self.hint}".strip()


class Later(Exception):
    """Run the job again after a while. It doesn't count as a failure."""

    def __init__(self, seconds: float, reason: str = "") -> None:
        super().__init__(reason)
        self.seconds = seconds
