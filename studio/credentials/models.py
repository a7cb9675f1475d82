"""The credential row that jobs, budgets and history point at, and the secrets of keys."""

import re
from collections.abc import Iterable
from dataclasses import fields
from datetime import UTC, datetime, timedelta
from typing import ClassVar, Self

from django.conf import settings
from django.db import models as db
from django.urls import reverse
from django.utils import timezone
from django.utils.crypto import get_random_string

from studio.core.fields import FoldedNameField, Words, WordsField
from studio.credentials.limits import Limits, Period
from studio.reasons import Reason

LIMIT_FIELDS = tuple(field.name for field in fields(Limits))
EXPIRY_NOTICE = timedelta(days=7)
LONGEST_NAME = 100
ID_PATTERN = re.compile(r"(key|con)_\w{14}")
_UNREVOKED = db.Q(revoked_at=None)


class CredentialKind(db.TextChoices):
    KEY = "key"
    CONNECTION = "connection"


class PausedBy(db.TextChoices):
    OWNER = "owner"
    LEAD = "lead"
    ADMIN = "admin"
    RESTORE = "restore"


def new_id(kind: str) -> str:
    return f"{kind[:3]}_{get_random_string(14, 'abcdefghjkmnpqrstuvwxyz23456789')}"


def why_ended(
    revoked_at: datetime | None,
    expires_at: datetime | None,
    owner_active: bool,
    owner_ends_at: datetime | None,
) -> Reason | None:
    """Returns why a credential has ended for good, if it has. A pause is no end."""
    if revoked_at:
        return Reason.REVOKED
    if expires_at and expires_at <= datetime.now(UTC):
        return Reason.EXPIRED
    if owner_ends_at and owner_ends_at <= datetime.now(UTC):
        return Reason.ENDED
    return None if owner_active else Reason.INACTIVE


def not_ended() -> db.Q:
    """Returns `why_ended` as a condition. Deactivating a person revokes what they own."""
    return _UNREVOKED & ~db.Q(expires_at__lte=timezone.now())


class CredentialQuerySet(db.QuerySet["Credential"]):
    def live(self) -> Self:
        return self.filter(not_ended())

    def active(self) -> Self:
        """Returns the live ones that are not paused."""
        return self.live().filter(paused_at=None)

    def paused(self) -> Self:
        return self.live().filter(paused_at__isnull=False)

    def expired(self) -> Self:
        return self.filter(revoked_at=None, expires_at__lte=timezone.now())

    def expiring(self) -> Self:
        return self.live().filter(expires_at__lte=timezone.now() + EXPIRY_NOTICE)

    def ids(self) -> list[str]:
        """Returns their ids, in the order in which rows are locked."""
        return list(self.order_by("pk").values_list("pk", flat=True))

    def names(self, ids: Iterable[str]) -> dict[str, str]:
        """Returns the name for each of these ids that is a credential's."""
        return dict(self.filter(pk__in=ids).values_list("pk", "name"))


