from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("activity", "0005_uses_by_name"),
    ]

    operations = [
        migrations.AddField(
            model_name="call",
            name="credits",
            field=models.PositiveIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="call",
            name="generation_id",
            field=models.CharField(max_length=36, null=True),
        ),
        migrations.AddField(
            model_name="call",
            name="model_id",
            field=models.CharField(max_length=60, null=True),
        ),
    ]
