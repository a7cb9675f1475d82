"""Keeps the sums of spend entries by day and month, in the transaction that spends."""

from collections import Counter
from collections.abc import Iterable
from datetime import date, timedelta
from typing import NamedTuple

from django.db import connection
from django.db.models import Q, Sum

from studio.ledger.models import SpendTotal

DAY, MONTH = "day", "month"
# Every split keeps the team. An item is a model or a server's tool, named by the entry's note.
TEAM, PERSON, CREDENTIAL, ITEM, OWN_ITEM = "team", "person", "credential", "item", "own item"

_COLUMNS = '"split", "period", "start", "team_id", "owner_id", "key"'
_ROWS_A_STATEMENT = 500


class Spent(NamedTuple):
    day: date
    team_id: int
    owner_id: int
    spender: str
    note: str
    credits: int


def add(spends: Iterable[Spent]) -> None:
    totals: Counter[tuple[str, str, str, int, int, str]] = Counter()
    for day, team_id, owner_id, spender, note, credits in spends:
        splits = (
            *((TEAM, 0, ""), (PERSON, owner_id, ""), (CREDENTIAL, owner_id, spender)),
            *((ITEM, 0, note), (OWN_ITEM, owner_id, note)),
        )
        for period, start in ((DAY, day), (MONTH, day.replace(day=1))):
            for split, owner, key in splits:
                totals[split, period, start.isoformat(), team_id, owner, key] += credits
    # Sorted, so that two transactions lock rows in the same order.
    rows = sorted((*key, credits) for key, credits in totals.items() if credits)
    with connection.cursor() as cursor:
        for first in range(0, len(rows), _ROWS_A_STATEMENT):
            some = rows[first : first + _ROWS_A_STATEMENT]
            # The ORM can replace on a conflict, but cannot add.
            cursor.execute(
                f"INSERT INTO {SpendTotal._meta.db_table} AS t ({_COLUMNS}, credits)"  # noqa: S608
                f" VALUES {', '.join(['(%s, %s, %s, %s, %s, %s, %s)'] * len(some))}"
                f" ON CONFLICT ({_COLUMNS}) DO UPDATE SET credits = t.credits + excluded.credits",
                [value for row in some for value in row],
            )


def of_credential_in_team(credential_id: str, team_id: int, since: date) -> dict[date, int]:
    """Returns what it spent on each day, while its owner was in this team."""
    rows = SpendTotal.objects.filter(
        split=CREDENTIAL, period=DAY, start__gte=since, team_id=team_id, key=credential_id
    )
    return dict(rows.values_list("start").annotate(Sum("credits")))


def next_month(day: date) -> date:
    return (day.replace(day=28) + timedelta(days=4)).replace(day=1)


def covering(first: date, last: date) -> list[Q]:
    """Returns conditions that cover these days once: whole months, and the days at either end."""
    after = last + timedelta(days=1)
    months_from = first if first.day == 1 else next_month(first)
    months_until = after.replace(day=1)
    spans = [(DAY, first, after)]
    if months_from < months_until:
        spans = [
            (DAY, first, months_from),
            (MONTH, months_from, months_until),
            (DAY, months_until, after),
        ]
    return [
        Q(period=period, start__gte=start, start__lt=end)
        for period, start, end in spans
        if start < end
    ]
