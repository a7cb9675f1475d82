import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0003_storage_quota"),
        ("credentials", "0004_pausing"),
        ("generations", "0002_built_in_models"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="StorageUse",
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
                ("bytes", models.BigIntegerField(default=0)),
            ],
        ),
        migrations.AddField(
            model_name="generation",
            name="crashes",
            field=models.PositiveSmallIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="generation",
            name="engine_error",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="generation",
            name="input_bytes",
            field=models.PositiveBigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="mediamodel",
            name="auth",
            field=models.CharField(
                choices=[
                    ("bearer", "A bearer token"),
                    ("api-key", "An api-key header, as for Azure"),
                    ("basic", "Basic authentication, with the secret as user:password"),
                ],
                default="bearer",
                max_length=10,
            ),
        ),
        migrations.AddIndex(
            model_name="generation",
            index=models.Index(
                condition=models.Q(("engine_error__gt", "")),
                fields=["model_id", "finished_at"],
                name="gen_engine_errors",
            ),
        ),
    ]
