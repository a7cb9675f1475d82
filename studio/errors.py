"""The exception for a request that we decline on purpose."""

from studio.reasons import Reason


class Refusal(Exception):
    """Its message names the cause and the remedy, and is safe to show to whoever asked.

    `field` places the message in a form. `reason` is all that the call log keeps, since a
    message may quote what the caller sent.
    """

    def __init__(
        self, message: str, *, field: str | None = None, reason: Reason = Reason.INVALID
    ) -> None:
        super().__init__(message)
        self.field = field
        self.reason = reason


class Outdated(Refusal):
    """What the caller read has been changed by someone else since."""

    def __init__(self) -> None:
        super().__init__("Someone changed this a moment ago. Check it, then try again.")


def quoted(text: object, limit: int = 40) -> str:
    """A caller's value, cut short and escaped to sit in a one-line message."""
    value = str(text)
    return repr(value if len(value) <= limit else value[:limit] + "…")
