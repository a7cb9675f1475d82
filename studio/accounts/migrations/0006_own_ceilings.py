from typing import Any

from django.db import migrations


def mark_own_ceilings(apps: Any, _: object) -> None:
    """A person whose ceiling an admin had changed keeps it when the default changes."""
    people = apps.get_model("accounts", "User").objects
    people.exclude(ceiling=("models", "read", "generate")).update(has_own_ceiling=True)


class Migration(migrations.Migration):
    dependencies = [("accounts", "0005_default_ceiling_and_links")]

    operations = [migrations.RunPython(mark_own_ceilings, migrations.RunPython.noop)]
