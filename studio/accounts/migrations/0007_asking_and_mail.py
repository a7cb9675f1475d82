from django.db import migrations, models

import studio.core.fields


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0006_own_ceilings"),
    ]

    operations = [
        migrations.AddField(
            model_name="policy",
            name="default_ask_above",
            field=models.PositiveIntegerField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="policy",
            name="default_ask_first",
            field=studio.core.fields.WordsField(blank=True, default=()),
        ),
        migrations.AddField(
            model_name="policy",
            name="lead_answers",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="policy",
            name="tool_approvals",
            field=studio.core.fields.JSONTextField(default=dict, editable=False),
        ),
        migrations.AddField(
            model_name="user",
            name="ask_above",
            field=models.PositiveIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="user",
            name="ask_first",
            field=studio.core.fields.WordsField(default=()),
        ),
        migrations.AddField(
            model_name="user",
            name="lead_answers",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="user",
            name="muted_mail",
            field=studio.core.fields.WordsField(default=()),
        ),
    ]
