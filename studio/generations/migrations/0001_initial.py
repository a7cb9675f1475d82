import uuid

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import studio.core.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("credentials", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="MediaModel",
            fields=[
                ("id", models.SlugField(max_length=60, primary_key=True, serialize=False)),
                ("name", models.CharField(max_length=100)),
                ("description", models.CharField(blank=True, max_length=500)),
                ("engine", models.CharField(max_length=40)),
                (
                    "output",
                    models.CharField(
                        choices=[("image", "Image"), ("audio", "Audio"), ("video", "Video")],
                        default="image",
                        max_length=5,
                    ),
                ),
                ("credits", models.PositiveIntegerField(default=1)),
                ("enabled", models.BooleanField(default=True)),
                ("concurrency", models.PositiveIntegerField(default=2)),
                ("time_limit", models.PositiveIntegerField(default=600)),
                ("url", models.CharField(blank=True, max_length=500)),
                ("remote_model", models.CharField(blank=True, max_length=200)),
                ("encrypted_secret", models.TextField(blank=True)),
                ("secret_env", models.CharField(blank=True, max_length=100)),
                ("needs_input", models.BooleanField(default=False)),
                ("sizes", studio.core.fields.WordsField(blank=True, default=())),
                ("options", models.JSONField(blank=True, default=dict)),
                ("workflow", studio.core.fields.EncryptedJSONField(blank=True, default=dict)),
                ("bindings", models.JSONField(blank=True, default=dict)),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Worker",
            fields=[
                ("name", models.CharField(max_length=200, primary_key=True, serialize=False)),
                ("seen_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Generation",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("model_id", models.CharField(max_length=60)),
                ("credits", models.PositiveIntegerField()),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("reserved", "Reserved"),
                            ("queued", "Queued"),
                            ("processing", "Processing"),
                            ("completed", "Completed"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        max_length=10,
                    ),
                ),
                ("progress", models.PositiveSmallIntegerField(default=0)),
                ("error", models.CharField(blank=True, max_length=500)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("finished_at", models.DateTimeField(null=True)),
                ("deleted", models.BooleanField(default=False)),
                ("idempotency_key", models.CharField(blank=True, max_length=200)),
                ("request_digest", models.CharField(blank=True, max_length=64)),
                ("turn", models.PositiveBigIntegerField(default=0)),
                ("attempt", models.PositiveSmallIntegerField(default=0)),
                ("lease_until", models.DateTimeField(null=True)),
                ("submitted", models.BooleanField(default=False)),
                ("unstoppable", models.BooleanField(default=False)),
                ("remote_id", models.CharField(blank=True, max_length=200)),
                ("input_file", models.CharField(blank=True, max_length=200)),
                ("input_format", models.CharField(blank=True, max_length=10)),
                ("output_file", models.CharField(blank=True, max_length=200)),
                ("output_type", models.CharField(blank=True, max_length=40)),
                ("output_bytes", models.PositiveBigIntegerField(default=0)),
                ("preview_file", models.CharField(blank=True, max_length=200)),
                ("aspect_ratio", models.CharField(blank=True, max_length=12)),
                ("options", models.JSONField(default=dict)),
                ("prompt", models.TextField(blank=True)),
                (
                    "credential",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="credentials.credential",
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["owner", "created_at", "id"], name="gen_by_owner"),
                    models.Index(
                        fields=["owner", "status", "created_at", "id"], name="gen_by_status"
                    ),
                    models.Index(
                        fields=["owner", "model_id", "created_at", "id"], name="gen_by_model"
                    ),
                    models.Index(
                        fields=["credential", "owner", "created_at", "id"], name="gen_by_credential"
                    ),
                    models.Index(fields=["status", "model_id", "turn"], name="gen_queue"),
                    models.Index(
                        condition=models.Q(("lease_until__isnull", False)),
                        fields=["lease_until"],
                        name="gen_leased",
                    ),
                    models.Index(
                        condition=models.Q(("input_file__gt", "")),
                        fields=["finished_at"],
                        name="gen_inputs",
                    ),
                    models.Index(
                        condition=models.Q(("output_file__gt", "")),
                        fields=["finished_at"],
                        name="gen_outputs",
                    ),
                ],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("idempotency_key__gt", "")),
                        fields=("idempotency_key", "credential"),
                        name="one_generation_for_a_key",
                    )
                ],
            },
        ),
    ]
