from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("activity", "0001_initial"),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="call",
            name="call_not_ok",
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(
                condition=models.Q(("outcome", "ok"), _negated=True),
                fields=["outcome", "at", "tool", "credential_id"],
                name="call_not_ok",
            ),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(
                condition=models.Q(("outcome", "ok"), _negated=True),
                fields=["owner", "outcome", "at"],
                name="call_not_ok_by_owner",
            ),
        ),
    ]
