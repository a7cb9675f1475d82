"""Ties a data folder to its database, so that a command with other settings changes nothing."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

from django.conf import settings
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from studio.accounts.models import User
from studio.core.database import EMBEDDED
from studio.errors import Refusal
from studio.settings.environment import DATABASE_FILE

_FILE = "database-id"
_PEOPLE = User._meta.db_table


def _path() -> Path:
    return Path(settings.DATA_DIR, _FILE)


def someone_in_embedded() -> tuple[str, str] | None:
    """Returns one person's address and time of creation, or None if that database has nobody."""
    file = settings.DATA_DIR / DATABASE_FILE
    if not file.exists():
        return None
    with closing(sqlite3.connect(file)) as database:
        if not database.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [_PEOPLE]).fetchall():
            return None
        people = database.execute(f"SELECT email, created_at FROM {_PEOPLE} LIMIT 1").fetchall()  # noqa: S608
    return people[0] if people else None


def _identity() -> str:
    """When it was first migrated, which a dump keeps and a new host or password does not change."""
    recorder = MigrationRecorder(connection)
    first = recorder.migration_qs.order_by("pk").first() if recorder.has_table() else None
    return f"PostgreSQL since {first.applied:%Y-%m-%d %H:%M:%S.%f}" if first else ""


def remember() -> None:
    """Only PostgreSQL is written down. The embedded database is the folder's by being in it."""
    if not EMBEDDED and not _path().exists():
        draft = _path().with_suffix(f".{os.getpid()}")
        draft.write_text(_identity())
        draft.replace(_path())


def forget() -> None:
    _path().unlink(missing_ok=True)


def require_own(*, moving: bool = False) -> None:
    """Call it before anything is migrated. `moving` is for the command that changes databases."""
    own, folder = _path().read_text() if _path().exists() else "", settings.DATA_DIR
    if own and (EMBEDDED or _identity() != own):
        given = "DATABASE_URL is not set" if EMBEDDED else "DATABASE_URL names another"
        raise Refusal(
            f"{folder} belongs to a PostgreSQL database, but {given}. Set it as the server has "
            f"it. To change databases on purpose, delete the file {_FILE} in that folder."
        )
    if EMBEDDED or moving or not (someone := someone_in_embedded()):
        return
    email, created = someone
    # A move copies the people, so a database without those is not where they went.
    if not (
        _identity() and User.objects.filter(email=email, created_at=f"{created}+00:00").exists()
    ):
        raise Refusal(
            f"{folder} has its own embedded database, which DATABASE_URL is not a copy of. Unset "
            "DATABASE_URL, run `studio move-to-postgres`, or use another STUDIO_DATA_DIR."
        )
