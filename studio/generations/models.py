"""Database models for the catalog and for generations, whose rows hold all of a job's state."""

import uuid
from datetime import datetime, timedelta
from functools import cached_property
from typing import Literal

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from django.utils.text import slugify

from studio.core.fields import EncryptedJSONField, JSONTextField, Words, WordsField
from studio.credentials.models import Credential

RESERVATION = timedelta(hours=1)
LONGEST_TITLE = 100


class Media(models.TextChoices):
    IMAGE = "image"
    AUDIO = "audio"
    VIDEO = "video"


class Authentication(models.TextChoices):
    """How a model's secret is sent."""

    BEARER = "bearer", "A bearer token"
    API_KEY = "api-key", "An api-key header, as for Azure"
    KEY = "key", "Authorization: Key, as for fal"
    BASIC = "basic", "Basic authentication, with the secret as user:password"


class SizeFields(models.TextChoices):
    """How a size is sent to an OpenAI-compatible server."""

    SIZE = "size", "One size field"
    WIDTH_HEIGHT = "width-height", "Width and height fields, as for Together"


class MediaModel(models.Model):
    """A model that people can order from: an engine, its settings and a price."""

    id = models.SlugField(primary_key=True, max_length=60)
    name = models.CharField(max_length=100)
    description = models.CharField(max_length=500, blank=True)
    engine = models.CharField(max_length=40)
    output = models.CharField(max_length=5, choices=Media, default=Media.IMAGE)
    credits = models.PositiveIntegerField(default=1)
    enabled = models.BooleanField(default=True)
    concurrency = models.PositiveIntegerField(default=2)
    time_limit = models.PositiveIntegerField(default=600)

    url = models.CharField(max_length=500, blank=True)
    remote_model = models.CharField(max_length=200, blank=True)
    encrypted_secret = models.TextField(blank=True)
    secret_env = models.CharField(max_length=100, blank=True)
    auth = models.CharField(max_length=10, choices=Authentication, default=Authentication.BEARER)
    accepts_input = models.BooleanField(default=False)
    needs_input = models.BooleanField(default=False)
    sizes: WordsField[Words] = WordsField(default=(), blank=True)
    # If blank, it is chosen from the engine's address.
    size_fields = models.CharField(max_length=12, choices=SizeFields, blank=True)
    # In characters. None leaves it to the engine.
    prompt_limit = models.PositiveIntegerField(null=True, blank=True)
    # Each option's allowed values. The first is its default.
    options = models.JSONField(default=dict, blank=True)
    # Encrypted, because some nodes take an API key as an input.
    workflow = EncryptedJSONField(default=dict, blank=True)
    # For each role, such as the prompt or the mask, the engine's inputs that take it.
    bindings = models.JSONField(default=dict, blank=True)
    # A hosted model's own description of its inputs, as `engines.schemas` keeps it.
    remote_schema = JSONTextField(default=dict, blank=True)
    # How many images an edit may have, the mask included. None leaves it to the engine.
    most_inputs = models.PositiveSmallIntegerField(null=True, blank=True)

    class Meta:
        ordering = ["id"]

    @property
    def input_image(self) -> Literal["none", "optional", "required"]:
        return "required" if self.needs_input else "optional" if self.accepts_input else "none"

    @input_image.setter
    def input_image(self, value: str) -> None:
        self.accepts_input, self.needs_input = value != "none", value == "required"


class EngineHealth(models.Model):
    """What the checks of a model's engine have found."""

    model = models.OneToOneField(
        MediaModel, models.CASCADE, primary_key=True, related_name="health"
    )
    checked_at = models.DateTimeField(default=timezone.now)
    # In a row.
    failed_checks = models.PositiveIntegerField(default=0)
    down_since = models.DateTimeField(null=True)
    # For admins.
    cause = models.CharField(max_length=300, blank=True)


class Status(models.TextChoices):
    RESERVED = "reserved"
    QUEUED = "queued"
    PROCESSING = "processing"
    COMPLETED = "completed"
    FAILED = "failed"
    CANCELLED = "cancelled"


