import mimetypes
from collections.abc import Iterator
from itertools import islice
from typing import Any

from django.db import migrations

from studio.generations.queries import searchable

_BATCH = 500


def _files_of(made: Any) -> Iterator[dict[str, Any]]:
    if made.input_file or made.status == "reserved":
        yield {
            "role": "input",
            "input_name": "image",
            "name": made.input_file,
            "content_type": mimetypes.guess_type(made.input_file)[0] or "image/*",
            "original_format": made.input_format,
            "size": made.input_bytes,
        }
    if made.output_file:
        yield {
            "role": "output",
            "name": made.output_file,
            "content_type": made.output_type,
            "size": made.output_bytes,
            "preview_name": made.preview_file,
        }


def files_become_rows(apps: Any, schema_editor: Any) -> None:
    """A generation that awaits its upload gets a row with no name."""
    alias, File = schema_editor.connection.alias, apps.get_model("generations", "GenerationFile")
    generations = apps.get_model("generations", "Generation").objects.using(alias)
    files = (
        File(generation_id=made.pk, kept_since=made.finished_at, **columns)
        for made in generations.defer("prompt", "options").iterator(_BATCH)
        for columns in _files_of(made)
    )
    while batch := list(islice(files, _BATCH)):
        File.objects.using(alias).bulk_create(batch)


def make_prompts_searchable(apps: Any, schema_editor: Any) -> None:
    connection, Generation = schema_editor.connection, apps.get_model("generations", "Generation")
    prompts = Generation.objects.using(connection.alias).order_by("pk").values_list("pk", "prompt")
    update = "UPDATE generations_generation SET search_text = %s WHERE id = %s"
    stored, batch = Generation._meta.pk.get_db_prep_value, list(prompts[:_BATCH])
    while batch:
        with connection.cursor() as cursor:
            cursor.executemany(
                update, [(searchable("", text), stored(pk, connection)) for pk, text in batch]
            )
        batch = list(prompts.filter(pk__gt=batch[-1][0])[:_BATCH])


class Migration(migrations.Migration):
    dependencies = [("generations", "0010_several_files")]

    operations = [
        migrations.RunPython(files_become_rows),
        migrations.RunPython(make_prompts_searchable),
    ]
