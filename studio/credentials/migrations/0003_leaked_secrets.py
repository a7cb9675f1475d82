from typing import Any

from django.db import migrations, models


def mark_leaks(apps: Any, editor: Any) -> None:
    """Until now, only an event told a leaked secret from one that was rotated out."""
    secrets = apps.get_model("credentials", "KeySecret").objects
    for event in apps.get_model("activity", "Event").objects.filter(action="key.leaked"):
        fragment = event.summary.removeprefix("The secret ").partition(" ")[0]
        secrets.filter(credential_id=event.subject, fragment=fragment).update(leaked_at=event.at)


class Migration(migrations.Migration):
    dependencies = [
        ("activity", "0001_initial"),
        ("credentials", "0002_search_and_states"),
    ]

    operations = [
        migrations.RemoveField(model_name="keysecret", name="form_id"),
        migrations.AddField(
            model_name="keysecret", name="leaked_at", field=models.DateTimeField(null=True)
        ),
        migrations.RunPython(mark_leaks, migrations.RunPython.noop),
    ]
