"""The Spending page for one month, with a small ledger and with a million entries."""

import random
import uuid
from datetime import UTC, datetime, time
from functools import partial

from tests.bench import growth
from tests.bench.stage import heading, row
from tests.support.web import Visitor

# People, and ledger entries in the month. Half of those are holds, and half their spends.
SIZES = ((10, 10_000), (1000, 1_000_000))
PEOPLE_A_TEAM, KEYS_A_PERSON, BATCH = 25, 3, 50_000
ITEMS = [*(f"model-{n}" for n in range(10)), *(f"Call to forge_tool_{n}" for n in range(10))]


def _add_spenders(people):
    from studio.accounts.models import Team, User
    from studio.credentials.models import Credential, new_id
    from studio.ledger.models import Account

    teams = [Team.objects.create(name=f"Team {n}") for n in range(0, people, PEOPLE_A_TEAM)]
    owners = User.objects.bulk_create(
        User(email=f"spender{n}@example.com", team=teams[n // PEOPLE_A_TEAM]) for n in range(people)
    )
    Account.objects.bulk_create(Account(owner=owner) for owner in owners)
    return Credential.objects.bulk_create(
        Credential(id=new_id("key"), kind="key", owner=owner, name=f"Key {n}", scopes=["generate"])
        for owner in owners
        for n in range(KEYS_A_PERSON)
    )


def fill(people, entries):
    """Runs inside the installation."""
    from django.db import connection

    from studio.ledger import spend_totals
    from studio.ledger.models import Entry
    from studio.ledger.team_caps import this_month

    keys, days = _add_spenders(people), [this_month().replace(day=n) for n in range(1, 29)]
    spends = [
        spend_totals.Spent(
            random.choice(days), key.owner.team_id, key.owner_id, key.pk, random.choice(ITEMS), 2
        )
        for key in random.choices(keys, k=entries // 2)
    ]
    spend_totals.add(spends)
    for start in range(0, len(spends), BATCH):
        Entry.objects.bulk_create(
            (
                Entry(
                    account_id=spent.owner_id,
                    kind=kind,
                    amount=spent.credits,
                    balance_after=0,
                    reference=uuid.UUID(int=number),
                    spender=spent.spender,
                    team_id=spent.team_id,
                    note=spent.note,
                    at=datetime.combine(spent.day, time.min, UTC),
                )
                for number, spent in enumerate(spends[start : start + BATCH], start)
                for kind in ("hold", "spend")
            ),
            batch_size=2000,
        )
    if connection.vendor == "postgresql":
        connection.cursor().execute("ANALYZE")


def page(stage):
    for postgres in (False, True):
        small, large = (stage.copy("small", postgres) for _ in SIZES)
        for made, size in zip((small, large), SIZES, strict=True):
            made.python(f"from tests.bench.spending import fill; fill{size}")
        with small.serving() as first, large.serving() as second:
            clients = [Visitor(server.url).http for server in (first, second)]
            for client in clients:
                client.cookies.set("studio_session", small.seeded["session"])
            heading(f"{'PostgreSQL' if postgres else 'SQLite'}, ms", "Small", "Large", "Ratio")
            for by in ("team", "person", "credential", "model", "tool"):
                path = f"/credits/spending/?by={by}"
                timers = [partial(growth.page_ms, client, path) for client in clients]
                row(f"By {by}", *growth.compared(timers, 21))
