import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("credentials", "0007_asking"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Approval",
            fields=[
                ("id", models.CharField(max_length=20, primary_key=True, serialize=False)),
                ("tool", models.CharField(max_length=128)),
                ("definition_digest", models.CharField(max_length=64)),
                ("call_digest", models.CharField(max_length=64)),
                ("encrypted_arguments", models.TextField(blank=True)),
                ("price", models.PositiveIntegerField()),
                ("answerer", models.CharField(max_length=5)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("approved", "Approved"),
                            ("used", "Used"),
                            ("denied", "Denied"),
                            ("lapsed", "Lapsed"),
                            ("void", "Void"),
                        ],
                        default="pending",
                        max_length=8,
                    ),
                ),
                ("in_play", models.BooleanField(default=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("expires_at", models.DateTimeField()),
                ("answered_at", models.DateTimeField(null=True)),
                ("answered_by", models.CharField(blank=True, max_length=254)),
                ("standing_until", models.DateTimeField(null=True)),
                ("used_at", models.DateTimeField(null=True)),
                ("reason", models.CharField(blank=True, max_length=300)),
                (
                    "credential",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="credentials.credential",
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["credential", "call_digest"], name="approval_by_call"),
                    models.Index(fields=["owner", "created_at"], name="approval_by_owner"),
                    models.Index(fields=["created_at", "id"], name="approval_by_time"),
                    models.Index(fields=["state", "expires_at"], name="approval_by_state"),
                    models.Index(
                        condition=models.Q(("in_play", True)),
                        fields=["credential"],
                        name="approval_in_play",
                    ),
                ],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("state__in", ("pending", "approved"))),
                        fields=("credential", "call_digest"),
                        name="one_open_approval_a_call",
                    )
                ],
            },
        ),
    ]
