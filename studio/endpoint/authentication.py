"""Checks the key or token of a request to `/mcp`, and its origin, address and rate."""

import re

from django.conf import settings

from studio.activity.calllog import CallRecord
from studio.activity.models import PREVIOUS_SECRET
from studio.core import public_url, throttle
from studio.credentials import addresses, keyformat
from studio.credentials.principal import Principal, principal_for_key
from studio.endpoint.proxy import Inbound, advise
from studio.endpoint.replies import Headers, Rejection, challenge
from studio.oauth import tokens
from studio.reasons import Reason
from studio.scopes import BUILT_IN_SCOPES

_PLACEHOLDER = re.compile(r"[$<{%]|\bKEY\b|YOUR_")


def cors_headers(request: Inbound) -> Headers:
    """Returns the CORS headers, or refuses a foreign origin. Cookies are never allowed."""
    origin = request.headers.get("origin")
    if origin is None:
        return []
    if not (
        origin in settings.ALLOWED_ORIGINS
        or public_url.is_our_origin(origin)
        or public_url.is_loopback(origin)
    ):
        advise("Refused the origin %r. To allow it, set STUDIO_ALLOWED_ORIGINS.", origin[:100])
        raise Rejection(403, Reason.ORIGIN, "This browser origin is not in STUDIO_ALLOWED_ORIGINS.")
    return [
        (b"access-control-allow-origin", origin.encode("latin-1")),
        (b"access-control-expose-headers", b"WWW-Authenticate, Retry-After"),
        (b"vary", b"Origin"),
    ]


def preflight_headers(request: Inbound) -> Headers:
    asked = request.headers.get("access-control-request-headers", "authorization, content-type")
    return [
        (b"access-control-allow-methods", b"POST, GET, DELETE, OPTIONS"),
        (b"access-control-allow-headers", asked.encode("latin-1")),
        (b"access-control-max-age", b"600"),
    ]


def _likely_mistake(header: str) -> str:
    """Says what seems wrong with the header, without repeating what may be a working secret."""
    scheme, _, secret = header.partition(" ")
    secret = secret.strip()
    if _PLACEHOLDER.search(header):
        return "The Authorization header holds a placeholder or a variable that was not expanded."
    if scheme.lower() != "bearer":
        return "The Authorization header must be the word Bearer, a space, and the key."
    if not secret:
        return "The Authorization header has no key after Bearer. Is a variable unset?"
    if secret.startswith(tokens.REFRESH_PREFIX):
        return "That is a refresh token. Send the access token."
    if secret.startswith(keyformat.API_TOKEN_PREFIX):
        return "That is a token for the management API. Send a key, or sign in with OAuth."
    if keyformat.PREFIX in secret and not keyformat.is_well_formed(secret):
        return "The key is cut short, mistyped, or has extra characters around it."
    return "That key or token is not known here."


def _unauthorized(request: Inbound, reason: Reason, message: str) -> Rejection:
    sent = ("invalid_token", message) if reason != Reason.NO_CREDENTIAL else ()
    headers = challenge(request.base_url, " ".join(BUILT_IN_SCOPES), *sent)
    return Rejection(401, reason, message, headers=headers)


async def authenticate(request: Inbound, entry: CallRecord) -> Principal:
    header = request.headers.get("authorization", "")
    if not header:
        message = "Sign in with OAuth, or send a key as Authorization: Bearer."
        raise _unauthorized(request, Reason.NO_CREDENTIAL, message)
    scheme, _, secret = header.partition(" ")
    secret, principal = secret.lstrip(), None
    if scheme.lower() == "bearer":
        if secret.startswith(keyformat.PREFIX):
            principal = await principal_for_key(secret)
        elif secret.startswith(tokens.ACCESS_PREFIX):
            principal = await tokens.principal_for_token(secret)
    if principal is None:
        raise _unauthorized(request, Reason.UNKNOWN_CREDENTIAL, _likely_mistake(header))
    entry.credential_id, entry.owner_id = principal.credential_id, principal.owner_id
    if principal.ended:
        raise _unauthorized(request, principal.ended, f"{principal.ended.explanation}.")
    return principal


async def admit(request: Inbound, entry: CallRecord) -> Principal:
    principal = await authenticate(request, entry)
    limits = principal.limits
    if limits.addresses is not None:
        if not request.address_is_certain:
            message = "The request came through a proxy that is not in STUDIO_TRUSTED_PROXIES."
            raise Rejection(403, Reason.ADDRESS, message)
        if not addresses.allows(limits.addresses, request.address):
            message = f"The address {request.address} is not on this credential's list."
            raise Rejection(403, Reason.ADDRESS, message)
    if wait := await throttle.seconds_to_wait(principal.credential_id, limits.requests_a_minute):
        message = f"Over {limits.requests_a_minute} requests a minute. Wait {wait} seconds."
        raise Rejection(429, Reason.RATE_LIMIT, message, headers={"retry-after": str(wait)})
    if principal.uses_previous_secret:
        entry.uses.add(PREVIOUS_SECRET)
    return principal
