from django.db import migrations, models

import studio.core.fields


class Migration(migrations.Migration):
    dependencies = [
        ("credentials", "0006_api_tokens"),
    ]

    operations = [
        migrations.AddField(
            model_name="credential",
            name="ask_above",
            field=models.PositiveIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="credential",
            name="ask_first",
            field=studio.core.fields.WordsField(default=()),
        ),
    ]
