"""The entry point for an ASGI server."""

import os

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "studio.settings"
django.setup()

from studio.endpoint.application import Application  # noqa: E402

application = Application()
