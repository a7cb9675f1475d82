"""Notices, the people and destinations that get them, and each attempt to deliver one."""

import uuid

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

from studio.accounts.models import Team
from studio.core.fields import EncryptedJSONField, JSONTextField, Words, WordsField
from studio.core.public_url import base_url


class Notice(models.Model):
    """Something worth telling. It holds no secret, prompt or arguments."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    at = models.DateTimeField(default=timezone.now, db_index=True)
    kind = models.CharField(max_length=30)
    title = models.TextField()
    body = models.TextField(blank=True)
    # Of the page with the details.
    path = models.TextField()
    # The ids of what it is about, for a webhook.
    facts = JSONTextField(default=dict)
    # A second notice with the same value is not made.
    once = models.CharField(max_length=120, null=True, unique=True)  # noqa: DJ001

    @property
    def url(self) -> str:
        return base_url() + self.path


class InboxEntry(models.Model):
    """A notice in one person's dashboard."""

    notice = models.ForeignKey(Notice, models.CASCADE, related_name="+")
    person = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    read = models.BooleanField(default=False)

    class Meta:
        indexes = [
            models.Index(fields=["person", "id"], condition=models.Q(read=False), name="unread")
        ]


class Destination(models.Model):
    """A webhook, or a service that Apprise reaches."""

    name = models.CharField(max_length=60, unique=True)
    # Holds `url` and, for a webhook, `secret`. The URL is often a secret itself.
    private = EncryptedJSONField()
    is_webhook = models.BooleanField()
    # Where it leads, without anything secret: a webhook's origin, or a service's name.
    label = models.CharField(max_length=300)
    # With one, it hears only of that team. Without, it hears of everything.
    team = models.ForeignKey(Team, models.PROTECT, null=True, related_name="destinations")
    # None for every topic.
    events: WordsField[Words | None] = WordsField(null=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["name"]

    def get_absolute_url(self) -> str:
        return reverse("admin-destination", args=[self.name])


class DeliveryState(models.TextChoices):
    WAITING = "waiting"
    DELIVERED = "delivered"
    FAILED = "failed"


class Delivery(models.Model):
    """One notice on its way to a destination or, by mail, to a person."""

    notice = models.ForeignKey(Notice, models.CASCADE, related_name="+")
    # Unconstrained, so that removing a destination cannot fail the change that caused a notice.
    destination = models.ForeignKey(
        Destination, models.CASCADE, null=True, related_name="deliveries", db_constraint=False
    )
    person = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+", db_index=False
    )
    state = models.CharField(max_length=9, choices=DeliveryState, default=DeliveryState.WAITING)
    # Of the next attempt, or the end of the lease on the current one. None once it has ended.
    due_at = models.DateTimeField(null=True, default=timezone.now)
    attempts = models.PositiveSmallIntegerField(default=0)
    tried_at = models.DateTimeField(null=True)
    problem = models.CharField(max_length=300, blank=True)

    class Meta:
        indexes = [
            models.Index(
                fields=["destination", "due_at"],
                condition=models.Q(due_at__isnull=False),
                name="delivery_due",
            )
        ]

    @property
    def status(self) -> str:
        return "retrying" if self.problem and self.state == DeliveryState.WAITING else self.state


class Outage(models.Model):
    """Something that admins were told is down. The row goes when they are told that it is back."""

    subject = models.CharField(primary_key=True, max_length=80)
    since = models.DateTimeField(default=timezone.now)
