"""Checks a request's API token, whether it may write, and its rate."""

from contextlib import suppress
from datetime import timedelta

from django.conf import settings
from django.http import HttpRequest
from django.utils import timezone

from studio.accounts.permissions import Actor
from studio.api.errors import Rejected
from studio.core import view_throttle
from studio.core.crypto import digest
from studio.core.database import UNAVAILABLE
from studio.credentials import keyformat
from studio.credentials.models import ApiToken
from studio.oauth import tokens
from studio.reasons import Reason

_READS = ("GET", "HEAD", "OPTIONS")
_USE_NOTED_EVERY = timedelta(minutes=1)
_FOR_MCP = (keyformat.PREFIX, tokens.ACCESS_PREFIX, tokens.REFRESH_PREFIX)
_ENDINGS: dict[str, str] = {
    Reason.REVOKED: "This token was revoked.",
    Reason.EXPIRED: "This token has expired.",
}


class Request(HttpRequest):
    """A request that has been admitted."""

    actor: Actor


def _likely_cause(scheme: str, secret: str) -> str:
    """Says why no live token was found, without repeating what may be a working secret."""
    if not scheme:
        return "Send an API token as Authorization: Bearer stm_…. A sign-in does not work here."
    if scheme.lower() != "bearer":
        return "The Authorization header must be the word Bearer, a space, and the token."
    if not secret or secret[0] in "$<{%":
        return "There is no token after Bearer. Is a variable unset, or not expanded?"
    if secret.startswith(_FOR_MCP):
        return "That is a key or an OAuth token, which works only at /mcp. Send an API token."
    if not keyformat.is_well_formed(secret):
        return "The token is cut short, mistyped, or has extra characters around it."
    if ended := ApiToken.objects.filter(digest=digest(secret)).first():
        return _ENDINGS.get(ended.status, "This token's owner is no longer an active admin.")
    return "That token is not known here."


def _token_of(request: HttpRequest) -> ApiToken:
    scheme, _, secret = request.headers.get("Authorization", "").strip().partition(" ")
    secret = secret.strip()
    if scheme.lower() == "bearer" and secret.startswith(keyformat.API_TOKEN_PREFIX):
        live = ApiToken.objects.live().select_related("owner")
        if token := live.filter(digest=digest(secret)).first():
            return token
    raise Rejected(401, _likely_cause(scheme, secret), headers={"WWW-Authenticate": "Bearer"})


def _note_use(token: ApiToken) -> None:
    now = timezone.now()
    if token.used_at is None or token.used_at <= now - _USE_NOTED_EVERY:
        # A read should still be answered when nothing can be written.
        with suppress(*UNAVAILABLE):
            ApiToken.objects.filter(pk=token.pk, used_at=token.used_at).update(used_at=now)


def admit(request: HttpRequest) -> Actor:
    """Returns the actor that the request's token stands for, or raises `Rejected`."""
    token = _token_of(request)
    _note_use(token)
    if token.read_only and request.method not in _READS:
        raise Rejected(403, "This token is read-only.")
    if wait := view_throttle.seconds_to_wait(request, token.pk, settings.RATE_LIMIT):
        message = f"Over {settings.RATE_LIMIT:,} requests a minute. Wait {wait} seconds."
        raise Rejected(429, message, headers={"Retry-After": str(wait)})
    address = request.META["REMOTE_ADDR"]
    return Actor(token.label, address, token.owner, by_token=True, read_only=token.read_only)