UNSTARTED = (Status.RESERVED, Status.QUEUED)
UNFINISHED = (*UNSTARTED, Status.PROCESSING)


class Generation(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, db_index=False)
    # None when a person ordered it by hand.
    credential = models.ForeignKey(Credential, models.PROTECT, null=True, db_index=False)
    model_id = models.CharField(max_length=60)
    credits = models.PositiveIntegerField()
    status = models.CharField(max_length=10, choices=Status)
    progress = models.PositiveSmallIntegerField(default=0)
    error = models.CharField(max_length=500, blank=True)
    # The engine's own error text, shown only to admins.
    engine_error = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)
    # A deleted generation keeps its row, since the ledger and the idempotency key refer to it.
    deleted = models.BooleanField(default=False)

    idempotency_key = models.CharField(max_length=200, blank=True)
    request_digest = models.CharField(max_length=64, blank=True)

    # The position in its model's queue, assigned so that people take turns.
    turn = models.PositiveBigIntegerField(default=0)
    # Incremented by each claim, so that a worker that lost its lease can write nothing.
    attempt = models.PositiveSmallIntegerField(default=0)
    # How many of those claims ended because the worker died.
    crashes = models.PositiveSmallIntegerField(default=0)
    # If it is None while the status is processing, the job is waiting for a worker to resume it.
    lease_until = models.DateTimeField(null=True)
    # A request may have reached the engine, so it must not be sent again.
    submitted = models.BooleanField(default=False)
    unstoppable = models.BooleanField(default=False)
    # For a job that cannot be stopped at will: whether its engine can be asked to, and has been.
    may_request_cancel = models.BooleanField(default=False)
    cancel_requested = models.BooleanField(default=False)
    remote_id = models.TextField(blank=True)
    sent_at = models.DateTimeField(null=True)
    # It waits at its engine with no worker, lease or thread. `parking` watches it.
    parked = models.BooleanField(default=False)

    title = models.CharField(max_length=LONGEST_TITLE, blank=True, default="")
    # How many outputs were ordered. `credits` is for all, and in the end for those delivered.
    count = models.PositiveSmallIntegerField(default=1)
    aspect_ratio = models.CharField(max_length=12, blank=True)
    options = models.JSONField(default=dict)
    prompt = models.TextField(blank=True)
    # What `queries.searchable` makes of its title and prompt.
    search_text = models.TextField(blank=True, default="")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["idempotency_key", "credential"],
                condition=Q(idempotency_key__gt=""),
                name="one_generation_for_a_key",
            )
        ]
        indexes = [
            models.Index(fields=["owner", "created_at", "id"], name="gen_by_owner"),
            models.Index(fields=["owner", "status", "created_at", "id"], name="gen_by_status"),
            models.Index(fields=["owner", "model_id", "created_at", "id"], name="gen_by_model"),
            models.Index(
                fields=["credential", "owner", "created_at", "id"], name="gen_by_credential"
            ),
            models.Index(fields=["status", "model_id", "turn"], name="gen_queue"),
            models.Index(
                fields=["lease_until"], condition=Q(lease_until__isnull=False), name="gen_leased"
            ),
            models.Index(
                fields=["model_id", "finished_at"],
                condition=Q(engine_error__gt=""),
                name="gen_engine_errors",
            ),
        ]

    def get_absolute_url(self) -> str:
        return reverse("generation", args=[self.pk])

    @property
    def unfinished(self) -> bool:
        return self.status in UNFINISHED

    @property
    def cancellable(self) -> bool:
        askable = self.may_request_cancel and not self.cancel_requested
        return self.unfinished and (askable or not self.unstoppable)

    @property
    def stage(self) -> str:
        """A value that changes whenever a page that shows this generation needs refreshing."""
        return f"{self.status}-{self.progress}-{self.unstoppable:d}{self.cancel_requested:d}"

    @property
    def reserved_until(self) -> datetime:
        return self.created_at + RESERVATION

    @property
    def option_list(self) -> list[tuple[str, object]]:
        return list(self.options.items())

    @property
    def label(self) -> str:
        return self.title or self.model_id

    @property
    def stem(self) -> str:
        """What its downloads are named after."""
        return slugify(self.title, allow_unicode=True)[:60] or f"{self.model_id}-{self.pk.hex[:8]}"

    @cached_property
    def inputs(self) -> list["GenerationFile"]:
        return [file for file in self.files.all() if file.role == Role.INPUT]

    @cached_property
    def outputs(self) -> list["GenerationFile"]:
        """Those that are still stored."""
        files = self.files.all() if self.status == Status.COMPLETED else ()
        return [file for file in files if file.role == Role.OUTPUT]

    @property
    def named_inputs(self) -> dict[str, "GenerationFile"]:
        """Each under a name that tells it from the others, like "mask" or "references-2"."""
        names = [file.input_name for file in self.inputs]
        return {
            f"{name}-{names[:place].count(name)}" if names.count(name) > 1 else name: file
            for place, (name, file) in enumerate(zip(names, self.inputs, strict=True), 1)
        }

    @property
    def awaited_inputs(self) -> dict[str, "GenerationFile"]:
        return {name: file for name, file in self.named_inputs.items() if not file.name}


