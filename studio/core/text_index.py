"""Finds part of a text through an index of its trigrams: FTS5 on SQLite, pg_trgm on PostgreSQL.

The index is kept by the database. It is made outside migrations, since SQLite drops a table's
triggers whenever a migration rebuilds it. Without it a search is slower, and finds the same.
"""

import logging
import sqlite3
from collections.abc import Sequence

from django.db import DatabaseError, connection, transaction
from django.db.models import Model, Q

from studio.core.database import EMBEDDED

log = logging.getLogger(__name__)

# With more matches than this, going through the rows in order soon fills a page.
_FEW = 2000
_AVAILABLE = not EMBEDDED or sqlite3.sqlite_version_info >= (3, 34)


def _index_name(model: type[Model]) -> str:
    return f"{model._meta.db_table}_trigrams"


def _sqlite_statements(table: str, column: str, index: str) -> list[str]:
    # It has row numbers of its own, since a VACUUM may change those of the table.
    keys = f"{index}_keys"
    add = (
        f"INSERT INTO {keys} (id) VALUES (new.id);"  # noqa: S608
        f" INSERT INTO {index} (rowid, text) SELECT n, new.{column} FROM {keys} WHERE id = new.id;"
    )
    drop = (
        f"INSERT INTO {index} ({index}, rowid, text)"  # noqa: S608
        f" SELECT 'delete', n, old.{column} FROM {keys} WHERE id = old.id;"
        f" DELETE FROM {keys} WHERE id = old.id;"
    )
    changed = f"UPDATE OF {column} ON {table} WHEN new.{column} != old.{column}"
    return [
        *(f"DROP TABLE IF EXISTS {name}" for name in (index, keys)),
        f"CREATE TABLE {keys} (n INTEGER PRIMARY KEY, id TEXT UNIQUE)",
        f"CREATE VIRTUAL TABLE {index} USING fts5"
        "(text, content='', detail=none, tokenize='trigram case_sensitive 1')",
        f"INSERT INTO {keys} (id) SELECT id FROM {table}",  # noqa: S608
        f"INSERT INTO {index} (rowid, text) SELECT n, {column} FROM {keys} JOIN {table} USING (id)",  # noqa: S608
        f"CREATE TRIGGER {index}_insert AFTER INSERT ON {table} BEGIN {add} END",
        f"CREATE TRIGGER {index}_delete AFTER DELETE ON {table} BEGIN {drop} END",
        f"CREATE TRIGGER {index}_update AFTER {changed} BEGIN {drop} {add} END",
    ]


def ensure(model: type[Model], column: str) -> None:
    """Builds the index of a model's one searched column, unless it is there and being kept."""
    table, index = model._meta.db_table, _index_name(model)
    if EMBEDDED:
        exists = ("SELECT 1 FROM sqlite_master WHERE name = %s", [f"{index}_update"])
        statements = _sqlite_statements(table, column, index)
    else:
        exists = ("SELECT 1 WHERE to_regclass(%s) IS NOT NULL", [index])
        statements = [
            "CREATE EXTENSION IF NOT EXISTS pg_trgm",
            f"CREATE INDEX {index} ON {table} USING gin ({column} gin_trgm_ops)",
        ]
    with connection.cursor() as cursor:
        cursor.execute(*exists)
        if cursor.fetchone() or not _AVAILABLE:
            return
        try:
            with transaction.atomic():
                for statement in statements:
                    cursor.execute(statement)
        except DatabaseError:
            if EMBEDDED:
                raise
            log.warning("Searches are slow until a superuser runs CREATE EXTENSION pg_trgm.")


def _candidates(model: type[Model], matches: Q, trigrams: set[str]) -> list[str]:
    if not EMBEDDED:
        return list(
            model._base_manager.filter(matches).order_by().values_list("pk", flat=True)[:_FEW]
        )
    index = _index_name(model)
    query = " AND ".join('"{}"'.format(trigram.replace('"', '""')) for trigram in trigrams)
    with connection.cursor() as cursor:
        cursor.execute(
            f"SELECT id FROM {index}_keys WHERE n IN"  # noqa: S608
            f" (SELECT rowid FROM {index} WHERE {index} MATCH %s LIMIT {_FEW})",
            [query],
        )
        return [pk for (pk,) in cursor.fetchall()]


def containing(model: type[Model], column: str, parts: Sequence[str]) -> Q:
    """Returns a filter for the rows whose column holds every one of these. Both must be folded."""
    matches = Q(*((f"{column}__contains", part) for part in parts))
    trigrams = {part[at : at + 3] for part in parts for at in range(len(part) - 2)}
    if not (trigrams and _AVAILABLE):
        return matches
    candidates = _candidates(model, matches, trigrams)
    return Q(pk__in=candidates) & matches if len(candidates) < _FEW else matches
