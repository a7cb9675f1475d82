"""Who is asking, as a plain value, so that a key that does not exist yet can be previewed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Any

from django.db.models import QuerySet, Subquery
from django.utils import timezone

from studio.accounts.models import Policy, User
from studio.accounts.rules import BOUNDS_COLUMNS, Bounds
from studio.core.crypto import digest
from studio.core.fields import Words
from studio.core.lookups import Lookup
from studio.credentials.limits import Limits
from studio.credentials.models import LIMIT_FIELDS, Credential, KeySecret, why_ended
from studio.reasons import Reason

_COLUMNS = (
    *("id", "owner_id", "owner__ceiling", "owner__linked_servers", "owner__is_active"),
    *("owner__ends_at", "revoked_at", "expires_at", "paused_by", "tools_as_of"),
    *(f"owner__{column}" for column in BOUNDS_COLUMNS),
    *LIMIT_FIELDS,
)
# Where each part begins in a row, which has the registry's version before these columns.
_LIMITS_AT = 1 + len(_COLUMNS) - len(LIMIT_FIELDS)
_BOUNDS_AT = _LIMITS_AT - len(BOUNDS_COLUMNS)
_NO_BOUNDS = Bounds()


@dataclass(slots=True)
class Principal:
    limits: Limits
    # None for an imagined credential that has no owner.
    ceiling: Words | None = None
    # Why it does not work at all, for good or for now.
    ended: Reason | None = None
    credential_id: str = ""
    owner_id: int = 0
    # Of the tool registry, when the credential was read.
    registry_version: int = 0
    # The servers at which the owner has linked an account. None if there is no owner.
    linked: Words | None = None
    # The registry's version when the owner last saw the preview. None if they see it now.
    tools_as_of: int | None = None
    bounds: Bounds = _NO_BOUNDS
    # Of the secret that was presented, if it was a key.
    key_digest: str = ""
    uses_previous_secret: bool = False

    @property
    def models(self) -> Words | None:
        """The models that both its own list and its owner's rule allow. None if any."""
        own, ruled = self.limits.models, self.bounds.models
        if own is None or ruled is None:
            return ruled if own is None else own
        return tuple(model_id for model_id in own if model_id in ruled)

    def allows_model(self, model_id: str) -> bool:
        return self.models is None or model_id in self.models

    def keep_scopes(self, scopes: Words) -> None:
        if scopes != self.limits.scopes:
            kept = tuple(scope for scope in self.limits.scopes if scope in scopes)
            self.limits = replace(self.limits, scopes=kept)


def _pause_reason(paused_by: str) -> Reason | None:
    return Reason(f"paused_by_{paused_by}") if paused_by else None


def imagined(owner: User, limits: Limits) -> Principal:
    """Returns the principal of a credential that this person might be issued now."""
    linked, bounds = owner.linked_servers, Bounds.of(owner)
    return Principal(limits, owner.ceiling, owner_id=owner.pk, linked=linked, bounds=bounds)


def principal_of(credential: Credential) -> Principal:
    return replace(
        imagined(credential.owner, credential.limits),
        ended=credential.ended or _pause_reason(credential.paused_by),
        credential_id=credential.pk,
        tools_as_of=credential.tools_as_of,
    )


def as_edited(credential: Credential, limits: Limits) -> Principal:
    """Returns its principal under other limits and, if it is paused, once it is resumed."""
    as_of = None if credential.new_tools else credential.tools_as_of
    principal = principal_of(credential)
    return replace(principal, limits=limits, ended=credential.ended, tools_as_of=as_of)


def _with_registry_version(rows: QuerySet[Any]) -> QuerySet[Any]:
    version = Subquery(Policy.objects.values("registry_version"))
    annotated: QuerySet[Any] = rows.annotate(registry_version=version)
    return annotated


def _rows_of(credentials: QuerySet[Credential]) -> QuerySet[Any]:
    return _with_registry_version(credentials).values_list("registry_version", *_COLUMNS)


def principals_of(credentials: QuerySet[Credential]) -> list[Principal]:
    return [principal_from_row(row) for row in _rows_of(credentials).iterator()]


def _read(credentials: QuerySet[Credential], credential_id: str) -> Principal:
    [row] = _rows_of(credentials.filter(pk=credential_id))
    return principal_from_row(row)


def current_principal(credential_id: str) -> Principal:
    return _read(Credential.objects.all(), credential_id)


def locked_principal(credential_id: str) -> Principal:
    """Reads a principal, and locks its credential until the transaction ends."""
    return _read(Credential.objects.select_for_update(no_key=True, of=["self"]), credential_id)


@cache
def credential_lookup() -> Lookup:
    """Returns the look-up from a credential's id to a row for `principal_from_row`."""
    credentials = _with_registry_version(Credential.objects.all())
    return Lookup(credentials, "id", ("registry_version", *_COLUMNS))


def secret_lookup(secrets: QuerySet[Any], digest_column: str, *own_columns: str) -> Lookup:
    """Returns the one query from a secret's digest to all that the access decision needs."""
    columns = ("registry_version", *(f"credential__{name}" for name in _COLUMNS))
    return Lookup(_with_registry_version(secrets), digest_column, (*own_columns, *columns))


# Most credentials have the same few limits, and a frozen value is slow to build.
_limits = lru_cache(maxsize=1024)(Limits)
_bounds = lru_cache(maxsize=1024)(Bounds)


def principal_from_row(row: Sequence[Any]) -> Principal:
    version, credential_id, owner_id, ceiling, linked, active, ends_at = row[:7]
    revoked_at, expires_at, paused_by, as_of = row[7:_BOUNDS_AT]
    ended = why_ended(revoked_at, expires_at, active, ends_at) or _pause_reason(paused_by)
    limits, bounds = _limits(*row[_LIMITS_AT:]), _bounds(*row[_BOUNDS_AT:_LIMITS_AT])
    return Principal(
        limits, ceiling, ended, credential_id, owner_id, version, linked, as_of, bounds
    )


@cache
def _key_lookup() -> Lookup:
    return secret_lookup(KeySecret.objects.all(), "digest", "ends_at")


async def principal_for_key(key: str) -> Principal | None:
    return await _principal_for_digest(digest(key))


async def as_it_is_now(earlier: Principal) -> Principal:
    """Reads a principal again, after a wait in which its credential or secret may have changed."""
    by_key = earlier.key_digest and await _principal_for_digest(earlier.key_digest)
    principal = by_key or await _principal_for_id(earlier.credential_id)
    principal.keep_scopes(earlier.limits.scopes)
    return principal


async def _principal_for_id(credential_id: str) -> Principal:
    row = await credential_lookup().row(credential_id)
    return principal_from_row(row) if row else Principal(Limits(), ended=Reason.UNKNOWN_CREDENTIAL)


async def _principal_for_digest(key_digest: str) -> Principal | None:
    row = await _key_lookup().row(key_digest)
    if row is None:
        return None
    principal = principal_from_row(row[1:])
    principal.key_digest = key_digest
    if ends_at := row[0]:
        principal.uses_previous_secret = True
        if ends_at <= timezone.now():
            principal.ended = principal.ended or Reason.SECRET_ENDED
    return principal
