"""People and service accounts: listing, creating and changing them."""

from datetime import date
from typing import Any, Literal

from ninja import Query, Router
from pydantic import BaseModel, Field

from studio.accounts.links import password_link
from studio.accounts.models import Policy, User
from studio.accounts.permissions import Actor
from studio.api import lookups
from studio.api.authentication import Request
from studio.api.errors import renaming
from studio.api.fields import RULE_FIELDS, Input, Number, RuleChanges, optional
from studio.api.paging import Page, Paging, page_of
from studio.api.writes import Written, write
from studio.core.mail import NotSent
from studio.flows import membership, people
from studio.ops import records
from studio.ops.records import Record

router = Router(tags=["People"])
_FIELDS = RULE_FIELDS | {"is_lead": "lead", "credits": "starting_credits", "name": "email"}


class RuleInForce(BaseModel):
    value: list[str] | bool | int | None
    source: Literal["own", "team", "default"]


class Person(BaseModel):
    email: str = Field(description="For a service account, its name.")
    team: str | None
    balance: int
    held: int
    active: bool
    admin: bool
    lead: bool
    service: bool
    ends: date | None = Field(description="Their last day, in UTC.")
    rules: dict[str, RuleInForce]


class PersonMailed(Written[Person]):
    link: str | None = Field(None, description="Sets their password. It is shown only this once.")
    mailed: bool = False
    mail_failure: str | None = None


class PersonChanges(Input):
    team: str | None = optional("A team's name, or null for none.")
    lead: bool = optional("Whether they lead their team.")
    admin: bool = optional()
    ends: str | None = optional("Their last day in UTC, or an exact time. Null for never.")
    rules: RuleChanges = optional()
    starting_credits: Number = optional("Only for someone new. By default 100, or the allowance.")
    send_invitation: bool = Field(True, description="Whether someone new is mailed their link.")


class PeopleFilter(Paging):
    team: str = Field("", description="A team's name, or none.")
    active: bool | None = None
    admin: bool | None = None
    service: bool | None = None


def record_of(person: User) -> Record:
    """Returns their record as it is stored now."""
    return records.of_person(User.objects.get(pk=person.pk), Policy.current())


def with_link(request: Request, person: User, send: bool = True) -> Record:
    """Makes a password link and mails it. Call it once the change is committed."""
    link = password_link(request.actor, person, request.get_host())
    try:
        return {"link": link, "mailed": send and people.mail_link(request.actor, person, link)}
    except NotSent as failure:
        return {"link": link, "mail_failure": str(failure)}


@router.get("/people", response=Page[Person])
def list_people(request: Request, query: Query[PeopleFilter]) -> Record:
    """Lists people and service accounts, by address."""
    flags = {"is_active": query.active, "is_admin": query.admin, "is_service": query.service}
    found = User.objects.select_related("account", "team")
    found = found.filter(**{name: value for name, value in flags.items() if value is not None})
    if query.team:
        found = found.filter(team=lookups.team_or_none(query.team))
    policy = Policy.current()
    return page_of(
        found, ("email",), query, lambda rows: (records.of_person(p, policy) for p in rows)
    )


@router.get("/people/{email}", response=Person)
def get_person(request: Request, email: str) -> Record:
    """Gives one person, with each rule in force and where it comes from."""
    return record_of(lookups.person(email))


def _columns(body: PersonChanges) -> dict[str, Any]:
    given, columns = body.given(), dict[str, Any]()
    if "team" in given:
        columns["team"] = lookups.team_or_none(body.team)
    if "lead" in given:
        columns["is_lead"] = body.lead
    if "ends" in given:
        columns["ends_at"] = membership.parse_end(body.ends or "")
    return columns


def _create(actor: Actor, email: str, body: PersonChanges) -> User:
    start: dict[str, Any] = {
        "credits": body.starting_credits,
        "team": lookups.team_or_none(body.team),
        "own_rules": body.given().get("rules"),
    }
    if "@" in email:
        return people.create(actor, email, admin=bool(body.admin), **start)
    return people.create_service(actor, email, **start)


def _change(actor: Actor, person: User, body: PersonChanges) -> bool:
    changed = membership.change(actor, person, body.given().get("rules"), **_columns(body))
    if body.admin is not None and body.admin != person.is_admin:
        people.set_admin(actor, person, body.admin)
        return True
    return changed


@router.put("/people/{email}", response=PersonMailed)
def put_person(request: Request, email: str, body: PersonChanges, dry_run: bool = False) -> Record:
    """Creates or changes a person or, if the name has no @, a service account.

    A field that is left out stays as it is. Someone new gets a link that sets their password.
    """

    def change() -> Record:
        known = User.objects.filter(email=email.strip().lower()).first()
        person = known or _create(request.actor, email, body)
        changed = _change(request.actor, person, body)
        return {"changed": changed or not known, "result": record_of(person), "new": not known}

    with renaming(_FIELDS):
        reply = write(change, dry_run, lookups.live_credentials_of(email))
    saved = reply["result"]
    if reply.pop("new") and saved["active"] and not (saved["service"] or dry_run):
        reply |= with_link(request, User.objects.get(email=saved["email"]), body.send_invitation)
    return reply
