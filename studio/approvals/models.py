"""The row of one approval."""

from datetime import timedelta
from typing import ClassVar, Self

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from studio.activity.models import LONGEST_TOOL_NAME
from studio.core import crypto
from studio.credentials.models import Credential

LIFETIME = timedelta(hours=1)
LONGEST_REASON = 300
_PURPOSE = "approval arguments"


class State(models.TextChoices):
    PENDING = "pending"
    APPROVED = "approved"
    USED = "used"
    DENIED = "denied"
    LAPSED = "lapsed"
    VOID = "void"


# Its call may yet run, and its arguments are kept.
OPEN = (State.PENDING, State.APPROVED)


class ApprovalQuerySet(models.QuerySet["Approval"]):
    def pending(self) -> Self:
        return self.filter(state=State.PENDING, expires_at__gt=timezone.now())

    def in_play(self) -> Self:
        """Returns those that are open, or stand for more calls. Some may have run out of time."""
        return self.filter(in_play=True)

    def end(self, state: State, **changes: object) -> int:
        """Ends them, and erases their arguments."""
        ended = {"state": state, "in_play": False, "standing_until": None, **changes}
        return self.update(**ended, encrypted_arguments="")


class Approval(models.Model):
    # It is in a link, but it is no secret: answering takes a sign-in.
    id = models.CharField(primary_key=True, max_length=20)
    credential = models.ForeignKey(Credential, models.PROTECT, related_name="+", db_index=False)
    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, related_name="+", db_index=False
    )
    tool = models.CharField(max_length=LONGEST_TOOL_NAME)
    # Of the tool's definition and scope when it was asked.
    definition_digest = models.CharField(max_length=64)
    # Keyed, so that short arguments cannot be guessed from it.
    call_digest = models.CharField(max_length=64)
    encrypted_arguments = models.TextField(blank=True)
    price = models.PositiveIntegerField()
    answerer = models.CharField(max_length=5)
    state = models.CharField(max_length=8, choices=State, default=State.PENDING)
    in_play = models.BooleanField(default=True)
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()
    answered_at = models.DateTimeField(null=True)
    answered_by = models.CharField(max_length=254, blank=True)
    # Until then it covers every call of its tool, up to its price.
    standing_until = models.DateTimeField(null=True)
    used_at = models.DateTimeField(null=True)
    # Of a denial, or why it became void. The assistant is told it.
    reason = models.CharField(max_length=LONGEST_REASON, blank=True)

    objects: ClassVar = ApprovalQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["credential", "call_digest"],
                condition=Q(state__in=OPEN),
                name="one_open_approval_a_call",
            )
        ]
        indexes = [
            models.Index(fields=["credential", "call_digest"], name="approval_by_call"),
            models.Index(fields=["owner", "created_at"], name="approval_by_owner"),
            models.Index(fields=["created_at", "id"], name="approval_by_time"),
            models.Index(fields=["state", "expires_at"], name="approval_by_state"),
            models.Index(fields=["credential"], condition=Q(in_play=True), name="approval_in_play"),
        ]

    def get_absolute_url(self) -> str:
        return reverse("approval", args=[self.pk])

    @property
    def status(self) -> str:
        """Its state, which is lapsed from the moment that its time is up."""
        lapsed = self.state in OPEN and self.expires_at <= timezone.now()
        return State.LAPSED.value if lapsed else self.state

    @property
    def is_standing(self) -> bool:
        return self.standing_until is not None and self.standing_until > timezone.now()

    @property
    def arguments(self) -> str | None:
        """As JSON, or None once it has ended."""
        return crypto.decrypt(self.encrypted_arguments, _PURPOSE) if self.status in OPEN else None

    @arguments.setter
    def arguments(self, text: str) -> None:
        self.encrypted_arguments = crypto.encrypt(text, _PURPOSE)
