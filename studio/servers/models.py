"""Servers, their tools, people's accounts at them, and the rows of calls in flight."""

from functools import cached_property
from typing import Any

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

from studio.access.tool_spec import CATEGORIES, Category
from studio.core.fields import EncryptedJSONField, JSONTextField, Words
from studio.servers import definitions
from studio.servers.locations import Location

LONGEST_TIMEOUT_SECONDS = 3600
MOST_CALLS = 10_000
LARGEST_REPLY_MB = 64
HIGHEST_PRICE = 1_000_000


class Auth(models.TextChoices):
    """Whose account a call uses."""

    SHARED = "shared", "One account for everyone"
    PERSONAL = "personal", "Each person's own token"
    OAUTH = "oauth", "Each person signs in with OAuth"


class Server(models.Model):
    name = models.CharField(max_length=20, unique=True)
    # The fields of a `Location`. All are encrypted, since a URL or an argument can hold a secret.
    stored_location = EncryptedJSONField()
    auth = models.CharField(max_length=8, choices=Auth, default=Auth.SHARED)
    # Whether everyone uses one session, and so one process of a program.
    shared_session = models.BooleanField(default=False)
    timeout_seconds = models.PositiveIntegerField(default=120)
    # In each web process.
    most_calls = models.PositiveIntegerField(default=2000)
    largest_reply_mb = models.PositiveIntegerField(default=16)
    created_at = models.DateTimeField(default=timezone.now)
    # Raised by a change after which its sessions must end.
    revision = models.PositiveIntegerField(default=0)

    # Of the last reading of its tools, whether or not that worked.
    checked_at = models.DateTimeField(null=True)
    problem = models.TextField(blank=True)
    # Of the last reading that worked.
    synced_at = models.DateTimeField(null=True)
    protocol = models.CharField(max_length=10, blank=True)
    sync_due_at = models.DateTimeField(default=timezone.now)
    call_failed_at = models.DateTimeField(null=True)
    call_failure = models.TextField(blank=True)

    class Meta:
        ordering = ["name"]

    def get_absolute_url(self) -> str:
        return reverse("admin-server", args=[self.name])

    @cached_property
    def location(self) -> Location:
        return Location(**self.stored_location)

    @property
    def scopes(self) -> Words:
        return tuple(f"{self.name}:{category}" for category in CATEGORIES)

    @property
    def needs_link(self) -> bool:
        return self.auth != Auth.SHARED

    @property
    def health(self) -> str:
        if self.problem:
            return "failing"
        return "healthy" if self.synced_at else "needs a link"

    def reading_links(self) -> list["Link"]:
        """Returns the few accounts with which to try reading its tools, admins' first."""
        if self._state.adding or (self.auth == Auth.PERSONAL and self.location.secret):
            return []
        working = self.links.filter(works=True).select_related("owner")
        return list(working.order_by("-owner__is_admin", "linked_at")[:5])


class ServerTool(models.Model):
    server = models.ForeignKey(Server, models.CASCADE, related_name="tools")
    # As we list it. It never changes.
    name = models.CharField(max_length=64, unique=True)
    remote_name = models.TextField()
    # What the server says now. None once it no longer lists the tool.
    offered = JSONTextField(null=True)
    # Why what it says now cannot be accepted.
    flaw = models.TextField(blank=True)
    # What assistants are shown. None until an admin accepts the tool.
    accepted = JSONTextField(null=True)
    overruled_category = models.CharField(max_length=6, blank=True)
    left_out = models.BooleanField(default=False)
    price = models.PositiveIntegerField(default=0)
    # The versions of the registry at which it began to be served, stopped, began again, and so on.
    served_versions = JSONTextField(default=list)

    class Meta:
        ordering = ["name"]

    def get_absolute_url(self) -> str:
        return reverse("admin-tool", args=[self.name])

    @property
    def definition(self) -> dict[str, Any]:
        found: dict[str, Any] = self.accepted or self.offered or {}
        return found

    @property
    def hinted_category(self) -> Category:
        return definitions.category_of(self.definition)

    @property
    def category(self) -> Category:
        return next((c for c in CATEGORIES if c == self.overruled_category), self.hinted_category)

    @property
    def is_less_safe(self) -> bool:
        return bool(self.accepted and self.offered) and definitions.is_less_safe(
            self.offered, self.accepted
        )

    @property
    def offered_category(self) -> Category:
        """Its category once what the server says now is accepted.

        That is never a safer one, since credentials would gain it by the server's word alone.
        """
        hinted = definitions.category_of(self.offered)
        if self.is_less_safe:
            return max(self.category, hinted, key=CATEGORIES.index)
        return self.category

    @property
    def state(self) -> str:
        if self.left_out:
            return "left out"
        if self.offered is None:
            return "gone"
        if self.flaw:
            return "unusable"
        if self.accepted is None:
            return "new"
        if self.is_less_safe:
            return "less safe"
        return "accepted" if self.offered == self.accepted else "changed"

    @property
    def is_served(self) -> bool:
        return self.state in ("accepted", "changed")

    @property
    def awaits_review(self) -> bool:
        return self.state in ("new", "changed", "less safe")


def link_id(server_id: int, owner_id: int) -> str:
    return f"{server_id}:{owner_id}"


class Link(models.Model):
    """A person's own account at a server."""

    id = models.CharField(primary_key=True, max_length=41)
    server = models.ForeignKey(Server, models.CASCADE, related_name="links")
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="links")
    # Holds `token`, or the SDK's record of an OAuth `grant`.
    secret = EncryptedJSONField()
    # False once a grant can no longer be renewed.
    works = models.BooleanField(default=True)
    linked_at = models.DateTimeField(default=timezone.now)
    # The OAuth scopes that the server has since asked for, which the next linking requests.
    wanted_scopes = JSONTextField(default=list)


class OAuthRecord(models.Model):
    """What the SDK keeps beside a grant: a client's registration, or an unfinished sign-in."""

    id = models.CharField(primary_key=True, max_length=180)
    server = models.ForeignKey(Server, models.CASCADE, related_name="+")
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    value = EncryptedJSONField()
    expires_at = models.DateTimeField(null=True)


class StoredSession(models.Model):
    """A session at a server, kept here so that every web process uses the same one."""

    id = models.CharField(primary_key=True, max_length=64)
    server = models.ForeignKey(Server, models.CASCADE, related_name="+")
    session = EncryptedJSONField()
    opened_at = models.DateTimeField(default=timezone.now)


class PaidCall(models.Model):
    """A call in flight that holds credits. Its id is the hold's reference."""

    id = models.UUIDField(primary_key=True)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    # Its web process keeps moving this on. If that dies, the hold is refunded.
    renewed_at = models.DateTimeField(default=timezone.now)


class Cancellation(models.Model):
    """A client's notice that it has cancelled a request, which another process may be serving."""

    id = models.CharField(primary_key=True, max_length=64)
    at = models.DateTimeField()
