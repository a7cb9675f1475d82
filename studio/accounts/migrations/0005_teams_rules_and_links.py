import django.db.models.deletion
from django.db import migrations, models

import studio.core.fields


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0004_registry_version"),
    ]

    operations = [
        migrations.AddField(
            model_name="policy",
            name="credit_value",
            field=models.DecimalField(blank=True, decimal_places=6, max_digits=12, null=True),
        ),
        migrations.AddField(
            model_name="policy",
            name="currency",
            field=models.CharField(default="USD", max_length=3),
        ),
        migrations.AddField(
            model_name="policy",
            name="default_allowance",
            field=models.PositiveBigIntegerField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="policy",
            name="default_ceiling",
            field=studio.core.fields.WordsField(
                default=("models", "read", "generate"), editable=False
            ),
        ),
        migrations.AddField(
            model_name="policy",
            name="default_models",
            field=studio.core.fields.WordsField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="policy",
            name="own_keys",
            field=models.BooleanField(db_default=True, default=True),
        ),
        migrations.AddField(
            model_name="user",
            name="allowance",
            field=models.PositiveBigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="user",
            name="allowed_models",
            field=studio.core.fields.WordsField(null=True),
        ),
        migrations.AddField(
            model_name="user",
            name="ends_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="user",
            name="is_lead",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="user",
            name="is_service",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="user",
            name="linked_servers",
            field=studio.core.fields.WordsField(default=()),
        ),
        migrations.AddField(
            model_name="user",
            name="own_rules",
            field=studio.core.fields.JSONTextField(default=dict),
        ),
        migrations.AddField(
            model_name="user",
            name="rules_from_team",
            field=studio.core.fields.WordsField(default=()),
        ),
        migrations.AddField(
            model_name="user",
            name="team_name",
            field=models.CharField(blank=True, default="", max_length=60),
        ),
        migrations.AlterField(
            model_name="policy",
            name="secret_fingerprint",
            field=models.CharField(editable=False, max_length=64),
        ),
        migrations.CreateModel(
            name="Team",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=60)),
                ("folded_name", studio.core.fields.FoldedNameField()),
                ("rules", studio.core.fields.JSONTextField(default=dict)),
                ("monthly_cap", models.PositiveBigIntegerField(null=True)),
                ("group", models.CharField(blank=True, max_length=255)),
                ("removed_at", models.DateTimeField(null=True)),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("removed_at", None)),
                        fields=("folded_name",),
                        name="one_team_a_name",
                    )
                ],
            },
        ),
        migrations.AddField(
            model_name="user",
            name="team",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="members",
                to="accounts.team",
            ),
        ),
    ]
