import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("generations", "0007_fonts"),
    ]

    operations = [
        migrations.CreateModel(
            name="EngineHealth",
            fields=[
                (
                    "model",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="health",
                        serialize=False,
                        to="generations.mediamodel",
                    ),
                ),
                ("checked_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("failed_checks", models.PositiveIntegerField(default=0)),
                ("down_since", models.DateTimeField(null=True)),
                ("cause", models.CharField(blank=True, max_length=300)),
            ],
        ),
    ]
