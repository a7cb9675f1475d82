from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("ledger", "0003_shared_budgets"),
    ]

    operations = [
        migrations.AddField(
            model_name="account",
            name="allowance_applied",
            field=models.PositiveBigIntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name="account",
            name="allowance_month",
            field=models.DateField(null=True),
        ),
        migrations.AddField(
            model_name="entry",
            name="team_id",
            field=models.PositiveBigIntegerField(db_default=0, default=0),
        ),
        migrations.CreateModel(
            name="MemberSpend",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("team_id", models.PositiveBigIntegerField()),
                ("month", models.DateField()),
                ("owner_id", models.PositiveBigIntegerField()),
                ("credits", models.PositiveBigIntegerField(default=0)),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("team_id", "month", "owner_id"), name="one_a_member"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="SpendTotal",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("split", models.CharField(max_length=10)),
                ("period", models.CharField(max_length=5)),
                ("start", models.DateField()),
                ("team_id", models.PositiveBigIntegerField()),
                ("owner_id", models.PositiveBigIntegerField()),
                ("key", models.CharField(max_length=300)),
                ("credits", models.PositiveBigIntegerField()),
            ],
            options={
                "indexes": [
                    models.Index(
                        fields=["owner_id", "split", "period", "start"], name="totals_by_owner"
                    )
                ],
                "constraints": [
                    models.UniqueConstraint(
                        fields=("split", "period", "start", "team_id", "owner_id", "key"),
                        name="one_total",
                    )
                ],
            },
        ),
    ]
