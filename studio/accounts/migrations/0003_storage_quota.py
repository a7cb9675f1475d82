from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0002_submissions"),
    ]

    operations = [
        migrations.AddField(
            model_name="policy",
            name="storage_quota_mb",
            field=models.PositiveIntegerField(blank=True, default=10240, null=True),
        ),
    ]
