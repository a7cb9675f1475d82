from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("credentials", "0003_leaked_secrets"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="credential",
            name="paused_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="credential",
            name="paused_by",
            field=models.CharField(
                blank=True,
                choices=[("owner", "Owner"), ("admin", "Admin"), ("restore", "Restore")],
                default="",
                max_length=7,
            ),
        ),
        migrations.AddField(
            model_name="credential",
            name="paused_reason",
            field=models.CharField(blank=True, default="", max_length=300),
        ),
        migrations.AddIndex(
            model_name="credential",
            index=models.Index(
                condition=models.Q(("paused_at__isnull", False)),
                fields=["paused_at", "id"],
                name="credential_by_pause",
            ),
        ),
    ]
