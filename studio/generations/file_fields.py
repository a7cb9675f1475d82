"""The form field in which a person chooses the files for one of a model's inputs."""

from typing import Any

from django import forms

from studio.generations.media.limits import AUDIO_FORMATS, INPUT_FORMATS, MAX_INPUT_BYTES


class _SeveralFilesInput(forms.FileInput):
    allow_multiple_selected = True


class _SeveralFilesField(forms.FileField):
    def clean(self, data: Any, initial: Any = None) -> list[Any]:
        clean_one = super().clean
        return list(filter(None, map(clean_one, data or [None])))


def file_field(
    name: str, media: str, *, required: bool, several: bool = False, about: str = ""
) -> forms.FileField:
    """With `several`, its value is a list."""
    kind, widget = (
        (_SeveralFilesField, _SeveralFilesInput) if several else (forms.FileField, forms.FileInput)
    )
    formats = AUDIO_FORMATS if media == "audio" else INPUT_FORMATS
    return kind(
        label=name.replace("_", " ").replace("-", " ").capitalize(),
        help_text=f"{about} {formats}, up to {MAX_INPUT_BYTES >> 20} MiB.".strip(),
        required=required,
        # htmx keeps the chosen file when the form comes back refused.
        widget=widget(
            {"accept": f"{media}/*", "hx-preserve": True, "data-largest": MAX_INPUT_BYTES}
        ),
    )
