from typing import Any

from django.conf import settings
from django.db import migrations
from django.db.models import Q, Sum
from django.db.models.functions import Coalesce


def count_stored_files(apps: Any, schema_editor: Any) -> None:
    """Counts each person's outputs, and starts the quota where nobody is over it."""
    alias = schema_editor.connection.alias
    StorageUse = apps.get_model("generations", "StorageUse")
    stored = Sum("generation__output_bytes", filter=Q(generation__output_file__gt=""))
    people = apps.get_model(settings.AUTH_USER_MODEL).objects.using(alias)
    used = dict(people.annotate(used=Coalesce(stored, 0)).values_list("pk", "used"))
    StorageUse.objects.using(alias).bulk_create(
        [StorageUse(owner_id=pk, bytes=size) for pk, size in used.items()], batch_size=400
    )
    roomy = 2 * max(used.values(), default=0) >> 20
    policy = apps.get_model("accounts", "Policy").objects.using(alias)
    policy.filter(storage_quota_mb__lt=roomy).update(storage_quota_mb=roomy)


def forget_errors_of_deleted(apps: Any, schema_editor: Any) -> None:
    """An error can quote the prompt, which was deleted."""
    generations = apps.get_model("generations", "Generation").objects
    generations.using(schema_editor.connection.alias).filter(deleted=True).update(error="")


class Migration(migrations.Migration):
    dependencies = [("generations", "0003_storage_and_failures")]

    operations = [
        migrations.RunPython(count_stored_files),
        migrations.RunPython(forget_errors_of_deleted),
    ]
