"""Reports what was spent in a range of UTC days, from the ledger's running totals."""

from codecs import BOM_UTF8
from collections import Counter
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from functools import cached_property
from typing import Any

import orjson
from django.db.models import Q, Sum

from studio.accounts.models import Policy, Team, User
from studio.core.spreadsheets import csv_lines
from studio.credentials.models import Credential
from studio.errors import Refusal, quoted
from studio.ledger import spend_totals as totals
from studio.ledger.models import TOOL_CALL_NOTE, SpendTotal

# Each way to split a report, and the columns that describe a row of it.
COLUMNS = {
    "team": ("team",),
    "person": ("person",),
    "credential": ("credential", "credential_name", "person"),
    "model": ("model",),
    "tool": ("tool",),
}
EARLIEST, LATEST = date(2000, 1, 1), date(2999, 12, 31)
_DAILY_BARS_UP_TO = timedelta(days=92)

Row = dict[str, Any]


def days_of(month: str) -> tuple[date, date]:
    """Returns the first and last day of a month like 2027-01."""
    try:
        year, number = month.strip().split("-")
        first = date(int(year), int(number), 1)
    except (ValueError, OverflowError):
        first = date.min
    if not EARLIEST <= first <= LATEST:
        raise Refusal(f"{quoted(month)} is not a month like 2027-01.", field="month")
    return first, totals.next_month(first) - timedelta(days=1)


def _name_of(team: Team) -> str:
    """A removed team may have a namesake."""
    return f"{team.name} (removed {team.removed_at:%Y-%m-%d})" if team.removed_at else team.name


@dataclass(frozen=True)
class Report:
    """Everyone's spending, or only one team's or one person's. Team 0 is no team."""

    first: date
    last: date
    by: str
    team_id: int | None = None
    owner_id: int | None = None

    def __post_init__(self) -> None:
        if not EARLIEST <= self.first <= self.last <= LATEST:
            words = "The first day must not be after the last, and both within 2000 to 2999."
            raise Refusal(words, field="since")

    def _sums(
        self, split: str, columns: tuple[str, ...], spans: list[Q]
    ) -> Counter[tuple[Any, ...]]:
        whose = {"team_id": self.team_id, "owner_id": self.owner_id}
        rows = SpendTotal.objects.filter(
            split=split, **{n: v for n, v in whose.items() if v is not None}
        )
        sums: Counter[tuple[Any, ...]] = Counter()
        # A query for each span, since neither database uses the index well for their union.
        for span in spans:
            for *key, credits in rows.filter(span).values_list(*columns).annotate(Sum("credits")):
                sums[tuple(key)] += credits
        return sums

    @property
    def _coarsest_split(self) -> str:
        return totals.PERSON if self.owner_id else totals.TEAM

    @cached_property
    def _credits_by_key(self) -> Counter[tuple[Any, ...]]:
        item = totals.OWN_ITEM if self.owner_id else totals.ITEM
        split, columns = {
            "team": (self._coarsest_split, ("team_id",)),
            "person": (totals.PERSON, ("owner_id",)),
            "credential": (totals.CREDENTIAL, ("key", "owner_id")),
        }.get(self.by, (item, ("key",)))
        sums = self._sums(split, columns, totals.covering(self.first, self.last))
        if self.by not in ("model", "tool"):
            return sums
        # Each lists what has no name of its kind under the other, so that every total is the same.
        named: Counter[tuple[Any, ...]] = Counter()
        for (note,), credits in sums.items():
            is_model = not note.startswith(TOOL_CALL_NOTE)
            name = (
                "generate" if is_model and self.by == "tool" else note.removeprefix(TOOL_CALL_NOTE)
            )
            named[name,] += credits
        return named

    @property
    def total(self) -> int:
        return self._credits_by_key.total()

    @property
    def row_count(self) -> int:
        return len(self._credits_by_key)

    @cached_property
    def policy(self) -> Policy:
        return Policy.current()

    def worth(self, credits: int) -> Decimal | None:
        """Returns their money value at today's rate, exactly, or None if no rate is set."""
        value = self.policy.credit_value
        return None if value is None else Decimal(f"{(value * credits).normalize():f}")

    def _described(self, keys: list[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
        if self.by == "team":
            teams = Team.objects.in_bulk([key[0] for key in keys])
            return [(_name_of(teams[pk]) if pk else None,) for (pk,) in keys]
        if self.by not in ("person", "credential"):
            return keys
        people = User.objects.filter(pk__in={key[-1] for key in keys})
        emails = dict(people.values_list("pk", "email"))
        if self.by == "person":
            return [(emails[pk],) for (pk,) in keys]
        names: dict[str, str] = {}
        for start in range(0, len(keys), 5000):
            names |= Credential.objects.names(key[0] for key in keys[start : start + 5000])
        return [(pk or None, names.get(pk), emails[owner_id]) for pk, owner_id in keys]

    def rows(self, start: int = 0, end: int | None = None) -> list[Row]:
        """Returns some or all of the rows, the largest first. No team, or by hand, is None."""
        ranked = sorted(self._credits_by_key.items(), key=lambda each: (-each[1], each[0]))[
            start:end
        ]
        rows = []
        for described, (_, credits) in zip(
            self._described([key for key, _ in ranked]), ranked, strict=True
        ):
            row: Row = dict(zip(COLUMNS[self.by], described, strict=True)) | {"credits": credits}
            if (worth := self.worth(credits)) is not None:
                row |= {"value": worth, "currency": self.policy.currency}
            rows.append(row)
        return rows

    @property
    def is_daily(self) -> bool:
        return self.last - self.first <= _DAILY_BARS_UP_TO

    def over_time(self) -> dict[date, int]:
        """Returns the credits of each day or, in a long range, of each month that had any."""
        spans = totals.covering(self.first, self.last)
        if self.is_daily:
            spans = [Q(period=totals.DAY, start__range=(self.first, self.last))]
        bars: Counter[date] = Counter()
        for (start,), credits in self._sums(self._coarsest_split, ("start",), spans).items():
            bars[start if self.is_daily else start.replace(day=1)] += credits
        return bars

    def export(self, file_format: str) -> bytes:
        rows = self.rows()
        if file_format == "jsonl":
            return b"".join(orjson.dumps(row, default=float) + b"\n" for row in rows)
        money = () if self.policy.credit_value is None else ("value", "currency")
        text = csv_lines([(*COLUMNS[self.by], "credits", *money), *(row.values() for row in rows)])
        # Excel reads a file as UTF-8 only with this mark, which trips some programs if needless.
        return text if text.isascii() else BOM_UTF8 + text
