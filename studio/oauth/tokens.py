"""Access and refresh tokens: their shape, their look-up, and their end."""

import secrets
from datetime import UTC, datetime, timedelta
from functools import cache

from django.db.models import Q
from django.utils import timezone
from oauth2_provider.settings import oauth2_settings

from studio.core.crypto import digest
from studio.core.lookups import Lookup
from studio.credentials.models import Credential, CredentialQuerySet
from studio.credentials.principal import Principal, principal_from_row, secret_lookup
from studio.oauth.discovery import audience
from studio.oauth.models import AccessToken, Grant, RefreshToken
from studio.reasons import Reason

ACCESS_PREFIX = "sta_"
REFRESH_PREFIX = "str_"
IDLE_LIMIT = timedelta(seconds=oauth2_settings.REFRESH_TOKEN_EXPIRE_SECONDS)


def new_access_token(request: object) -> str:
    return ACCESS_PREFIX + secrets.token_urlsafe(32)


def new_refresh_token(request: object) -> str:
    return REFRESH_PREFIX + secrets.token_urlsafe(32)


@cache
def _token_lookup() -> Lookup:
    return secret_lookup(
        AccessToken.objects.all(), "token_checksum", "scope", "expires", "audience"
    )


async def principal_for_token(token: str) -> Principal | None:
    row = await _token_lookup().row(digest(token))
    if row is None:
        return None
    scope, expires, issued_for = row[:3]
    principal = principal_from_row(row[3:])
    principal.keep_scopes(tuple(scope.split()))
    if expires <= datetime.now(UTC):
        principal.ended = principal.ended or Reason.TOKEN_EXPIRED
    if issued_for != audience():
        principal.ended = principal.ended or Reason.AUDIENCE
    return principal


def lapsed_connections() -> CredentialQuerySet:
    """Returns the connections whose client can never get another token."""
    now = timezone.now()
    return Credential.objects.live().filter(
        Q(connection__last_token_at__lt=now - IDLE_LIMIT)
        | Q(connection__last_token_at=None, created_at__lt=now - timedelta(days=1)),
        kind="connection",
        owner__is_service=False,
    )


def prune() -> None:
    """Deletes dead tokens, after a while in which an attempt with one is still traced."""
    now = timezone.now()
    for dead in (
        Grant.objects.filter(expires__lt=now - timedelta(days=1)),
        AccessToken.objects.filter(expires__lt=now - timedelta(days=7)),
        RefreshToken.objects.filter(created__lt=now - IDLE_LIMIT),
    ):
        while ids := list(dead.values_list("pk", flat=True)[:500]):
            dead.model.objects.filter(pk__in=ids).delete()
