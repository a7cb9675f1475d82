"""Records who changed what, inside the transaction that changes it."""

from studio.accounts.permissions import Actor
from studio.activity.models import Event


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
