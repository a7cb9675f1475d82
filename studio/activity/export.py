"""Streams events and calls as CSV or JSON Lines, in constant memory."""

import heapq
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import orjson
from django.db.models import F, QuerySet, Value

from studio.activity.models import Call, Event
from studio.core.spreadsheets import csv_lines

COLUMNS = (
    *("at", "kind", "person", "subject", "action", "outcome", "reason"),
    *("duration_ms", "actor", "address", "summary", "credential_name"),
    *("model", "credits", "generation"),
)
CONTENT_TYPES = {"csv": "text/csv; charset=utf-8", "jsonl": "application/jsonl"}
_PAGE = 2000

Row = dict[str, Any]
# Maps credential ids to their names.
Names = Callable[[set[str]], dict[str, str]]


def _pages(query: QuerySet[Any, Any], names_of: Names) -> Iterator[Row]:
    """Yields the query's rows, a page at a time.

    It pages by key and not with a cursor, so that a slow reader holds no transaction open.
    """
    rest = query = query.order_by("at", "pk")
    while page := list(rest[:_PAGE]):
        last = page[-1]
        rest = query.filter(at__gte=last["at"]).exclude(at=last["at"], pk__lte=last["id"])
        names = names_of({row["subject"] for row in page})
        for row in page:
            row["credential_name"] = names.get(row["subject"])
            yield {column: row.get(column) for column in COLUMNS}


def rows(events: QuerySet[Event], calls: QuerySet[Call], names_of: Names) -> Iterator[Row]:
    shared = ("id", "at", "address")
    person = F("owner__email")
    event_rows = events.values(
        *shared, "subject", "action", "actor", "summary", person=person, kind=Value("event")
    )
    call_rows = calls.values(
        *shared,
        *("outcome", "reason", "duration_ms", "credits"),
        model=F("model_id"),
        generation=F("generation_id"),
        person=person,
        kind=Value("call"),
        subject=F("credential_id"),
        action=F("tool"),
    )
    pages = (_pages(event_rows, names_of), _pages(call_rows, names_of))
    return heapq.merge(*pages, key=lambda row: row["at"])


def stream(source: Iterator[Row], file_format: str) -> Iterator[bytes]:
    if file_format == "csv":
        yield csv_lines([COLUMNS])
    while page := list(islice(source, _PAGE)):
        if file_format == "csv":
            yield csv_lines(row.values() for row in page)
        else:
            yield b"".join(orjson.dumps(row) + b"\n" for row in page)
