import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import studio.core.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Cancellation",
            fields=[
                ("id", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Server",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=20, unique=True)),
                ("stored_location", studio.core.fields.EncryptedJSONField()),
                (
                    "auth",
                    models.CharField(
                        choices=[
                            ("shared", "One account for everyone"),
                            ("personal", "Each person's own token"),
                            ("oauth", "Each person signs in with OAuth"),
                        ],
                        default="shared",
                        max_length=8,
                    ),
                ),
                ("shared_session", models.BooleanField(default=False)),
                ("timeout_seconds", models.PositiveIntegerField(default=120)),
                ("most_calls", models.PositiveIntegerField(default=2000)),
                ("largest_reply_mb", models.PositiveIntegerField(default=16)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("revision", models.PositiveIntegerField(default=0)),
                ("checked_at", models.DateTimeField(null=True)),
                ("problem", models.TextField(blank=True)),
                ("synced_at", models.DateTimeField(null=True)),
                ("protocol", models.CharField(blank=True, max_length=10)),
                ("sync_due_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("call_failed_at", models.DateTimeField(null=True)),
                ("call_failure", models.TextField(blank=True)),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="PaidCall",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("renewed_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="OAuthRecord",
            fields=[
                ("id", models.CharField(max_length=180, primary_key=True, serialize=False)),
                ("value", studio.core.fields.EncryptedJSONField()),
                ("expires_at", models.DateTimeField(null=True)),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "server",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="servers.server",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Link",
            fields=[
                ("id", models.CharField(max_length=41, primary_key=True, serialize=False)),
                ("secret", studio.core.fields.EncryptedJSONField()),
                ("works", models.BooleanField(default=True)),
                ("linked_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("wanted_scopes", studio.core.fields.JSONTextField(default=list)),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="links",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "server",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="links",
                        to="servers.server",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ServerTool",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=64, unique=True)),
                ("remote_name", models.TextField()),
                ("offered", studio.core.fields.JSONTextField(null=True)),
                ("flaw", models.TextField(blank=True)),
                ("accepted", studio.core.fields.JSONTextField(null=True)),
                ("overruled_category", models.CharField(blank=True, max_length=6)),
                ("left_out", models.BooleanField(default=False)),
                ("price", models.PositiveIntegerField(default=0)),
                ("served_versions", studio.core.fields.JSONTextField(default=list)),
                (
                    "server",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tools",
                        to="servers.server",
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="StoredSession",
            fields=[
                ("id", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("session", studio.core.fields.EncryptedJSONField()),
                ("opened_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "server",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="servers.server",
                    ),
                ),
            ],
        ),
    ]
