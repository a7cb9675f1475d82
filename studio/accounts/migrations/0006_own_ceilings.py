from typing import Any

from django.db import migrations


def keep_own_ceilings(apps: Any, _: object) -> None:
    """A ceiling that an admin had changed becomes that person's own rule."""
    people = apps.get_model("accounts", "User").objects
    for pk, ceiling in list(people.values_list("pk", "ceiling")):
        if set(ceiling) != {"models", "read", "generate"}:
            people.filter(pk=pk).update(own_rules={"scopes": ceiling})


class Migration(migrations.Migration):
    dependencies = [("accounts", "0005_teams_rules_and_links")]

    operations = [migrations.RunPython(keep_own_ceilings, migrations.RunPython.noop)]
