from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("activity", "0003_events_by_actor"),
    ]

    operations = [
        migrations.AlterField(
            model_name="call",
            name="tool",
            field=models.CharField(blank=True, max_length=128),
        ),
        migrations.AlterField(
            model_name="refusaltally",
            name="name",
            field=models.CharField(max_length=128),
        ),
        migrations.AlterField(
            model_name="use",
            name="name",
            field=models.CharField(max_length=128),
        ),
    ]
