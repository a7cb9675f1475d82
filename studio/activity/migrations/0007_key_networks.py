from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("activity", "0006_generations_and_credits"),
    ]

    operations = [
        migrations.CreateModel(
            name="KeyNetwork",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("credential_id", models.CharField(max_length=20)),
                ("network", models.CharField(max_length=50)),
                ("first_at", models.DateTimeField()),
                ("announced", models.BooleanField(default=False)),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("announced", False)), fields=["id"], name="network_new"
                    )
                ],
                "constraints": [
                    models.UniqueConstraint(
                        fields=("credential_id", "network"), name="one_row_a_network"
                    )
                ],
            },
        ),
    ]
