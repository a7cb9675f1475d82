"""The ways in which a server can fail, each worded for an assistant and for an admin."""

from http import HTTPStatus

from studio.errors import Refusal
from studio.reasons import Reason


class ServerFailure(Refusal):
    """`what` ends the sentence "The server …", and anyone may read it. `cause` is for admins.

    `cause` can hold the server's own text, so pass it through `Location.without_secrets`.
    """

    def __init__(
        self,
        what: str,
        cause: str = "",
        *,
        may_have_run: bool = True,
        reason: Reason = Reason.SERVER_FAILED,
    ) -> None:
        super().__init__(f"The server {what}.", reason=reason)
        self.what, self.cause, self.may_have_run = what, cause, may_have_run


class HttpRefusal(ServerFailure):
    def __init__(self, status: int, cause: str) -> None:
        refused = 400 <= status < 500 and status != HTTPStatus.REQUEST_TIMEOUT
        super().__init__(f"answered with HTTP {status}", cause, may_have_run=not refused)
        self.status = status


class SessionLost(HttpRefusal):
    """The server no longer knows the session or its protocol version, so nothing ran."""


class Unauthorized(ServerFailure):
    def __init__(self, status: int, challenge: str) -> None:
        super().__init__(
            "refused the account",
            f"It answered with HTTP {status}.",
            may_have_run=False,
            reason=Reason.SERVER_SIGN_IN,
        )
        self.status, self.challenge = status, challenge


class ErrorReply(ServerFailure):
    """A JSON-RPC error."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(f"answered with the error {code}", message)
        self.code = code


def not_mcp(cause: str) -> ServerFailure:
    return ServerFailure("sent a reply that is not MCP", cause)


def too_large(limit: int) -> ServerFailure:
    return ServerFailure(f"sent a reply over its limit of {limit >> 20} MiB")


def too_slow(seconds: float) -> ServerFailure:
    return ServerFailure(f"did not answer within {seconds} seconds", reason=Reason.SERVER_TIMEOUT)