class Role(models.TextChoices):
    INPUT = "input"
    OUTPUT = "output"


class GenerationFile(models.Model):
    """An input or an output. The row goes when its file is deleted."""

    generation = models.ForeignKey(Generation, models.CASCADE, related_name="files", db_index=False)
    role = models.CharField(max_length=6, choices=Role)
    # From 1, among the generation's files of its role.
    number = models.PositiveSmallIntegerField(default=1)
    # Which of the model's inputs it is, such as "mask".
    input_name = models.CharField(max_length=20, blank=True)
    # In storage. It is blank while an upload is awaited.
    name = models.CharField(max_length=200, blank=True)
    # Of an awaited upload, "image/*" or "audio/*".
    content_type = models.CharField(max_length=40)
    # The format in which an input came.
    original_format = models.CharField(max_length=10, blank=True)
    size = models.PositiveBigIntegerField(default=0)
    # A small picture of an image, or a still of a video.
    preview_name = models.CharField(max_length=200, blank=True)
    seconds = models.FloatField(null=True)
    # Of an input image, in pixels, or 0 if unknown.
    width = models.PositiveIntegerField(default=0)
    height = models.PositiveIntegerField(default=0)
    # When its generation ended, from which its retention is counted.
    kept_since = models.DateTimeField(null=True)

    class Meta:
        ordering = ["role", "number"]
        constraints = [
            models.UniqueConstraint(
                fields=["generation", "role", "number"], name="one_file_a_place"
            )
        ]
        indexes = [models.Index(fields=["role", "kept_since"], name="file_by_age")]

    @property
    def media(self) -> str:
        return self.content_type.partition("/")[0]

    @property
    def filename(self) -> str:
        """For a download: its generation's title, and its number if there are several."""
        made = self.generation
        number = f"-{self.number}" if len(made.outputs) > 1 else ""
        return f"{made.stem}{number}.{self.name.rpartition('.')[2]}"


class Font(models.Model):
    """A font file that an admin added.

    It is in the database so that all machines and backups have it.
    """

    id = models.CharField(primary_key=True, max_length=64)  # The SHA-256 of its content.
    family = models.CharField(max_length=100)
    styles = models.CharField(max_length=200)
    content = models.BinaryField()
    added_at = models.DateTimeField(default=timezone.now)

    @property
    def name(self) -> str:
        return f"{self.family} {self.styles}"


class StorageUse(models.Model):
    """The total size of a person's stored inputs and outputs."""

    owner = models.OneToOneField(settings.AUTH_USER_MODEL, models.PROTECT, primary_key=True)
    bytes = models.BigIntegerField(default=0)


class Worker(models.Model):
    """A job worker's latest heartbeat."""

    name = models.CharField(primary_key=True, max_length=200)
    seen_at = models.DateTimeField()

    @classmethod
    def alive(cls) -> "models.QuerySet[Worker]":
        return cls.objects.filter(seen_at__gt=timezone.now() - timedelta(seconds=30))
