"""The chores that `serve` runs on a timer. Each is harmless to run twice at once."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from studio.accounts import submissions
from studio.accounts.models import User
from studio.accounts.permissions import SCHEDULER
from studio.accounts.sessions import SessionStore
from studio.activity import calllog
from studio.core import mail
from studio.core.periodic import Periodic
from studio.core.public_url import base_url
from studio.credentials import states
from studio.credentials.models import Credential
from studio.flows import membership, servers
from studio.flows.revocation import revoke_all
from studio.generations import sweep
from studio.ledger import allowances
from studio.oauth import clients, tokens
from studio.servers import housekeeping, paid_calls


def end_lapsed_connections() -> None:
    reason = "Its assistant stopped renewing its tokens, or never collected them."
    revoke_all(SCHEDULER, tokens.lapsed_connections(), reason)


def _looked_after_by(owner: User) -> list[str]:
    """Returns a person's address or, for a service account, its leads' or else the admins'."""
    if not owner.is_service:
        return [owner.email]
    active = User.objects.filter(is_active=True).values_list("email", flat=True)
    return list(active.filter(is_lead=True, team=owner.team)) or list(active.filter(is_admin=True))


def mail_expiry_notices() -> None:
    if not mail.enabled():
        return
    due = Credential.objects.expiring().filter(expiry_mailed=False)
    for credential in due.select_related("owner")[:200]:
        # Claimed first, so that two schedulers send one message.
        if not due.filter(pk=credential.pk).update(expiry_mailed=True):
            continue
        body = f"It stops working on {credential.expires_at:%Y-%m-%d at %H:%M} UTC."
        if credential.secrets.filter(fragment=credential.fragment).exclude(leaked_at=None).exists():
            body += " That is because its newest secret was reported as leaked. Rotate it."
        try:
            for address in _looked_after_by(credential.owner):
                mail.send(
                    address,
                    f"Your {credential.kind} “{credential.name}” expires soon",
                    f"{body}\n\n{base_url()}{credential.get_absolute_url()}\n",
                )
        except mail.NotSent:
            Credential.objects.filter(pk=credential.pk).update(expiry_mailed=False)


def end_accounts() -> None:
    membership.deactivate_ended(SCHEDULER)


def top_up_allowances() -> None:
    allowances.top_up(SCHEDULER, User.objects.all())


def sync_servers() -> None:
    servers.sync_due(SCHEDULER)


def tidy() -> None:
    calllog.prune()
    calllog.refresh_statistics()
    tokens.prune()
    end_lapsed_connections()
    SessionStore.clear_expired()
    sweep.clear_leftovers()
    housekeeping.prune()


_SECONDS_BETWEEN: dict[Callable[[], None], int] = {
    sweep.recover: 3,
    paid_calls.refund_abandoned: 3,
    sync_servers: 3,
    end_accounts: 10,
    top_up_allowances: 10,
    clients.prune: 300,
    submissions.prune: 300,
    mail_expiry_notices: 600,
    states.note_use: 600,
    sweep.apply_retention: 600,
    tidy: 3600,
}


@contextmanager
def running() -> Iterator[None]:
    with ExitStack() as stack:
        for chore, seconds in _SECONDS_BETWEEN.items():
            stack.enter_context(Periodic(chore, seconds))
        yield
