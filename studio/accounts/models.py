"""People, teams, the settings that hold for everyone, and the forms that browsers have sent."""

import secrets
from datetime import date, timedelta
from typing import ClassVar, Self

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models
from django.db.models.functions import Lower
from django.urls import reverse
from django.utils import timezone
from django.utils.crypto import salted_hmac

from studio.core.fields import FoldedNameField, JSONTextField, Words, WordsField
from studio.scopes import BUILT_IN_SCOPES

LONGEST_KEY_DAYS = 3650
NOTICE_SHOWN_FOR = timedelta(days=14)


def new_salt() -> str:
    return secrets.token_hex(16)


class TeamManager(models.Manager["Team"]):
    def live(self) -> models.QuerySet["Team"]:
        return self.filter(removed_at=None).order_by(Lower("name"))


class Team(models.Model):
    name = models.CharField(max_length=60)
    folded_name = FoldedNameField()
    # The rules that it sets, by name. `accounts.rules` says which there are.
    rules = JSONTextField(default=dict)
    # On what its members hold and spend together in a UTC month.
    monthly_cap = models.PositiveBigIntegerField(null=True)
    # In the identity provider's groups claim. If blank, the team's name is matched.
    group = models.CharField(max_length=255, blank=True)
    # The row stays, since past spending stays with it.
    removed_at = models.DateTimeField(null=True)

    objects: ClassVar[TeamManager] = TeamManager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["folded_name"], condition=models.Q(removed_at=None), name="one_team_a_name"
            )
        ]

    def get_absolute_url(self) -> str:
        return reverse("team", args=[self.pk])


class User(AbstractBaseUser):
    # For a service account, its name, which has no @.
    email = models.EmailField(unique=True)
    is_active = models.BooleanField(default=True)
    is_admin = models.BooleanField(default=False)
    is_service = models.BooleanField(default=False, db_default=False)
    team = models.ForeignKey(Team, models.PROTECT, null=True, related_name="members")
    # Of the team that they are in.
    is_lead = models.BooleanField(default=False, db_default=False)
    ends_at = models.DateTimeField(null=True)
    own_rules = JSONTextField(default=dict)
    # Copies of the rules in force, so that no request needs a join. `flows.rules` keeps them.
    ceiling: WordsField[Words] = WordsField(default=BUILT_IN_SCOPES)
    allowed_models: WordsField[Words | None] = WordsField(null=True)
    allowance = models.PositiveBigIntegerField(null=True)
    ask_first: WordsField[Words] = WordsField(default=())
    ask_above = models.PositiveIntegerField(null=True)
    lead_answers = models.BooleanField(default=False, db_default=False)
    team_name = models.CharField(max_length=60, blank=True, default="")
    rules_from_team: WordsField[Words] = WordsField(default=())
    # The names of the servers with a working link of theirs, copied here for the same reason.
    linked_servers: WordsField[Words] = WordsField(default=())
    # The topics of the notices that they get only in the dashboard.
    muted_mail: WordsField[Words] = WordsField(default=())
    created_at = models.DateTimeField(default=timezone.now)
    # A new salt ends every browser session and one-time link.
    salt = models.CharField(max_length=32, default=new_salt)
    # Tells of a reset. It cannot be dismissed, or the admin who made it could hide it.
    notice = models.TextField(blank=True)
    notice_at = models.DateTimeField(null=True)
    deactivation_reason = models.CharField(max_length=300, blank=True)

    objects: ClassVar[BaseUserManager[Self]] = BaseUserManager()

    USERNAME_FIELD = "email"

    @property
    def has_ended(self) -> bool:
        """Whether their end date has passed. The scheduler deactivates them a moment later."""
        return self.ends_at is not None and self.ends_at <= timezone.now()

    @property
    def last_day(self) -> date | None:
        return (self.ends_at - timedelta.resolution).date() if self.ends_at else None

    @property
    def current_notice(self) -> str:
        recent = self.notice_at and self.notice_at > timezone.now() - NOTICE_SHOWN_FOR
        return self.notice if recent else ""

    @property
    def only_invited(self) -> bool:
        """Whether they have yet to set a password or sign in."""
        # A reset ends a password too, and leaves a notice.
        return not (self.last_login or self.notice_at or self.has_usable_password())

    def get_session_auth_hash(self) -> str:
        return salted_hmac("session", self.password + self.salt, algorithm="sha256").hexdigest()


class Policy(models.Model):
    """The single row of settings that admins change in the browser."""

    open_registration = models.BooleanField(default=True)
    fetch_documents = models.BooleanField(default=True)
    require_second_factor = models.BooleanField(default=False)
    longest_key_days = models.PositiveIntegerField(default=LONGEST_KEY_DAYS)
    keep_outputs_days = models.PositiveIntegerField(null=True, blank=True)
    keep_inputs_days = models.PositiveIntegerField(null=True, blank=True, default=7)
    storage_quota_mb = models.PositiveIntegerField(null=True, blank=True, default=10 * 1024)
    default_ceiling: WordsField[Words] = WordsField(default=BUILT_IN_SCOPES, editable=False)
    default_models: WordsField[Words | None] = WordsField(null=True, blank=True)
    default_allowance = models.PositiveBigIntegerField(null=True, blank=True)
    own_keys = models.BooleanField(default=True, db_default=True)
    default_ask_first: WordsField[Words] = WordsField(default=(), blank=True)
    default_ask_above = models.PositiveIntegerField(null=True, blank=True)
    lead_answers = models.BooleanField(default=False, db_default=False)
    # The hosts from which a generation's input may be fetched.
    input_hosts: WordsField[Words] = WordsField(default=(), blank=True)
    # For each tool that asks first for everyone, who answers. The registry carries it.
    tool_approvals = JSONTextField(default=dict, editable=False)
    # What a credit is worth, for the Spending page and its export.
    credit_value = models.DecimalField(max_digits=12, decimal_places=6, null=True, blank=True)
    currency = models.CharField(max_length=3, default="USD")
    secret_fingerprint = models.CharField(max_length=64, editable=False)
    # Raised whenever the tools change, which makes every process load its registry again.
    registry_version = models.PositiveIntegerField(default=0, db_default=0, editable=False)

    @classmethod
    def current(cls) -> "Policy":
        return cls.objects.get()

    @classmethod
    def lock(cls) -> "Policy":
        """Locks the row, which also serialises the changes that must leave an admin in place."""
        return cls.objects.select_for_update().get()


class Submission(models.Model):
    """A form that was sent, kept so that sending it again changes nothing."""

    class State(models.TextChoices):
        RUNNING = "running"
        DONE = "done"
        REFUSED = "refused"

    # A keyed hash of all that was sent.
    id = models.CharField(primary_key=True, max_length=64)
    state = models.CharField(max_length=8, choices=State, default=State.RUNNING)
    at = models.DateTimeField(default=timezone.now, db_index=True)
    # Encrypted with a key that only the same submission can give, since it may show a secret.
    response = models.TextField(blank=True)
