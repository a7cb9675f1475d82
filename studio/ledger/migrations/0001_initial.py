import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Account",
            fields=[
                (
                    "owner",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        serialize=False,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                ("balance", models.PositiveBigIntegerField(default=0)),
                ("held", models.PositiveBigIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="DailySpend",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("spender", models.CharField(max_length=20)),
                ("day", models.DateField()),
                ("credits", models.PositiveBigIntegerField(default=0)),
            ],
            options={
                "indexes": [
                    models.Index(fields=["day", "spender", "credits"], name="spend_by_day")
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("spender", "day"), name="one_spend_a_day")
                ],
            },
        ),
        migrations.CreateModel(
            name="Entry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("grant", "Grant"),
                            ("hold", "Hold"),
                            ("spend", "Spend"),
                            ("refund", "Refund"),
                        ],
                        max_length=6,
                    ),
                ),
                ("amount", models.PositiveBigIntegerField()),
                ("balance_after", models.PositiveBigIntegerField()),
                ("reference", models.UUIDField(db_index=True, null=True)),
                ("spender", models.CharField(blank=True, max_length=20)),
                ("note", models.CharField(blank=True, max_length=300)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "account",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="entries",
                        to="ledger.account",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("kind", "hold")),
                        fields=("reference",),
                        name="held_once",
                    ),
                    models.UniqueConstraint(
                        condition=models.Q(("kind__in", ["spend", "refund"])),
                        fields=("reference",),
                        name="settled_once",
                    ),
                ],
            },
        ),
    ]
