from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("activity", "0004_longer_tool_names"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="use",
            index=models.Index(fields=["name", "day"], name="use_by_name"),
        ),
    ]
