"""The root of the errors that are meant for a person to read."""


class PullgateError(Exception):
    """An expected failure: `message` names the cause and `hint` the way out. Neither holds a secret."""

    code = "error"

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message, hint)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message} {self.hint}".strip()
