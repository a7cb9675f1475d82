from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0003_storage_quota"),
    ]

    operations = [
        migrations.AddField(
            model_name="policy",
            name="registry_version",
            field=models.PositiveIntegerField(db_default=0, default=0, editable=False),
        ),
    ]
