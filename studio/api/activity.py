"""History: the events that record changes, and the log of calls."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from ninja import Query, Router
from pydantic import AfterValidator, BaseModel, Field

from studio.activity import models
from studio.api import lookups
from studio.api.authentication import Request
from studio.api.errors import about
from studio.api.paging import Page, Paging, page_of
from studio.credentials.models import ApiToken
from studio.ops.records import Record

router = Router(tags=["Activity"])
_NEWEST_FIRST = ("-at", "-pk")


def _plausible(moment: datetime) -> datetime:
    if not 1970 <= moment.year < 3000:
        raise ValueError("A time is between the years 1970 and 2999")
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


_Moment = Annotated[datetime, AfterValidator(_plausible)]


class Entry(BaseModel):
    id: int
    at: datetime
    person: str | None = Field(description="Whom it concerns.")
    address: str


class Event(Entry):
    action: str
    subject: str
    summary: str
    actor: str


class Call(Entry):
    credential_id: str
    tool: str
    outcome: str
    reason: str
    duration_ms: float
    model_id: str | None
    generation_id: str | None
    credits: int | None


class Span(Paging):
    since: _Moment | None = Field(None, description="From this time. UTC unless it says.")
    until: _Moment | None = Field(None, description="Before this time.")
    person: str = ""

    def conditions(self, **more: object) -> dict[str, Any]:
        """Returns the filters that were given, among its own and `more`."""
        owner = self.person and lookups.person_in("person", self.person)
        wanted = {"at__gte": self.since, "at__lt": self.until, "owner": owner, **more}
        return {name: value for name, value in wanted.items() if value}


class EventFilter(Span):
    action: str = Field("", description="Such as key.issued.")
    subject: str = Field("", description="Such as a credential's id or a server's name.")
    actor: str = ""
    token: str = Field("", description="The id of the API token that made the change.")


class CallFilter(Span):
    credential: str = ""
    tool: str = ""
    outcome: Literal["ok", "refused", "error"] | None = None


def _record(row: models.Event | models.Call, shape: type[Entry]) -> Record:
    record = {field: getattr(row, field) for field in shape.model_fields if field != "person"}
    return record | {"person": row.owner.email if row.owner else None}


@router.get("/activity", response=Page[Event])
def list_events(request: Request, query: Query[EventFilter]) -> Record:
    """Lists the events that record changes, newest first."""
    wanted = query.conditions(action=query.action, subject=query.subject, actor=query.actor)
    found = models.Event.objects.filter(**wanted).prefetch_related("owner")
    if query.token:
        token = ApiToken.objects.filter(pk=query.token)
        with about("token"):
            found = found.filter(actor=lookups.one_of(token, "token", query.token).label)
    return page_of(found, _NEWEST_FIRST, query, lambda rows: (_record(r, Event) for r in rows))


@router.get("/activity/calls", response=Page[Call])
def list_calls(request: Request, query: Query[CallFilter]) -> Record:
    """Lists the requests to /mcp, newest first. They are logged within about a second."""
    wanted = query.conditions(
        credential_id=query.credential, tool=query.tool, outcome=query.outcome
    )
    found = models.Call.objects.filter(**wanted).prefetch_related("owner")
    if query.outcome not in (None, "ok"):
        found = found.filter(models.NOT_OK)
    return page_of(found, _NEWEST_FIRST, query, lambda rows: (_record(r, Call) for r in rows))
