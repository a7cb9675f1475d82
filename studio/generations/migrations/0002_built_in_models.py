from typing import Any

from django.db import migrations


def add_models(apps: Any, _: Any) -> None:
    models = apps.get_model("generations", "MediaModel").objects
    for model_id, name, description in (
        ("qr-code", "QR code", "Encodes text or a URL as a QR code, in a PNG."),
        (
            "svg-render",
            "SVG renderer",
            "Draws SVG source that you write as a PNG, text included. Good for diagrams, icons and charts.",
        ),
        ("image-resize", "Image resizer", "Resizes an image, or converts it to another format."),
        (
            "image-vectorize",
            "Image vectorizer",
            "Traces an image into an SVG. Best on logos and flat artwork.",
        ),
    ):
        models.create(
            id=model_id, engine=model_id, name=name, description=description, time_limit=60
        )
    models.create(
        id="speech",
        engine="speech",
        output="audio",
        name="Speech",
        description="Reads English text aloud, as a WAV file.",
        remote_model="en_US-ljspeech-medium",
        concurrency=1,
    )


class Migration(migrations.Migration):
    dependencies = [("generations", "0001_initial")]
    operations = [migrations.RunPython(add_models)]
