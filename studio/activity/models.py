"""Rows of history. They name credentials by id and outlive whatever they describe."""

from django.conf import settings
from django.db import models
from django.utils import timezone

from studio.reasons import Outcome, Reason

# The most that MCP allows.
LONGEST_TOOL_NAME = 128
ANY_REQUEST = "*"
LIST_TOOLS = "tools/list"
PREVIOUS_SECRET = "previous secret"  # noqa: S105


class Event(models.Model):
    """A change to a credential, person, client, model, setting or balance."""

    at = models.DateTimeField(default=timezone.now)
    action = models.CharField(max_length=40)
    subject = models.CharField(max_length=255, db_index=True)
    summary = models.TextField()
    # The person concerned, who may read it. Without one it is for admins alone.
    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+", db_index=False
    )
    actor = models.CharField(max_length=254)
    address = models.CharField(max_length=45, blank=True)

    class Meta:
        indexes = [
            models.Index(fields=["at"], name="event_by_time"),
            models.Index(fields=["owner", "at"], name="event_by_owner"),
            models.Index(fields=["actor", "at"], name="event_by_actor"),
        ]


# A query must repeat this condition for the database to use the indexes that have it.
NOT_OK = ~models.Q(outcome="ok")


class Call(models.Model):
    """One request to the endpoint. It holds no text that the caller chose."""

    at = models.DateTimeField()
    credential_id = models.CharField(max_length=20, blank=True)
    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.DO_NOTHING,
        null=True,
        related_name="+",
        db_constraint=False,
        db_index=False,
    )
    tool = models.CharField(max_length=LONGEST_TOOL_NAME, blank=True)
    outcome = models.CharField(max_length=8, choices=Outcome.choices())
    reason = models.CharField(max_length=24, blank=True)
    duration_ms = models.FloatField()
    generation_id = models.CharField(max_length=36, null=True)  # noqa: DJ001
    model_id = models.CharField(max_length=60, null=True)  # noqa: DJ001
    # What the call held for a generation, or spent on a server's tool.
    credits = models.PositiveIntegerField(null=True)
    address = models.CharField(max_length=45, blank=True)

    class Meta:
        indexes = [
            models.Index(fields=["at"], name="call_by_time"),
            models.Index(fields=["credential_id", "at"], name="call_by_credential"),
            models.Index(fields=["owner", "at"], name="call_by_owner"),
            models.Index(fields=["tool", "at"], name="call_by_tool"),
            # Wide, so that a second filter passes over a row without reading it.
            models.Index(
                fields=["outcome", "at", "tool", "credential_id"],
                condition=NOT_OK,
                name="call_not_ok",
            ),
            models.Index(
                fields=["owner", "outcome", "at"], condition=NOT_OK, name="call_not_ok_by_owner"
            ),
        ]

    @property
    def explanation(self) -> str:
        return self.reason and Reason(self.reason).explanation


class Tally(models.Model):
    """How often something with a name happened to one credential on one day."""

    credential_id = models.CharField(max_length=20, blank=True)
    name = models.CharField(max_length=LONGEST_TOOL_NAME)
    day = models.DateField()
    count = models.PositiveIntegerField()
    first_at = models.DateTimeField()
    last_at = models.DateTimeField()

    class Meta:
        abstract = True
        constraints = [
            models.UniqueConstraint(
                fields=["credential_id", "name", "day"], name="one_%(class)s_a_day"
            )
        ]


class Use(Tally):
    """Named for what the credential relied on: a tool, or one of the names at the top."""

    class Meta(Tally.Meta):
        indexes = [models.Index(fields=["name", "day"], name="use_by_name")]


class RefusalTally(Tally):
    """Named for the reason."""

    class Meta(Tally.Meta):
        indexes = [
            models.Index(fields=["day", "credential_id", "name", "count"], name="refusals_by_day")
        ]

    @property
    def explanation(self) -> str:
        return Reason(self.name).explanation


class KeyNetwork(models.Model):
    """A network from which a key has been used."""

    credential_id = models.CharField(max_length=20)
    network = models.CharField(max_length=50)
    first_at = models.DateTimeField()
    # Whether its owner has been told of it, or need not be.
    announced = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["credential_id", "network"], name="one_row_a_network")
        ]
        indexes = [
            models.Index(fields=["id"], condition=models.Q(announced=False), name="network_new")
        ]
