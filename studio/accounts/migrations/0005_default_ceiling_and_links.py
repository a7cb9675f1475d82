from django.db import migrations, models

import studio.core.fields


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0004_registry_version"),
    ]

    operations = [
        migrations.AddField(
            model_name="policy",
            name="default_ceiling",
            field=studio.core.fields.WordsField(
                default=("models", "read", "generate"), editable=False
            ),
        ),
        migrations.AddField(
            model_name="user",
            name="has_own_ceiling",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="user",
            name="linked_servers",
            field=studio.core.fields.WordsField(default=()),
        ),
    ]
