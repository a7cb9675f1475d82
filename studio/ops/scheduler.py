"""The chores that `serve` runs on a timer. Each is harmless to run twice at once."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from studio.accounts import submissions
from studio.accounts.models import User
from studio.accounts.permissions import SCHEDULER
from studio.accounts.sessions import SessionStore
from studio.activity import calllog
from studio.approvals import expiry
from studio.core.periodic import Periodic
from studio.credentials import notices, states
from studio.flows import membership, servers
from studio.flows.revocation import revoke_ids
from studio.generations import health, sweep
from studio.ledger import allowances
from studio.notifications import delivery, outbox
from studio.oauth import clients, tokens
from studio.ops import alerts
from studio.servers import housekeeping, paid_calls


def end_lapsed_connections() -> None:
    reason = "Its assistant stopped renewing its tokens, or never collected them."
    revoke_ids(SCHEDULER, tokens.lapsed_connections().ids(), reason, quietly=True)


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
    expiry.prune()
    outbox.prune()
    alerts.prune()


_SECONDS_BETWEEN: dict[Callable[[], None], int] = {
    delivery.send_due: 1,
    health.check_due: 2,
    sweep.recover: 3,
    paid_calls.refund_abandoned: 3,
    sync_servers: 3,
    expiry.sweep: 5,
    alerts.announce_networks: 5,
    alerts.watch_workers: 5,
    alerts.announce_bursts: 10,
    end_accounts: 10,
    top_up_allowances: 10,
    clients.prune: 300,
    submissions.prune: 300,
    notices.announce_expiring: 600,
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
