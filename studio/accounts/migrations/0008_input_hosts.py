from django.db import migrations

import studio.core.fields


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0007_asking_and_mail"),
    ]

    operations = [
        migrations.AddField(
            model_name="policy",
            name="input_hosts",
            field=studio.core.fields.WordsField(blank=True, default=()),
        ),
    ]
