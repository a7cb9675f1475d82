"""Computes the bars of a credential's daily charts."""

from dataclasses import dataclass
from datetime import date, timedelta

from studio.activity import usage
from studio.ledger import budgets

_HEIGHT = 56


@dataclass(frozen=True)
class Chart:
    title: str
    tone: str
    by_day: dict[date, int]

    @property
    def total(self) -> int:
        return sum(self.by_day.values())

    @property
    def bars(self) -> list[dict[str, object]]:
        tallest = max([1, *self.by_day.values()])
        bars = []
        for place in range(usage.WINDOW_DAYS + 1):
            day = usage.window_start() + timedelta(days=place)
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


def for_credential(credential_id: str) -> list[Chart]:
    return [
        Chart("Calls", "accent", usage.calls_by_day(credential_id)),
        Chart("Refusals", "warn", usage.refusals_by_day(credential_id)),
        Chart("Credits", "good", budgets.spent_by_day(credential_id, usage.window_start())),
    ]
