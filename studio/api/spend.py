"""What was spent, by team, person, credential, model or tool."""

from datetime import date
from typing import Literal

from django.utils import timezone
from ninja import Query, Router
from pydantic import BaseModel, Field

from studio.api import lookups
from studio.api.authentication import Request
from studio.api.paging import Page, Paging, cursor_at
from studio.errors import Refusal
from studio.ops import spending
from studio.ops.records import Record

router = Router(tags=["Spending"])


class SpendRow(BaseModel):
    """Has the columns that describe it, and no others. No team, or an order by hand, is null."""

    team: str | None = None
    person: str | None = None
    credential: str | None = None
    credential_name: str | None = None
    model: str | None = None
    tool: str | None = None
    credits: int
    value: float | None = Field(None, description="Present if a credit has a money value.")
    currency: str | None = None


class Spend(Page[SpendRow]):
    since: date
    until: date
    total: int = Field(description="The credits of every page together.")
    over_time: dict[str, int] = Field(description="By day or, beyond 92 days, by month.")


class SpendFilter(Paging):
    by: Literal["team", "person", "credential", "model", "tool"] = "team"
    month: str = Field("", description="Such as 2027-01. By default this month, in UTC.")
    since: date | None = Field(None, description="The first day, in place of a month.")
    until: date | None = Field(None, description="The last day. By default today.")
    team: str = Field("", description="Only what was spent in this team, or in `none`.")
    person: str = ""


def _days(query: SpendFilter) -> tuple[date, date]:
    today = timezone.now().date()
    if not (query.since or query.until):
        return spending.days_of(query.month or f"{today:%Y-%m}")
    if query.month:
        raise Refusal("Give either a month, or since and until.", field="month")
    last = query.until or today
    return query.since or last.replace(day=1), last


def _team_id(name: str) -> int:
    team = lookups.team_or_none(name)
    return team.pk if team else 0


@router.get("/spend", response=Spend, exclude_unset=True)
def get_spend(request: Request, query: Query[SpendFilter]) -> Record:
    """Reports spending, the largest first. Its pages can shift while its days are still open."""
    report = spending.Report(
        *_days(query),
        query.by,
        team_id=_team_id(query.team) if query.team else None,
        owner_id=lookups.person_in("person", query.person).pk if query.person else None,
    )
    start = query.position("spend") or 0
    end = start + query.limit
    return {
        "items": report.rows(start, end),
        "next_cursor": cursor_at("spend", end) if end < report.row_count else None,
        "since": report.first,
        "until": report.last,
        "total": report.total,
        "over_time": {str(day): credits for day, credits in sorted(report.over_time().items())},
    }
