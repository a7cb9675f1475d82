from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("ledger", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="dailyspend",
            name="carried",
            field=models.PositiveBigIntegerField(default=0),
        ),
        migrations.AlterField(
            model_name="entry",
            name="kind",
            field=models.CharField(
                choices=[
                    ("grant", "Grant"),
                    ("hold", "Hold"),
                    ("spend", "Spend"),
                    ("refund", "Refund"),
                    ("correction", "Correction"),
                ],
                max_length=10,
            ),
        ),
    ]
