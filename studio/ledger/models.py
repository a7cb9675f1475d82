"""The ledger's rows. Its constraints hold even if the code above them is wrong."""

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils import timezone


class Account(models.Model):
    """The running sum of a person's entries. The columns cannot go below zero."""

    owner = models.OneToOneField(settings.AUTH_USER_MODEL, models.PROTECT, primary_key=True)
    balance = models.PositiveBigIntegerField(default=0)
    held = models.PositiveBigIntegerField(default=0)


class EntryKind(models.TextChoices):
    GRANT = "grant"
    HOLD = "hold"
    SPEND = "spend"
    REFUND = "refund"
    CORRECTION = "correction"


# Begins the note of an entry for a server's tool. A generation's note is its model's id.
TOOL_CALL_NOTE = "Call to "


class Entry(models.Model):
    account = models.ForeignKey(Account, models.PROTECT, related_name="entries")
    kind = models.CharField(max_length=10, choices=EntryKind)
    amount = models.PositiveBigIntegerField()
    balance_after = models.PositiveBigIntegerField()
    # Ties a hold to the spend or refund that settles it.
    reference = models.UUIDField(null=True, db_index=True)
    spender = models.CharField(max_length=20, blank=True)
    note = models.CharField(max_length=300, blank=True)
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["reference"], condition=Q(kind="hold"), name="held_once"
            ),
            models.UniqueConstraint(
                fields=["reference"], condition=Q(kind__in=["spend", "refund"]), name="settled_once"
            ),
        ]

    @property
    def is_for_generation(self) -> bool:
        return self.reference is not None and not self.note.startswith(TOOL_CALL_NOTE)


class DailySpend(models.Model):
    """What a spender has held or spent, by the UTC day of the hold. Budgets are sums of these."""

    spender = models.CharField(max_length=20)
    day = models.DateField()
    credits = models.PositiveBigIntegerField(default=0)
    # What those who share its budget spent that day. It counts for the budget alone.
    carried = models.PositiveBigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["spender", "day"], name="one_spend_a_day")]
        indexes = [models.Index(fields=["day", "spender", "credits"], name="spend_by_day")]


class SharedBudget(models.Model):
    """Spenders in the same pool have all of the pool's spending counted against their budgets."""

    spender = models.CharField(max_length=20, primary_key=True)
    pool = models.CharField(max_length=20, db_index=True)
