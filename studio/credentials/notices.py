"""The notices about a credential that has been stopped, has leaked, or expires soon."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from uuid import UUID, uuid4

from django.db import transaction
from django.urls import reverse

from studio.accounts.models import User
from studio.accounts.permissions import Actor
from studio.credentials.models import Credential, KeySecret
from studio.notifications.kinds import Kind
from studio.notifications.outbox import Message, notify, untold

# A credential's id, kind, name and owner's id.
Row = tuple[str, str, str, int]
ROW_COLUMNS = ("pk", "kind", "name", "owner_id")
_EXPIRING_AT_ONCE = 200


def about(
    credential: Credential, kind: Kind, happened: str, body: str, once: str | None = None
) -> Message:
    """Returns a message whose title names the credential, and ends with what has happened."""
    owner = credential.owner
    return Message(
        kind,
        f"The {credential.kind} “{credential.name}” of {owner.email} {happened}",
        body,
        credential.get_absolute_url(),
        about=owner,
        facts={"credential": credential.pk},
        once=once,
    )


@dataclass(frozen=True)
class Stopping:
    """One revocation or pause, of any number of credentials. Each owner hears of it once."""

    actor: Actor
    kind: Kind
    reason: str
    # Whether it takes several transactions, so that none knows all of an owner's credentials.
    in_batches: bool
    id: UUID = field(default_factory=uuid4)

    def tell(self, rows: Iterable[Row]) -> None:
        by_owner: dict[int, list[Row]] = defaultdict(list)
        for row in rows:
            if row[3] != self.actor.user_id or self.actor.by_token:
                by_owner[row[3]].append(row)
        once = {self._once(owner_id): owner_id for owner_id in by_owner}
        owners = User.objects.filter(pk__in=[once[key] for key in untold(once)])
        notify(*(self._message(owner, by_owner[owner.pk]) for owner in owners))

    def _once(self, owner_id: int) -> str:
        return f"stopped:{self.id}:{owner_id}"

    def _message(self, owner: User, rows: list[Row]) -> Message:
        verb, once = self.kind.partition(".")[2], self._once(owner.pk)
        body = f"By {self.actor.name}. {self.reason}"
        if len(rows) == 1 and not self.in_batches:
            [(pk, kind, name, _)] = rows
            credential = Credential(id=pk, kind=kind, name=name, owner=owner)
            return about(credential, self.kind, f"was {verb}", body, once)
        some = "Credentials" if self.in_batches else f"{len(rows)} credentials"
        title, page = f"{some} of {owner.email} were {verb}", reverse("activity") + "?show=changes"
        return Message(self.kind, title, body, page, about=owner, once=once)


def leaked(credential: Credential, *, ends_the_key: bool) -> None:
    outcome = "The key is revoked." if ends_the_key else "That secret has ended, and another works."
    body = f"{outcome} Check what it was used for."
    notify(about(credential, Kind.LEAK_REPORTED, "was reported as leaked", body))


def announce_expiring() -> None:
    due = Credential.objects.expiring().filter(expiry_mailed=False)
    for credential in due.select_related("owner")[:_EXPIRING_AT_ONCE]:
        body = f"It stops working on {credential.expires_at:%Y-%m-%d at %H:%M} UTC."
        newest = KeySecret.objects.filter(credential=credential, fragment=credential.fragment)
        if newest.exclude(leaked_at=None).exists():
            body += " That is because its newest secret was reported as leaked. Rotate it."
        with transaction.atomic():
            if due.filter(pk=credential.pk).update(expiry_mailed=True):
                notify(about(credential, Kind.EXPIRING, "expires soon", body))
