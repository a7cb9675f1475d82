from typing import Any

from django.db import migrations


def check_stored_models(apps: Any, schema_editor: Any) -> None:
    """Gives each model the row by which its engine is checked."""
    alias = schema_editor.connection.alias
    EngineHealth = apps.get_model("generations", "EngineHealth")
    ids = (
        apps.get_model("generations", "MediaModel")
        .objects.using(alias)
        .values_list("pk", flat=True)
    )
    EngineHealth.objects.using(alias).bulk_create(EngineHealth(model_id=pk) for pk in ids)


class Migration(migrations.Migration):
    dependencies = [("generations", "0008_engine_health")]

    operations = [migrations.RunPython(check_stored_models, migrations.RunPython.noop)]
