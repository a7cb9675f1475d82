import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("generations", "0006_keep_stored_models"),
    ]

    operations = [
        migrations.CreateModel(
            name="Font",
            fields=[
                ("id", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("family", models.CharField(max_length=100)),
                ("styles", models.CharField(max_length=200)),
                ("content", models.BinaryField()),
                ("added_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
    ]
