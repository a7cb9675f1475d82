"""The destinations of notices, and their delivery logs."""

from datetime import datetime
from typing import Literal

from ninja import Query, Router
from pydantic import BaseModel, Field

from studio.api import lookups
from studio.api.authentication import Request
from studio.api.errors import Rejected, about
from studio.api.fields import Input, Names, optional
from studio.api.paging import Page, Paging, page_of
from studio.api.writes import Outcome, Written, write
from studio.errors import Refusal
from studio.notifications import destinations
from studio.notifications.kinds import TOPICS
from studio.notifications.models import Destination as Row
from studio.ops.notice_records import of_delivery, of_destination
from studio.ops.records import Record

router = Router(tags=["Notifications"])


class Destination(BaseModel):
    name: str
    kind: Literal["webhook", "apprise"]
    leads_to: str = Field(description="A webhook's origin, or a service's name.")
    team: str | None
    events: list[str] | None
    created_at: datetime


class Wanted(Input):
    url: str = optional("http(s) for a webhook, or an Apprise URL. It never changes.")
    team: str | None = optional("It hears only about this team. Null for everything.")
    events: Names | None = optional(f"Some of {', '.join(TOPICS)}. Null for all.")


class Added(Written[Destination]):
    secret: str | None = Field(None, description="A new webhook's signing secret, shown only once.")


class Delivery(BaseModel):
    type: str
    title: str
    at: datetime
    status: Literal["waiting", "retrying", "delivered", "failed"]
    attempts: int
    tried_at: datetime | None
    due_at: datetime | None = Field(description="Of the next attempt.")
    problem: str


def _named(name: str) -> Row | None:
    return Row.objects.filter(name=name.strip().lower()).first()


@router.get("/destinations", response=Page[Destination])
def list_destinations(request: Request, query: Query[Paging]) -> Record:
    """Lists destinations, by name, without their URLs."""
    found = Row.objects.select_related("team").defer("private")
    return page_of(found, ("name",), query, lambda rows: map(of_destination, rows))


@router.put("/destinations/{name}", response=Added)
def put_destination(request: Request, name: str, body: Wanted, dry_run: bool = False) -> Record:
    """Adds a destination, or changes what it hears about. A field that is left out stays."""
    # Outside the transaction, since Apprise takes a moment to start.
    address = None if body.url is None else destinations.read_address(body.url)

    def change() -> Record:
        audience = body.given("team", "events")
        if "team" in audience:
            with about("team"):
                audience["team"] = lookups.team_or_none(audience["team"])
        if (found := _named(name)) is None:
            if address is None:
                raise Refusal("A new destination needs a URL.", field="url")
            added = destinations.add(request.actor, address, name, **audience)
            secret = None if dry_run else added.private.get("secret")
            return {"changed": True, "result": of_destination(added), "secret": secret}
        if address and address.url != found.private["url"]:
            raise Rejected(409, "It has another URL. Remove it, and add it again.", "url")
        wanted: Record = {"team": found.team, "events": found.events} | audience
        changed = destinations.change(request.actor, found, **wanted)
        return {"changed": changed, "result": of_destination(destinations.find(name))}

    return write(change, dry_run)


@router.delete("/destinations/{name}", response=Outcome)
def delete_destination(request: Request, name: str, dry_run: bool = False) -> Record:
    """Removes a destination, with its URL and its log."""

    def change() -> Record:
        if found := _named(name):
            destinations.remove(request.actor, found)
        return {"changed": found is not None}

    return write(change, dry_run)


@router.post("/destinations/{name}/test", response=Written[Delivery])
def test_destination(request: Request, name: str, dry_run: bool = False) -> Record:
    """Queues a test notice, which is tried once. Its deliveries then show how that went."""

    def change() -> Record:
        queued = destinations.send_test(request.actor, lookups.or_404(destinations.find, name))
        return {"changed": True, "result": of_delivery(queued)}

    return write(change, dry_run)


@router.get("/destinations/{name}/deliveries", response=Page[Delivery])
def list_deliveries(request: Request, name: str, query: Query[Paging]) -> Record:
    """Lists what a destination was sent in the last 90 days, newest first."""
    found = lookups.or_404(destinations.find, name).deliveries.select_related("notice")
    return page_of(found, ("-pk",), query, lambda rows: map(of_delivery, rows))
