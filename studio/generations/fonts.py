"""The fonts that admins add for `svg-render`."""

import hashlib
import os
from collections.abc import Iterable

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet

from studio.accounts.permissions import Actor, Permission
from studio.activity.events import record
from studio.errors import Refusal
from studio.generations import files
from studio.generations.media import sandbox
from studio.generations.media.font_names import GENERIC, SHIPPED
from studio.generations.models import Font

FORMATS = "TTF, OTF, TTC, WOFF or WOFF2"
LARGEST_BYTES = 25 * 2**20
MOST_FILES = 200
_READ_SECONDS = 60


def added() -> QuerySet[Font]:
    """Of two files for one style, the newer comes first and is used."""
    return Font.objects.defer("content").order_by("family", "-added_at")


def families() -> list[str]:
    """Returns the names that work on every machine of this installation."""
    own = added().values_list("family", flat=True)
    return list(dict.fromkeys((*own, *GENERIC, *sorted(SHIPPED))))


def local_files() -> list[str]:
    """Returns the paths of this machine's copies of the added fonts, making any that it lacks."""
    paths = []
    for font_id in added().values_list("pk", flat=True):
        path = settings.WORK_DIR / f"font-{font_id}"
        try:
            # The sweep removes what has long been unused.
            os.utime(path)
        except FileNotFoundError:
            content = Font.objects.filter(pk=font_id).values_list("content", flat=True).first()
            if content is None:
                continue
            with files.scratch() as folder:
                (folder / "font").write_bytes(content)
                (folder / "font").replace(path)
        paths.append(str(path))
    return paths


def _read(content: bytes) -> Font:
    if len(content) > LARGEST_BYTES:
        raise Refusal(f"A font file is at most {LARGEST_BYTES >> 20} MiB.", field="file")
    with files.scratch() as folder:
        (folder / "upload").write_bytes(content)
        arguments = {"source": "upload", "target": "font"}
        describe = "studio.generations.media.font_files:describe"
        family, styles = sandbox.run(describe, arguments, folder, _READ_SECONDS) or ("", "")
        if not family:
            raise Refusal(f"That is not a font we can read. Send {FORMATS}.", field="file")
        unpacked = (folder / "font").read_bytes()
    return Font(hashlib.sha256(unpacked).hexdigest(), family[:100], styles[:200], unpacked)


def add(actor: Actor, content: bytes) -> Font:
    """Adding a file that is there already changes nothing."""
    actor.require(Permission.MANAGE_MODELS)
    font = _read(content)
    with transaction.atomic():
        if Font.objects.exclude(pk=font.pk).count() >= MOST_FILES:
            raise Refusal(f"There are {MOST_FILES} font files already. Remove one first.")
        columns = {"family": font.family, "styles": font.styles, "content": font.content}
        if added().get_or_create(pk=font.pk, defaults=columns)[1]:
            record(actor, "font.added", font.family, f"Added the font {font.name}")
    return font


@transaction.atomic
def remove(actor: Actor, fonts: Iterable[Font]) -> None:
    actor.require(Permission.MANAGE_MODELS)
    for font in fonts:
        if Font.objects.filter(pk=font.pk).delete()[0]:
            record(actor, "font.removed", font.family, f"Removed the font {font.name}")
