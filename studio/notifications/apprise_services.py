"""Checks an Apprise URL, and sends a message to it, in a process of its own."""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import certifi
from django.conf import settings

from studio.errors import Refusal
from studio.notifications.failures import NotDelivered

TIMEOUT_SECONDS = 40


def _ask_child(**request: str) -> dict[str, Any]:
    # It gets none of our settings, and the URL goes where no list of processes shows it.
    environment = {
        name: value
        for name, value in os.environ.items()
        if name.lower().endswith("_proxy") or name in ("PATH", "PYTHONPATH", "LANG")
    }
    with NamedTemporaryFile("w", dir=settings.WORK_DIR) as authorities:
        own = Path(settings.CA_FILE).read_text() if settings.CA_FILE else ""
        print(certifi.contents(), own, sep="\n", file=authorities, flush=True)
        try:
            done = subprocess.run(
                [sys.executable, "-P", Path(__file__).with_name("apprise_child.py")],
                input=json.dumps(request),
                env=environment | {"REQUESTS_CA_BUNDLE": authorities.name},
                capture_output=True,
                text=True,
                timeout=TIMEOUT_SECONDS,
                check=True,
            )
            reply: dict[str, Any] = json.loads(done.stdout)
        except subprocess.TimeoutExpired:
            raise NotDelivered(f"It did not answer within {TIMEOUT_SECONDS} seconds.") from None
        except (subprocess.CalledProcessError, ValueError):
            raise NotDelivered("Apprise failed on its URL.") from None
    return reply


def service_name(url: str) -> str:
    """Returns the name of the service that the URL is for, or refuses. It sends nothing."""
    try:
        name: str | None = _ask_child(url=url)["service"]
    except NotDelivered:
        name = None
    if name is None:
        raise Refusal(
            "Apprise cannot use that URL here. Check its scheme and its parts, as in "
            "slack://TokenA/TokenB/TokenC or ntfys://host/topic.",
            field="url",
        )
    return name


def send(url: str, title: str, body: str) -> None:
    reply = _ask_child(url=url, title=title, body=body)
    if status := reply.get("status") if not reply.get("sent") else None:
        raise NotDelivered(f"It answered HTTP {status}.")
    if not reply.get("sent"):
        raise NotDelivered("It could not be reached, or did not take the message.")
