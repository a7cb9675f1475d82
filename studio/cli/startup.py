"""Starts Django for a command."""

import os

import django


def load_django() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "studio.settings"
    django.setup()


def prepare(*, moving: bool = False) -> None:
    """Also readies the data folder: its secret and its migrations."""
    load_django()
    from studio.ops import installation

    installation.prepare(moving=moving)
