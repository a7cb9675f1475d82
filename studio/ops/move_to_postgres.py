"""Moves an installation from the embedded database to PostgreSQL."""

import sqlite3
from contextlib import closing
from typing import Any

from django.apps import apps
from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.core.management.color import no_style
from django.db import connection, transaction

from studio.accounts.models import Policy, User
from studio.core.database import EMBEDDED
from studio.errors import Refusal
from studio.ops import database_identity, installation
from studio.settings import environment
from studio.settings.environment import DATABASE_FILE, FILES_FOLDER

_MIGRATIONS = "SELECT app, name FROM django_migrations"


def _require_same_release_and_secret(source: sqlite3.Connection, target: Any) -> None:
    target.execute(_MIGRATIONS)
    if not set(target.fetchall()) <= set(source.execute(_MIGRATIONS)):
        raise Refusal("Upgrade the embedded database first: run any command without DATABASE_URL.")
    [(fingerprint,)] = source.execute("SELECT secret_fingerprint FROM accounts_policy")
    if fingerprint != Policy.current().secret_fingerprint:
        raise Refusal("The embedded database was made with another STUDIO_SECRET_KEY.")


def _copy_rows(source: sqlite3.Connection, target: Any) -> int:
    """Copies every row as the text that SQLite holds, so that no save() can alter one."""
    quote = connection.ops.quote_name
    models = [m for m in apps.get_models(include_auto_created=True) if not m._meta.proxy]
    # Migrating put a few rows there, such as the built-in models.
    target.execute(f"TRUNCATE {', '.join(quote(model._meta.db_table) for model in models)}")
    copied = 0
    for model in models:
        table = quote(model._meta.db_table)
        columns = ", ".join(quote(str(field.column)) for field in model._meta.local_fields)
        with target.copy(f"COPY {table} ({columns}) FROM STDIN") as copy:
            for row in source.execute(f"SELECT {columns} FROM {table}"):  # noqa: S608
                copy.write_row(row)
                copied += 1
    for statement in connection.ops.sequence_reset_sql(no_style(), models):
        target.execute(statement)
    return copied


def _copy_files() -> None:
    folder = settings.DATA_DIR / FILES_FOLDER
    for path in folder.glob("*/*"):
        name = path.relative_to(folder).as_posix()
        if default_storage.exists(name) and default_storage.size(name) == path.stat().st_size:
            continue
        default_storage.delete(name)
        with path.open("rb") as file:
            default_storage.save(name, File(file))


def to_postgres() -> int:
    """Moves everything or nothing, so an interrupted move can be run again."""
    embedded = settings.DATA_DIR / DATABASE_FILE
    if EMBEDDED:
        raise Refusal("Set DATABASE_URL to the PostgreSQL database to move to.")
    if not embedded.exists():
        raise Refusal(f"There is no embedded database in {settings.DATA_DIR}.")
    if User.objects.exists():
        raise Refusal("The database at DATABASE_URL has people in it. Give an empty one.")
    with installation.stopped(), closing(sqlite3.connect(embedded)) as source:
        if environment.text("STUDIO_STORAGE_URL"):
            _copy_files()
        try:
            with transaction.atomic(), connection.cursor() as target:
                _require_same_release_and_secret(source, target)
                copied = _copy_rows(source, target)
                # Before the commit, so that there is no moment at which both would be served.
                database_identity.remember()
        except BaseException:
            database_identity.forget()
            raise
    return copied
