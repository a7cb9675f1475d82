from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("credentials", "0004_pausing"),
    ]

    operations = [
        migrations.AddField(
            model_name="credential",
            name="new_tools",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="credential",
            name="tools_as_of",
            field=models.PositiveIntegerField(db_default=0, default=0),
        ),
    ]
