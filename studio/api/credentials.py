"""Everyone's keys and connections: finding, narrowing, pausing, resuming and revoking them."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from typing import Annotated, Literal

from django.utils import timezone
from ninja import Query, Router
from pydantic import BaseModel, Field

from studio.access import registry
from studio.access.preview import tools_to_offer
from studio.accounts.models import LONGEST_KEY_DAYS
from studio.api import lookups
from studio.api.authentication import Request
from studio.api.fields import Input, Reasoned, optional
from studio.api.limits import LimitChanges
from studio.api.paging import Page, Paging, page_of
from studio.api.writes import Outcome, Written, write
from studio.core import text_index
from studio.core.fields import folded
from studio.credentials import states
from studio.credentials.models import Credential as Row
from studio.credentials.models import PausedBy
from studio.credentials.principal import as_edited
from studio.credentials.write_guards import lock_live
from studio.errors import Refusal, quoted
from studio.flows import credential_edits, pausing, revocation
from studio.ops.credential_records import of_credential, of_credentials
from studio.ops.records import Record

router = Router(tags=["Credentials"])
_NEWEST_FIRST = ("-created_at", "-pk")
_Ids = Annotated[list[str], Field(max_length=10_000, description="Exactly these, or none at all.")]


class Credential(BaseModel):
    id: str
    kind: Literal["key", "connection"]
    name: str
    user: str
    status: str = Field(description="active, paused, expired, revoked, ended or inactive.")
    fragment: str = Field(description="Enough of a key to recognise it by.")
    client_id: str | None = Field(description="Of a connection's OAuth client.")
    scopes: list[str]
    tools: list[str] | None
    models: list[str] | None
    budget: int | None
    budget_period: str
    rate_limit: int | None
    addresses: list[str] | None
    new_tools: bool
    ask_first: list[str]
    ask_above: int | None
    created_at: datetime
    expires_at: datetime | None
    paused_by: str
    paused_reason: str
    revoked_at: datetime | None
    revoked_reason: str


class CredentialDetail(Credential):
    tools_on_offer: list[str] = Field(description="Newer than it is, and within its scopes.")


class CredentialFilter(Paging):
    person: str = Field("", description="Its owner's address, or a service account's name.")
    team: str = Field("", description="Its owner's team, or none.")
    kind: Literal["key", "connection"] | None = None
    state: str = Field("", description=f"One of {', '.join(states.STATES)}.")
    scope: str = ""
    name: str = Field("", description="A part of its name.")
    fragment: str = ""
    client_id: str = ""


class Narrowing(LimitChanges):
    expires_within_days: int = optional("Brings its expiry forward.", ge=1, le=LONGEST_KEY_DAYS)


class Chosen(Input):
    ids: _Ids


class ChosenWithReason(Reasoned):
    ids: _Ids


class Counted(Outcome):
    count: int = Field(description="How many were not in that state already.")


def _records(rows: list[Row]) -> Iterator[Record]:
    listed = Row.objects.filter(pk__in=[row.pk for row in rows])
    return of_credentials(listed.order_by(*_NEWEST_FIRST))


@router.get("/credentials", response=Page[Credential])
def list_credentials(request: Request, query: Query[CredentialFilter]) -> Record:
    """Lists keys and connections, newest first."""
    if query.state and query.state not in states.STATES:
        raise Refusal(f"A state is one of {', '.join(states.STATES)}.", field="state")
    wanted = {
        "owner": query.person and lookups.person_in("person", query.person),
        "kind": query.kind,
        "scopes__contains": query.scope,
        "fragment": query.fragment,
        "connection__client__client_id": query.client_id,
    }
    found = states.in_state(query.state).credentials
    found = found.filter(**{name: value for name, value in wanted.items() if value})
    if query.name:
        found = found.filter(text_index.containing(Row, "folded_name", [folded(query.name)]))
    if query.team:
        found = found.filter(owner__team=lookups.team_or_none(query.team))
    return page_of(found.only("created_at"), _NEWEST_FIRST, query, _records)


def _change_many(ids: list[str], flow: Callable[[list[str]], int], dry_run: bool) -> Record:
    chosen = Row.objects.filter(pk__in=ids)

    def change() -> Record:
        found = chosen.ids()
        if unknown := set(ids).difference(found):
            raise Refusal(f"There is no credential {quoted(min(unknown), 20)}.", field="ids")
        count = flow(found)
        return {"changed": bool(count), "count": count}

    return write(change, dry_run, chosen.live())


@router.post("/credentials/pause", response=Counted)
def pause_credentials(request: Request, body: ChosenWithReason, dry_run: bool = False) -> Record:
    """Pauses many. A pause loses nothing, so a dry run gives the count and no effects."""
    return _change_many(
        body.ids,
        lambda ids: pausing.pause(request.actor, ids, PausedBy.ADMIN, body.reason),
        dry_run,
    )


@router.post("/credentials/resume", response=Counted)
def resume_credentials(request: Request, body: Chosen, dry_run: bool = False) -> Record:
    """Resumes many, whoever paused them."""
    return _change_many(body.ids, lambda ids: pausing.resume(request.actor, ids), dry_run)


@router.post("/credentials/revoke", response=Counted)
def revoke_credentials(request: Request, body: ChosenWithReason, dry_run: bool = False) -> Record:
    """Revokes many, from their next request."""
    return _change_many(
        body.ids, lambda ids: revocation.revoke_ids(request.actor, ids, body.reason), dry_run
    )


@router.get("/credentials/{id}", response=CredentialDetail)
def get_credential(request: Request, id: str) -> Record:
    """Gives one key or connection."""
    found = lookups.credential(id)
    offered = tools_to_offer(registry.current(), as_edited(found, found.limits))
    return of_credential(found) | {"tools_on_offer": [tool.name for tool in offered]}


def change_one(credential_id: str, flow: Callable[[Row], object], dry_run: bool) -> Record:
    """Runs a flow on a credential. It has changed if its record has, or the flow says so."""

    def change() -> Record:
        found = lookups.credential(credential_id)
        before, said = of_credential(found), flow(found)
        after = of_credential(found)
        return {"changed": bool(said) or after != before, "result": after}

    return write(change, dry_run, Row.objects.live().filter(pk=credential_id))


@router.post("/credentials/{id}/narrow", response=Written[Credential])
def narrow_credential(request: Request, id: str, body: Narrowing, dry_run: bool = False) -> Record:
    """Narrows anyone's credential. A limit that is left out stays, and a wider one is refused."""

    def narrow(found: Row) -> None:
        found, days = lock_live(found), body.expires_within_days or 0
        ends = found.expires_at
        sooner = days and (ends is None or timezone.now() + timedelta(days=days) < ends)
        limits = body.applied_to(found.limits)
        credential_edits.narrow(request.actor, found, limits, days if sooner else None)

    return change_one(id, narrow, dry_run)


@router.post("/credentials/{id}/pause", response=Written[Credential])
def pause_credential(
    request: Request, id: str, body: Reasoned | None = None, dry_run: bool = False
) -> Record:
    """Refuses its requests until an admin resumes it."""
    reason = body.reason if body else ""
    return change_one(
        id, lambda found: pausing.pause(request.actor, [found.pk], PausedBy.ADMIN, reason), dry_run
    )


@router.post("/credentials/{id}/resume", response=Written[Credential])
def resume_credential(request: Request, id: str, dry_run: bool = False) -> Record:
    """Lets it work again, whoever paused it."""
    return change_one(id, lambda found: pausing.resume(request.actor, [found.pk]), dry_run)


@router.post("/credentials/{id}/revoke", response=Written[Credential])
def revoke_credential(
    request: Request, id: str, body: Reasoned | None = None, dry_run: bool = False
) -> Record:
    """Ends it for good, from its next request."""
    reason = body.reason if body else ""
    return change_one(id, lambda found: revocation.revoke(request.actor, found, reason), dry_run)
