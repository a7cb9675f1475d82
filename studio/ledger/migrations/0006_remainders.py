from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("ledger", "0005_sum_past_spending"),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="entry",
            name="settled_once",
        ),
        migrations.AddField(
            model_name="entry",
            name="is_remainder",
            field=models.BooleanField(null=True),
        ),
        migrations.AddConstraint(
            model_name="entry",
            constraint=models.UniqueConstraint(
                condition=models.Q(("is_remainder", None), ("kind__in", ["spend", "refund"])),
                fields=("reference",),
                name="settled_once",
            ),
        ),
        migrations.AddConstraint(
            model_name="entry",
            constraint=models.UniqueConstraint(
                condition=models.Q(("is_remainder", True)),
                fields=("reference",),
                name="one_remainder",
            ),
        ),
    ]
