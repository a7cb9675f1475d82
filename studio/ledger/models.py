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
    # The first day of the last month in which an allowance applied, and its highest figure then.
    allowance_month = models.DateField(null=True)
    allowance_applied = models.PositiveBigIntegerField(default=0, db_default=0)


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
    # Ties a hold to the spend or refund that settles it. A named grant has one too.
    reference = models.UUIDField(null=True, db_index=True)
    # True for the refund of what a spend left of its hold, and otherwise null.
    is_remainder = models.BooleanField(null=True)
    spender = models.CharField(max_length=20, blank=True)
    # The team that the person was in when the credits were held. 0 for none.
    team_id = models.PositiveBigIntegerField(default=0, db_default=0)
    note = models.CharField(max_length=300, blank=True)
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["reference"], condition=Q(kind="hold"), name="held_once"
            ),
            models.UniqueConstraint(
                fields=["reference"],
                condition=Q(kind__in=["spend", "refund"], is_remainder=None),
                name="settled_once",
            ),
            models.UniqueConstraint(
                fields=["reference"], condition=Q(is_remainder=True), name="one_remainder"
            ),
        ]

    @property
    def is_for_work(self) -> bool:
        return self.kind not in (EntryKind.GRANT, EntryKind.CORRECTION)

    @property
    def is_for_generation(self) -> bool:
        return self.is_for_work and not self.note.startswith(TOOL_CALL_NOTE)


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


class MemberSpend(models.Model):
    """What one member has held or spent for a team, by the month of the hold. Caps sum these."""

    team_id = models.PositiveBigIntegerField()
    month = models.DateField()
    owner_id = models.PositiveBigIntegerField()
    credits = models.PositiveBigIntegerField(default=0)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["team_id", "month", "owner_id"], name="one_a_member")
        ]


class SpendTotal(models.Model):
    """A sum of spend entries, kept so that a report costs the same at any size of ledger."""

    # What it is split by, and over what time. `spend_totals` says which there are.
    split = models.CharField(max_length=10)
    period = models.CharField(max_length=5)
    start = models.DateField()
    # Each is 0, or blank, where it is none or is not split by.
    team_id = models.PositiveBigIntegerField()
    owner_id = models.PositiveBigIntegerField()
    key = models.CharField(max_length=300)
    credits = models.PositiveBigIntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["split", "period", "start", "team_id", "owner_id", "key"], name="one_total"
            )
        ]
        indexes = [
            models.Index(fields=["owner_id", "split", "period", "start"], name="totals_by_owner")
        ]
