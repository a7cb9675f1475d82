from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("generations", "0011_files_become_rows")]

    operations = [
        migrations.RemoveIndex(
            model_name="generation",
            name="gen_inputs",
        ),
        migrations.RemoveIndex(
            model_name="generation",
            name="gen_outputs",
        ),
        migrations.RemoveField(
            model_name="generation",
            name="input_bytes",
        ),
        migrations.RemoveField(
            model_name="generation",
            name="input_file",
        ),
        migrations.RemoveField(
            model_name="generation",
            name="input_format",
        ),
        migrations.RemoveField(
            model_name="generation",
            name="output_bytes",
        ),
        migrations.RemoveField(
            model_name="generation",
            name="output_file",
        ),
        migrations.RemoveField(
            model_name="generation",
            name="output_type",
        ),
        migrations.RemoveField(
            model_name="generation",
            name="preview_file",
        ),
    ]
