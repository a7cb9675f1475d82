"""Backs up and restores the embedded set-up: database, secret and files in one archive."""

import shutil
import sqlite3
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

from django.conf import settings

from studio.core.database import EMBEDDED
from studio.errors import Refusal
from studio.generations import files
from studio.generations.models import GenerationFile
from studio.ops import after_restore, database_identity, installation
from studio.settings import environment
from studio.settings.environment import DATABASE_FILE, FILES_FOLDER, SECRET_FILE

_FILES = GenerationFile._meta.db_table
# For each column that names a file, what to do to the snapshot if that file has gone.
_IF_GONE = {
    "name": f"DELETE FROM {_FILES} WHERE name = ?",  # noqa: S608
    "preview_name": f"UPDATE {_FILES} SET preview_name = '' WHERE preview_name = ?",  # noqa: S608
}
_COUNT_STORED_BYTES = f"""
    UPDATE generations_storageuse AS use SET bytes = (
        SELECT COALESCE(SUM(size), 0) FROM generations_generation AS made
        JOIN {_FILES} ON generation_id = made.id WHERE owner_id = use.owner_id
    )
"""  # noqa: S608


def _require_embedded() -> None:
    if not EMBEDDED or environment.text("STUDIO_STORAGE_URL"):
        raise Refusal(
            "This works on the embedded database and files. With DATABASE_URL or "
            "STUDIO_STORAGE_URL, use pg_dump and your storage's own tools, and keep the secret key."
        )


def _add_files(archive: tarfile.TarFile, snapshot: sqlite3.Connection) -> None:
    """Adds the files that the snapshot names. One deleted since is dropped from it too."""
    for column, forget in _IF_GONE.items():
        gone = []
        for (name,) in snapshot.execute(f"SELECT {column} FROM {_FILES} WHERE {column} > ''"):  # noqa: S608
            try:
                archive.add(settings.DATA_DIR / FILES_FOLDER / name, f"{FILES_FOLDER}/{name}")
            except FileNotFoundError:
                gone.append((name,))
        with snapshot:
            snapshot.executemany(forget, gone)
    with snapshot:
        snapshot.execute(_COUNT_STORED_BYTES)


def save(target: Path) -> None:
    _require_embedded()
    if target.exists():
        raise Refusal(f"{target} exists already. Choose another name.")
    # Made private and whole under another name, so a failure leaves no half backup.
    with files.scratch() as folder, tempfile.NamedTemporaryFile(dir=target.parent) as draft:
        (folder / SECRET_FILE).write_text(settings.SECRET_KEY)
        with tarfile.open(draft.name, "w") as archive:
            with (
                closing(sqlite3.connect(settings.DATA_DIR / DATABASE_FILE)) as live,
                closing(sqlite3.connect(folder / DATABASE_FILE)) as snapshot,
            ):
                live.backup(snapshot)
                _add_files(archive, snapshot)
            for name in (DATABASE_FILE, SECRET_FILE):
                archive.add(folder / name, name)
        target.hardlink_to(draft.name)


def _unpack(source: Path, folder: Path) -> None:
    try:
        with tarfile.open(source) as archive:
            archive.extractall(folder, filter="data")
        with closing(sqlite3.connect(f"file:{folder / DATABASE_FILE}?mode=rw", uri=True)) as copy:
            sound = copy.execute("PRAGMA quick_check").fetchall() == [("ok",)]
    except (tarfile.TarError, sqlite3.DatabaseError, EOFError):
        sound = False
    if not (sound and (folder / SECRET_FILE).is_file()):
        raise Refusal(f"{source} is not a whole Scope Studio backup. Nothing was changed.")


def restore(source: Path, *, resume: bool) -> Path:
    """Restores a backup. `resume` is for one that was the old machine's last act."""
    _require_embedded()
    database_identity.require_own()
    data: Path = settings.DATA_DIR
    with installation.stopped(), files.scratch() as folder:
        if database_identity.someone_in_embedded():
            raise Refusal(f"{data} has people in it. Restore into an empty STUDIO_DATA_DIR.")
        _unpack(source, folder)
        after_restore.set_due(not resume)
        if (folder / FILES_FOLDER).exists():
            shutil.rmtree(data / FILES_FOLDER, ignore_errors=True)
            (folder / FILES_FOLDER).rename(data / FILES_FOLDER)
        # The database comes last, so an interrupted restore can simply be run again.
        for name in (SECRET_FILE, DATABASE_FILE):
            (folder / name).chmod(0o600)
            (folder / name).replace(data / name)
        # The one that was read at the start was the empty folder's.
        settings.SECRET_KEY = environment.secret_key(data)
        installation.prepare()
    return data
