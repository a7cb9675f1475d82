import django.db.models.deletion
from django.db import migrations, models

import studio.core.fields


class Migration(migrations.Migration):
    dependencies = [
        ("generations", "0009_check_stored_models"),
    ]

    operations = [
        migrations.CreateModel(
            name="GenerationFile",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "role",
                    models.CharField(
                        choices=[("input", "Input"), ("output", "Output")], max_length=6
                    ),
                ),
                ("number", models.PositiveSmallIntegerField(default=1)),
                ("input_name", models.CharField(blank=True, max_length=20)),
                ("name", models.CharField(blank=True, max_length=200)),
                ("content_type", models.CharField(max_length=40)),
                ("original_format", models.CharField(blank=True, max_length=10)),
                ("size", models.PositiveBigIntegerField(default=0)),
                ("preview_name", models.CharField(blank=True, max_length=200)),
                ("seconds", models.FloatField(null=True)),
                ("width", models.PositiveIntegerField(default=0)),
                ("height", models.PositiveIntegerField(default=0)),
                ("kept_since", models.DateTimeField(null=True)),
            ],
            options={
                "ordering": ["role", "number"],
            },
        ),
        migrations.AddField(
            model_name="generation",
            name="cancel_requested",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="generation",
            name="count",
            field=models.PositiveSmallIntegerField(default=1),
        ),
        migrations.AddField(
            model_name="generation",
            name="may_request_cancel",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="generation",
            name="parked",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="generation",
            name="search_text",
            field=models.TextField(blank=True, default=""),
        ),
        migrations.AddField(
            model_name="generation",
            name="sent_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="generation",
            name="title",
            field=models.CharField(blank=True, default="", max_length=100),
        ),
        migrations.AddField(
            model_name="mediamodel",
            name="most_inputs",
            field=models.PositiveSmallIntegerField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="mediamodel",
            name="remote_schema",
            field=studio.core.fields.JSONTextField(blank=True, default=dict),
        ),
        migrations.AlterField(
            model_name="generation",
            name="remote_id",
            field=models.TextField(blank=True),
        ),
        migrations.AlterField(
            model_name="mediamodel",
            name="auth",
            field=models.CharField(
                choices=[
                    ("bearer", "A bearer token"),
                    ("api-key", "An api-key header, as for Azure"),
                    ("key", "Authorization: Key, as for fal"),
                    ("basic", "Basic authentication, with the secret as user:password"),
                ],
                default="bearer",
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="generationfile",
            name="generation",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="files",
                to="generations.generation",
            ),
        ),
        migrations.AddIndex(
            model_name="generationfile",
            index=models.Index(fields=["role", "kept_since"], name="file_by_age"),
        ),
        migrations.AddConstraint(
            model_name="generationfile",
            constraint=models.UniqueConstraint(
                fields=("generation", "role", "number"), name="one_file_a_place"
            ),
        ),
    ]
