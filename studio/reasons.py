"""Why a request did not succeed, and what follows from that for the log and the reply."""

from enum import Enum, StrEnum, auto
from typing import Self


class Outcome(StrEnum):
    OK = "ok"
    REFUSED = "refused"
    ERROR = "error"

    @classmethod
    def choices(cls) -> list[tuple[str, str]]:
        return [(cls.OK.value, "OK"), (cls.REFUSED.value, "Refused"), (cls.ERROR.value, "Error")]


class _Stage(Enum):
    # Refused before the rate limit counted it, so nothing bounds how often this happens.
    ADMISSION = auto()
    # Let in, and then denied.
    DECISION = auto()
    # Nothing was denied, but it went wrong.
    FAILURE = auto()


class Reason(StrEnum):
    """The value is what the call log stores, so it never changes."""

    explanation: str
    outcome: Outcome
    admitted: bool
    # The HTTP status where there is no JSON-RPC error to carry it, as for a signed link.
    status: int

    def __new__(
        cls, value: str, explanation: str = "", stage: _Stage = _Stage.FAILURE, status: int = 403
    ) -> Self:
        member = str.__new__(cls, value)
        member._value_, member.explanation, member.status = value, explanation, status
        member.outcome = Outcome.ERROR if stage is _Stage.FAILURE else Outcome.REFUSED
        member.admitted = stage is not _Stage.ADMISSION
        return member

    NO_CREDENTIAL = "no_credential", "No credential was sent", _Stage.ADMISSION
    UNKNOWN_CREDENTIAL = "unknown_credential", "The credential is unknown", _Stage.ADMISSION
    EXPIRED = "expired", "The credential has expired", _Stage.ADMISSION
    REVOKED = "revoked", "The credential was revoked", _Stage.ADMISSION
    INACTIVE = "inactive", "The owner is deactivated", _Stage.ADMISSION
    ENDED = "ended", "The owner's account has reached its end date", _Stage.ADMISSION
    PAUSED_BY_OWNER = (
        "paused_by_owner",
        "The credential is paused. Its owner can resume it",
        _Stage.ADMISSION,
    )
    PAUSED_BY_LEAD = (
        "paused_by_lead",
        "The credential is paused. The team's lead or an admin can resume it",
        _Stage.ADMISSION,
    )
    PAUSED_BY_ADMIN = (
        "paused_by_admin",
        "The credential is paused. An admin can resume it",
        _Stage.ADMISSION,
    )
    PAUSED_BY_RESTORE = (
        "paused_by_restore",
        "The credential is paused since a backup was restored. Ask an admin",
        _Stage.ADMISSION,
    )
    SECRET_LEAKED = (
        "secret_leaked",
        "The secret that obtained this link was reported as leaked",
        _Stage.ADMISSION,
    )
    SECRET_ENDED = (
        "secret_ended",
        "This secret has ended, by a rotation or a leak report",
        _Stage.ADMISSION,
    )
    TOKEN_EXPIRED = "token_expired", "The access token has expired", _Stage.ADMISSION
    LINK_EXPIRED = "link_expired", "The link has expired", _Stage.ADMISSION
    AUDIENCE = "audience", "The token was issued for another address", _Stage.ADMISSION
    ORIGIN = "origin", "The browser origin is not allowed", _Stage.ADMISSION
    ADDRESS = "address", "The address is not on the allowed list", _Stage.ADMISSION
    RATE_LIMIT = "rate_limit", "Over the rate limit", _Stage.ADMISSION

    UNKNOWN_TOOL = "unknown_tool", "No such tool", _Stage.DECISION
    CEILING = "ceiling", "Above the owner's scope ceiling", _Stage.DECISION
    TOOL_LIST = "tool_list", "Not on the credential's tool list", _Stage.DECISION
    NARROWED = "narrowed", "Hidden by the request's narrowing", _Stage.DECISION
    SCOPE = "scope", "A scope is missing", _Stage.DECISION
    TOOL_CHANGED = "tool_changed", "Its server has changed or dropped the tool", _Stage.DECISION
    NEW_TOOL = "new_tool", "The tool is newer than the credential", _Stage.DECISION
    NOT_LINKED = "not_linked", "The owner has not linked an account", _Stage.DECISION
    ASKS_FIRST = "asks_first", "It waits for an approval", _Stage.DECISION
    NOT_APPROVED = "not_approved", "Its approval was denied, or had ended", _Stage.DECISION
    MODEL = "model", "The model is unknown or not allowed", _Stage.DECISION
    CREDITS = "credits", "Too few credits", _Stage.DECISION
    BUDGET = "budget", "The budget is spent", _Stage.DECISION
    TEAM_CAP = "team_cap", "The team's monthly cap is reached", _Stage.DECISION
    STORAGE = "storage", "The storage quota is full", _Stage.DECISION, 507
    FORBIDDEN = "forbidden", "Not permitted", _Stage.DECISION

    TOO_LARGE = "too_large", "The request is too large", _Stage.FAILURE, 413
    TOO_SLOW = "too_slow", "The request's body did not arrive in time", _Stage.FAILURE
    MALFORMED = "malformed", "The request is malformed", _Stage.FAILURE
    INVALID = "invalid", "Bad arguments", _Stage.FAILURE, 400
    NOT_FOUND = "not_found", "No such generation", _Stage.FAILURE, 404
    DISCONNECTED = "disconnected", "The client stopped waiting", _Stage.FAILURE
    UNAVAILABLE = "unavailable", "The database or storage is unavailable", _Stage.FAILURE, 503
    INTERNAL = "internal", "An internal error", _Stage.FAILURE
    TOOL_ERROR = "tool_error", "The tool reported an error", _Stage.FAILURE
    CANCELLED = "cancelled", "The client cancelled the call", _Stage.FAILURE
    SERVER_FAILED = "server_failed", "The tool's server failed", _Stage.FAILURE
    SERVER_BUSY = "server_busy", "The tool's server has too many calls", _Stage.FAILURE
    SERVER_TIMEOUT = "server_timeout", "The tool's server took too long", _Stage.FAILURE
    SERVER_SIGN_IN = "server_sign_in", "The tool's server refused the account", _Stage.FAILURE
