import django.utils.timezone
from django.db import migrations, models

import studio.accounts.models
import studio.core.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="User",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("password", models.CharField(max_length=128, verbose_name="password")),
                (
                    "last_login",
                    models.DateTimeField(blank=True, null=True, verbose_name="last login"),
                ),
                ("email", models.EmailField(max_length=254, unique=True)),
                ("is_active", models.BooleanField(default=True)),
                ("is_admin", models.BooleanField(default=False)),
                ("ceiling", studio.core.fields.WordsField(default=("models", "read", "generate"))),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("salt", models.CharField(default=studio.accounts.models.new_salt, max_length=32)),
                ("notice", models.TextField(blank=True)),
                ("notice_at", models.DateTimeField(null=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Policy",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("open_registration", models.BooleanField(default=True)),
                ("fetch_documents", models.BooleanField(default=True)),
                ("require_second_factor", models.BooleanField(default=False)),
                ("longest_key_days", models.PositiveIntegerField(default=3650)),
                ("keep_outputs_days", models.PositiveIntegerField(blank=True, null=True)),
                ("keep_inputs_days", models.PositiveIntegerField(blank=True, default=7, null=True)),
                ("secret_fingerprint", models.CharField(max_length=64)),
            ],
        ),
    ]
