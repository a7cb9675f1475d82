"""Who is asking, as a plain value, so that a key that does not exist yet can be previewed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from studio.core import compiled
from studio.core.crypto import digest
from studio.core.database import in_thread
from studio.core.fields import Words
from studio.core.lookups import Lookup
from studio.credentials.limits import Limits
from studio.credentials.models import LIMIT_FIELDS, Credential, KeySecret, why_ended
from studio.scopes import BUILT_IN_SCOPES

_COLUMNS = (
    *("id", "owner_id", "owner__ceiling", "owner__is_active", "revoked_at", "expires_at"),
    "paused_by",
    *LIMIT_FIELDS,
)


@dataclass(slots=True)
class Principal:
    limits: Limits
    ceiling: Words = BUILT_IN_SCOPES
    # Why it does not work at all, for good or for now, as one of the call log's reasons.
    ended: str = ""
    credential_id: str = ""
    owner_id: int = 0
    # Of the secret that was presented, if it was a key.
    key_digest: str = ""
    uses_previous_secret: bool = False

    def keep_scopes(self, scopes: Words) -> None:
        if scopes != self.limits.scopes:
            kept = tuple(scope for scope in self.limits.scopes if scope in scopes)
            self.limits = replace(self.limits, scopes=kept)


def _pause_reason(paused_by: str) -> str:
    return paused_by and f"paused_by_{paused_by}"


def principal_of(credential: Credential) -> Principal:
    owner = credential.owner
    ended = credential.ended or _pause_reason(credential.paused_by)
    return Principal(credential.limits, owner.ceiling, ended, credential.pk, owner.pk)


def _standing(credential_id: str) -> QuerySet[Credential, Any]:
    return Credential.objects.filter(pk=credential_id).values_list(*_COLUMNS)


_read = compiled.select(_standing)
_lock = compiled.select(lambda pk: _standing(pk).select_for_update(no_key=True, of=["self"]))


def current_principal(credential_id: str) -> Principal:
    [row] = _read(credential_id)
    return principal_from_row(row)


def locked_principal(credential_id: str) -> Principal:
    """Its credential cannot change until the transaction ends."""
    [row] = _lock(credential_id)
    return principal_from_row(row)


def secret_lookup(secrets: QuerySet[Any], digest_column: str, *own_columns: str) -> Lookup:
    """One query from a secret's row to all that the access decision needs. Never cached."""
    columns = (f"credential__{name}" for name in _COLUMNS)
    return Lookup(secrets, digest_column, (*own_columns, *columns))


# Most credentials have the same few limits, and a frozen value is slow to build.
_limits = lru_cache(maxsize=1024)(Limits)


def principal_from_row(row: Sequence[Any]) -> Principal:
    credential_id, owner_id, ceiling, active, revoked_at, expires_at, paused_by, *limits = row
    ended = why_ended(revoked_at, expires_at, active) or _pause_reason(paused_by)
    return Principal(_limits(*limits), ceiling, ended, credential_id, owner_id)


@cache
def _key_lookup() -> Lookup:
    return secret_lookup(KeySecret.objects.all(), "digest", "ends_at")


async def principal_for_key(key: str) -> Principal | None:
    return await _principal_for_digest(digest(key))


async def as_it_is_now(earlier: Principal) -> Principal:
    """For a call that has waited, during which its credential or its secret may have changed."""
    by_key = earlier.key_digest and await _principal_for_digest(earlier.key_digest)
    principal = by_key or await in_thread(lambda: current_principal(earlier.credential_id))
    principal.keep_scopes(earlier.limits.scopes)
    return principal


async def _principal_for_digest(key_digest: str) -> Principal | None:
    row = await _key_lookup().row(key_digest)
    if row is None:
        return None
    principal = principal_from_row(row[1:])
    principal.key_digest = key_digest
    if ends_at := row[0]:
        principal.uses_previous_secret = True
        if ends_at <= timezone.now():
            principal.ended = principal.ended or "secret_ended"
    return principal
