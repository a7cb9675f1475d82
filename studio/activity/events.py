"""Records who changed what, inside the transaction that changes it."""

from dataclasses import dataclass

from studio.accounts.models import User
from studio.activity.models import Event


@dataclass(frozen=True)
class Actor:
    name: str
    address: str = ""
    user: User | None = None

    @classmethod
    def person(cls, user: User, address: str = "") -> "Actor":
        return cls(user.email, address, user)


COMMAND_LINE = Actor("command line")
SCHEDULER = Actor("scheduler")
LEAK_REPORT = Actor("leak report")
OAUTH_CLIENT = Actor("OAuth client")
NOT_PEOPLE = (COMMAND_LINE, SCHEDULER, LEAK_REPORT, OAUTH_CLIENT)


def event(actor: Actor, action: str, subject: object, summary: str, owner_id: int | None) -> Event:
    return Event(
        actor=actor.name,
        address=actor.address,
        action=action,
        subject=str(subject),
        summary=summary,
        owner_id=owner_id,
    )


def record(
    actor: Actor, action: str, subject: object, summary: str, owner_id: int | None = None
) -> None:
    event(actor, action, subject, summary, owner_id).save()
