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
            name="Credential",
            fields=[
                ("id", models.CharField(max_length=20, primary_key=True, serialize=False)),
                (
                    "kind",
                    models.CharField(
                        choices=[("key", "Key"), ("connection", "Connection")], max_length=10
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                ("fragment", models.CharField(blank=True, max_length=16)),
                ("scopes", studio.core.fields.WordsField()),
                ("tools", studio.core.fields.WordsField(null=True)),
                ("models", studio.core.fields.WordsField(null=True)),
                ("budget", models.PositiveIntegerField(null=True)),
                (
                    "budget_period",
                    models.CharField(
                        choices=[("day", "a day"), ("month", "a month"), ("total", "in total")],
                        default="month",
                        max_length=5,
                    ),
                ),
                ("rate_limit", models.PositiveIntegerField(null=True)),
                ("addresses", studio.core.fields.WordsField(null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("expires_at", models.DateTimeField(null=True)),
                ("lifetime_days", models.PositiveIntegerField(null=True)),
                ("expiry_mailed", models.BooleanField(default=False)),
                ("revoked_at", models.DateTimeField(null=True)),
                ("revoked_by", models.CharField(blank=True, max_length=254)),
                ("revoked_reason", models.CharField(blank=True, max_length=300)),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="credentials",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="KeySecret",
            fields=[
                ("digest", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("fragment", models.CharField(db_index=True, max_length=16)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("ends_at", models.DateTimeField(null=True)),
                ("form_id", models.UUIDField(null=True, unique=True)),
                (
                    "credential",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="secrets",
                        to="credentials.credential",
                    ),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="credential",
            index=models.Index(
                fields=[
                    "created_at",
                    "revoked_at",
                    "expires_at",
                    "name",
                    "fragment",
                    "owner",
                    "id",
                ],
                name="credential_by_time",
            ),
        ),
    ]
