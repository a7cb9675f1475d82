from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("ledger", "0002_corrections"),
    ]

    operations = [
        migrations.CreateModel(
            name="SharedBudget",
            fields=[
                ("spender", models.CharField(max_length=20, primary_key=True, serialize=False)),
                ("pool", models.CharField(db_index=True, max_length=20)),
            ],
        ),
    ]