class Credential(db.Model):
    id = db.CharField(primary_key=True, max_length=20)
    kind = db.CharField(max_length=10, choices=CredentialKind)
    owner = db.ForeignKey(settings.AUTH_USER_MODEL, db.PROTECT, related_name="credentials")
    name = db.CharField(max_length=LONGEST_NAME)
    folded_name = FoldedNameField(default="")
    # Of a key's newest secret.
    fragment = db.CharField(max_length=16, blank=True)

    scopes: WordsField[Words] = WordsField()
    tools: WordsField[Words | None] = WordsField(null=True)
    models: WordsField[Words | None] = WordsField(null=True)
    budget = db.PositiveIntegerField(null=True)
    budget_period = db.CharField(max_length=5, choices=Period, default=Period.MONTH)
    rate_limit = db.PositiveIntegerField(null=True)
    addresses: WordsField[Words | None] = WordsField(null=True)
    new_tools = db.BooleanField(default=False, db_default=False)
    ask_first: WordsField[Words] = WordsField(default=())
    ask_above = db.PositiveIntegerField(null=True)
    # The registry's version when its owner last saw its preview.
    tools_as_of = db.PositiveIntegerField(default=0, db_default=0)

    created_at = db.DateTimeField(default=timezone.now)
    expires_at = db.DateTimeField(null=True)
    # What a rotation renews.
    lifetime_days = db.PositiveIntegerField(null=True)
    expiry_mailed = db.BooleanField(default=False)
    # A day on which it was used, though not always the last. `states.note_use` keeps it.
    used_on = db.DateField(null=True)
    # Empty unless it is paused.
    paused_by = db.CharField(max_length=7, choices=PausedBy, blank=True, default="")
    paused_at = db.DateTimeField(null=True)
    paused_reason = db.CharField(max_length=300, blank=True, default="")
    revoked_at = db.DateTimeField(null=True)
    revoked_by = db.CharField(max_length=254, blank=True)
    revoked_reason = db.CharField(max_length=300, blank=True)

    objects: ClassVar = CredentialQuerySet.as_manager()

    class Meta:
        indexes = [
            # Wide, so that the console's filters pass over a row without reading it.
            db.Index(
                fields=[
                    *("created_at", "folded_name", "fragment", "owner", "revoked_at"),
                    *("expires_at", "kind", "scopes", "budget", "id"),
                ],
                name="credential_by_time",
            ),
            db.Index(
                fields=["expires_at", "id"], condition=_UNREVOKED, name="credential_by_expiry"
            ),
            db.Index(
                fields=["used_on", "created_at", "expires_at"],
                condition=_UNREVOKED,
                name="credential_by_use",
            ),
            db.Index(
                fields=["revoked_at", "id"],
                condition=db.Q(revoked_at__isnull=False),
                name="credential_by_revocation",
            ),
            db.Index(
                fields=["paused_at", "id"],
                condition=db.Q(paused_at__isnull=False),
                name="credential_by_pause",
            ),
        ]

    def get_absolute_url(self) -> str:
        return reverse("credential", args=[self.pk])

    @property
    def limits(self) -> Limits:
        return Limits(*(getattr(self, name) for name in LIMIT_FIELDS))

    @property
    def ended(self) -> Reason | None:
        return why_ended(self.revoked_at, self.expires_at, self.owner.is_active, self.owner.ends_at)

    @property
    def status(self) -> str:
        soon = self.expires_at and self.expires_at <= timezone.now() + EXPIRY_NOTICE
        if self.paused_by and not self.ended:
            return "paused"
        return self.ended or ("expiring" if soon else "active")


class KeySecret(db.Model):
    """A key has one of these, and more during the overlaps of rotations."""

    digest = db.CharField(primary_key=True, max_length=64)
    credential = db.ForeignKey(Credential, db.CASCADE, related_name="secrets")
    fragment = db.CharField(max_length=16, db_index=True)
    created_at = db.DateTimeField(default=timezone.now)
    # Set by a rotation or a leak report. Otherwise the secret ends with its credential.
    ends_at = db.DateTimeField(null=True)
    leaked_at = db.DateTimeField(null=True)


class ApiTokenQuerySet(db.QuerySet["ApiToken"]):
    def live(self) -> Self:
        owner = {"owner__is_admin": True, "owner__is_active": True}
        live = self.filter(revoked_at=None, expires_at__gt=timezone.now(), **owner)
        return live.exclude(owner__ends_at__lte=timezone.now())


class ApiToken(db.Model):
    """An admin's token for the management API. It is no credential, and never works at /mcp."""

    id = db.CharField(primary_key=True, max_length=20)
    owner = db.ForeignKey(settings.AUTH_USER_MODEL, db.PROTECT, related_name="api_tokens")
    name = db.CharField(max_length=LONGEST_NAME)
    digest = db.CharField(max_length=64, unique=True)
    fragment = db.CharField(max_length=16)
    read_only = db.BooleanField(default=False)
    created_at = db.DateTimeField(default=timezone.now)
    expires_at = db.DateTimeField()
    # To the minute.
    used_at = db.DateTimeField(null=True)
    revoked_at = db.DateTimeField(null=True)

    objects: ClassVar = ApiTokenQuerySet.as_manager()

    @property
    def label(self) -> str:
        """How events name it."""
        return f"API token {self.pk} “{self.name}” of {self.owner.email}"[:254]

    @property
    def status(self) -> str:
        owner = self.owner
        return (
            why_ended(self.revoked_at, self.expires_at, owner.is_active, owner.ends_at) or "active"
        )
