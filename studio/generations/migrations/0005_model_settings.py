from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("generations", "0004_count_stored_files")]

    operations = [
        migrations.AddField("mediamodel", "accepts_input", models.BooleanField(default=False)),
        migrations.AddField(
            "mediamodel", "prompt_limit", models.PositiveIntegerField(blank=True, null=True)
        ),
        migrations.AddField(
            "mediamodel",
            "size_fields",
            models.CharField(
                blank=True,
                choices=[
                    ("size", "One size field"),
                    ("width-height", "Width and height fields, as for Together"),
                ],
                max_length=12,
            ),
        ),
    ]
