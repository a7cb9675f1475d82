"""What an admin does to a person's account: closing and opening it, resets, and credits."""

from collections.abc import Callable

from django.db.models import Max
from ninja import Router
from pydantic import BaseModel, Field

from studio.api import lookups
from studio.api.authentication import Request
from studio.api.fields import Input, Number, Reasoned
from studio.api.people import Person, PersonMailed, record_of, with_link
from studio.api.writes import Written, write
from studio.core import mail
from studio.flows import membership, people
from studio.ledger import grants
from studio.ledger.models import Entry
from studio.ops.records import Record

router = Router(tags=["People"])


class Heir(Input):
    to: str = Field(description="The address of whoever gets them.")


class HandedOver(BaseModel):
    generations: int
    credits: int


class Grant(Input):
    credits: Number


class Correction(Reasoned):
    credits: Number


@router.post("/people/{email}/deactivate", response=Written[Person])
def deactivate_person(
    request: Request, email: str, body: Reasoned | None = None, dry_run: bool = False
) -> Record:
    """Ends every credential, API token and browser session of a person."""

    def change() -> Record:
        person = lookups.person(email)
        if changed := person.is_active:
            people.deactivate(request.actor, person, body.reason if body else "")
        return {"changed": changed, "result": record_of(person)}

    return write(change, dry_run, lookups.live_credentials_of(email))


@router.post("/people/{email}/reactivate", response=Written[Person])
def reactivate_person(request: Request, email: str, dry_run: bool = False) -> Record:
    """Opens their account again. Their old credentials stay revoked."""

    def change() -> Record:
        person = lookups.person(email)
        changed = not person.is_active
        people.reactivate(request.actor, person)
        return {"changed": changed, "result": record_of(person)}

    return write(change, dry_run)


@router.post("/people/{email}/reset-password", response=PersonMailed)
def reset_password(request: Request, email: str, dry_run: bool = False) -> Record:
    """Ends their password and sessions, and mails them a link that sets a new one.

    The reply holds the link only for someone who is still invited, since with it a token could
    sign in as them. Each call ends the link before.
    """
    person = lookups.person(email)

    def change() -> Record:
        people.reset_password(request.actor, person)
        return {"changed": True, "result": record_of(person)}

    reply = write(change, dry_run)
    if dry_run:
        return reply
    return reply | with_link(request, person) | ({} if person.only_invited else {"link": None})


@router.post("/people/{email}/reset-second-factor", response=PersonMailed)
def reset_second_factor(request: Request, email: str, dry_run: bool = False) -> Record:
    """Removes their second factors, ends their sessions, and tells them so."""
    person = lookups.person(email)

    def change() -> Record:
        people.reset_second_factor(request.actor, person)
        return {"changed": True, "result": record_of(person)}

    reply = write(change, dry_run)
    if dry_run or person.is_service:
        return reply
    try:
        return reply | {"mailed": people.mail_second_factor_notice(request.actor, person)}
    except mail.NotSent as failure:
        return reply | {"mail_failure": str(failure)}


@router.post("/people/{email}/hand-over", response=Written[HandedOver])
def hand_over(request: Request, email: str, body: Heir, dry_run: bool = False) -> Record:
    """Moves a deactivated person's generations and balance to someone else."""

    def change() -> Record:
        leaver, heir = lookups.person(email), lookups.person_in("to", body.to)
        count, credits = membership.hand_over(request.actor, leaver, heir)
        moved = {"generations": count, "credits": credits}
        return {"changed": bool(count or credits), "result": moved}

    return write(change, dry_run)


def _post_once(email: str, post: Callable[[int], Entry], dry_run: bool) -> Record:
    def change() -> Record:
        person = lookups.person(email)
        newest = Entry.objects.aggregate(pk=Max("pk", default=0))["pk"]
        return {"changed": post(person.pk).pk > newest, "result": record_of(person)}

    return write(change, dry_run)


@router.put("/people/{email}/grants/{name}", response=Written[Person])
def grant_credits(
    request: Request, email: str, name: str, body: Grant, dry_run: bool = False
) -> Record:
    """Grants credits, once for each name that you choose."""
    return _post_once(
        email, lambda owner_id: grants.grant(request.actor, owner_id, body.credits, name), dry_run
    )


@router.put("/people/{email}/corrections/{name}", response=Written[Person])
def take_back_credits(
    request: Request, email: str, name: str, body: Correction, dry_run: bool = False
) -> Record:
    """Takes credits back, once for each name. A person's grants and corrections share names."""
    return _post_once(
        email,
        lambda owner_id: grants.correct(request.actor, owner_id, body.credits, body.reason, name),
        dry_run,
    )
