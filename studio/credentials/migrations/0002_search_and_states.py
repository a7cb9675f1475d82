from typing import Any

from django.db import migrations, models

import studio.core.fields


def fill(apps: Any, editor: Any) -> None:
    credentials = apps.get_model("credentials", "Credential").objects
    uses = apps.get_model("activity", "Use").objects.filter(
        credential_id=models.OuterRef("pk"), name="*"
    )
    credentials.update(used_on=models.Subquery(uses.order_by("-day").values("day")[:1]))
    names = [
        (studio.core.fields.folded(name), pk) for name, pk in credentials.values_list("name", "pk")
    ]
    with editor.connection.cursor() as cursor:
        cursor.executemany(
            "UPDATE credentials_credential SET folded_name = %s WHERE id = %s", names
        )


class Migration(migrations.Migration):
    dependencies = [
        ("credentials", "0001_initial"),
        ("activity", "0001_initial"),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="credential",
            name="credential_by_time",
        ),
        migrations.AddField(
            model_name="credential",
            name="folded_name",
            field=studio.core.fields.FoldedNameField(default=""),
        ),
        migrations.AddField(
            model_name="credential",
            name="used_on",
            field=models.DateField(null=True),
        ),
        migrations.AddIndex(
            model_name="credential",
            index=models.Index(
                fields=[
                    "created_at",
                    "folded_name",
                    "fragment",
                    "owner",
                    "revoked_at",
                    "expires_at",
                    "kind",
                    "scopes",
                    "budget",
                    "id",
                ],
                name="credential_by_time",
            ),
        ),
        migrations.AddIndex(
            model_name="credential",
            index=models.Index(
                condition=models.Q(("revoked_at", None)),
                fields=["expires_at", "id"],
                name="credential_by_expiry",
            ),
        ),
        migrations.AddIndex(
            model_name="credential",
            index=models.Index(
                condition=models.Q(("revoked_at", None)),
                fields=["used_on", "created_at", "expires_at"],
                name="credential_by_use",
            ),
        ),
        migrations.AddIndex(
            model_name="credential",
            index=models.Index(
                condition=models.Q(("revoked_at__isnull", False)),
                fields=["revoked_at", "id"],
                name="credential_by_revocation",
            ),
        ),
        migrations.RunPython(fill, migrations.RunPython.noop),
    ]
