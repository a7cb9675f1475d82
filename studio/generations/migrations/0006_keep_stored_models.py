import re
from typing import Any

from django.db import migrations

_FORMER_SIZES = ("auto", "1024x1024", "1536x1024", "1024x1536")


def _stored_models(apps: Any, schema_editor: Any) -> Any:
    return apps.get_model("generations", "MediaModel").objects.using(schema_editor.connection.alias)


def bind_lists(apps: Any, schema_editor: Any) -> None:
    """A role had one input, and now has a list of them."""
    stored = _stored_models(apps, schema_editor)
    # Only these columns, since reading a workflow needs the encryption key.
    for pk, bindings in list(stored.values_list("pk", "bindings")):
        stored.filter(pk=pk).update(bindings={role: [each] for role, each in bindings.items()})


def keep_edits_and_sizes(apps: Any, schema_editor: Any) -> None:
    """Every OpenAI-compatible image model took an image, and had three sizes by default."""
    images = _stored_models(apps, schema_editor).filter(engine="openai", output="image")
    images.update(accepts_input=True)
    for pk, remote_model, sizes in list(images.values_list("pk", "remote_model", "sizes")):
        # These now get their own sizes by name.
        if not sizes and not re.search(r"dall-?e-?[23]|gpt-image", (remote_model or pk).lower()):
            images.filter(pk=pk).update(sizes=_FORMER_SIZES)


class Migration(migrations.Migration):
    dependencies = [("generations", "0005_model_settings")]

    operations = [migrations.RunPython(bind_lists), migrations.RunPython(keep_edits_and_sizes)]
