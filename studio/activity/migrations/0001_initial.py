import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="RefusalTally",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("credential_id", models.CharField(blank=True, max_length=20)),
                ("name", models.CharField(max_length=40)),
                ("day", models.DateField()),
                ("count", models.PositiveIntegerField()),
                ("first_at", models.DateTimeField()),
                ("last_at", models.DateTimeField()),
            ],
            options={
                "abstract": False,
                "indexes": [
                    models.Index(
                        fields=["day", "credential_id", "name", "count"], name="refusals_by_day"
                    )
                ],
                "constraints": [
                    models.UniqueConstraint(
                        fields=("credential_id", "name", "day"), name="one_refusaltally_a_day"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Use",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("credential_id", models.CharField(blank=True, max_length=20)),
                ("name", models.CharField(max_length=40)),
                ("day", models.DateField()),
                ("count", models.PositiveIntegerField()),
                ("first_at", models.DateTimeField()),
                ("last_at", models.DateTimeField()),
            ],
            options={
                "abstract": False,
                "constraints": [
                    models.UniqueConstraint(
                        fields=("credential_id", "name", "day"), name="one_use_a_day"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Call",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField()),
                ("credential_id", models.CharField(blank=True, max_length=20)),
                ("tool", models.CharField(blank=True, max_length=40)),
                (
                    "outcome",
                    models.CharField(
                        choices=[("ok", "OK"), ("refused", "Refused"), ("error", "Error")],
                        max_length=8,
                    ),
                ),
                ("reason", models.CharField(blank=True, max_length=24)),
                ("duration_ms", models.FloatField()),
                ("address", models.CharField(blank=True, max_length=45)),
                (
                    "owner",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["at"], name="call_by_time"),
                    models.Index(fields=["credential_id", "at"], name="call_by_credential"),
                    models.Index(fields=["owner", "at"], name="call_by_owner"),
                    models.Index(fields=["tool", "at"], name="call_by_tool"),
                    models.Index(
                        condition=models.Q(("outcome", "ok"), _negated=True),
                        fields=["at"],
                        name="call_not_ok",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("action", models.CharField(max_length=40)),
                ("subject", models.CharField(db_index=True, max_length=255)),
                ("summary", models.TextField()),
                ("actor", models.CharField(max_length=254)),
                ("address", models.CharField(blank=True, max_length=45)),
                (
                    "owner",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["at"], name="event_by_time"),
                    models.Index(fields=["owner", "at"], name="event_by_owner"),
                ],
            },
        ),
    ]
