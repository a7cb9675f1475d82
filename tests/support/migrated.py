"""Databases that are migrated once in a run and then copied, since migrating takes seconds."""

import shutil
import subprocess
import sys

from tests.support.cache import filled_once
from tests.support.installation import POSTGRES_URL, ROOT, Installation

_DATABASE_FILE = "studio.sqlite3"


class Templates:
    """They hold no secret and no people, so each copy's first command sets those up as usual."""

    def __init__(self, folder):
        self._folder = folder

    def _template(self, embedded):
        def fill(folder):
            made = Installation(folder, embedded=embedded)
            migrate = [sys.executable, ROOT / "manage.py", "migrate", "--skip-checks", "-v0"]
            subprocess.run(migrate, env=made.environment(), check=True)
            (folder / "url").write_text(made.settings.get("DATABASE_URL", ""))

        return filled_once("embedded" if embedded else "postgresql", fill, self._folder)

    def copy_into(self, installation):
        """Replaces its empty database, which must be embedded or on the run's own PostgreSQL."""
        if url := installation.settings.get("DATABASE_URL"):
            _replace(url, (self._template(embedded=False) / "url").read_text())
        else:
            installation.data.mkdir(mode=0o700, exist_ok=True)
            shutil.copy(self._template(embedded=True) / "data" / _DATABASE_FILE, installation.data)
        return installation


def _replace(url, template_url):
    import psycopg

    name, template = (each.removeprefix(f"{POSTGRES_URL}/") for each in (url, template_url))
    with psycopg.connect(f"{POSTGRES_URL}/postgres", autocommit=True) as server:
        server.execute(f"DROP DATABASE {name}")
        server.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
