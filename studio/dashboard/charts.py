"""Computes the bars of a chart, and gives a credential's daily ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property

from studio.activity import usage
from studio.ledger import budgets, spend_totals

_HEIGHT = 56


@dataclass(frozen=True)
class Chart:
    title: str
    tone: str
    by_day: dict[date, int]
    # The day of each bar. If not given, those of the window of use.
    days: Sequence[date] = ()
    # A format for the `date` filter.
    day_format: str = "j M"

    @property
    def total(self) -> int:
        return sum(self.by_day.values())

    @cached_property
    def bars(self) -> list[dict[str, object]]:
        tallest, bars = max([1, *self.by_day.values()]), []
        window = (usage.window_start() + timedelta(days=n) for n in range(usage.WINDOW_DAYS + 1))
        for place, day in enumerate(self.days or window):
            value = self.by_day.get(day, 0)
            height = max(3, _HEIGHT * value // tallest) if value else 1
            bars.append(
                {
                    "day": day,
                    "value": value,
                    "x": place * 8,
                    "y": _HEIGHT - height,
                    "height": height,
                }
            )
        return bars

    @property
    def width(self) -> int:
        return len(self.bars) * 8 - 2


def for_credential(credential_id: str, only_team_id: int | None = None) -> list[Chart]:
    since = usage.window_start()
    if only_team_id:
        spent = spend_totals.of_credential_in_team(credential_id, only_team_id, since)
    else:
        spent = budgets.spent_by_day(credential_id, since)
    return [
        Chart("Calls", "accent", usage.calls_by_day(credential_id)),
        Chart("Refusals", "warn", usage.refusals_by_day(credential_id)),
        Chart("Credits", "good", spent),
    ]
