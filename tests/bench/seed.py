"""Fills an installation as a team of that size would. Runs inside the installation."""

import json
import os
import random
import uuid
from datetime import timedelta
from itertools import accumulate

from django.db import connection, transaction
from django.utils import timezone

from studio.access import registry
from studio.accounts.models import User
from studio.accounts.permissions import COMMAND_LINE
from studio.activity.models import ANY_REQUEST, Call, Event, RefusalTally, Use
from studio.core.crypto import digest
from studio.credentials import keyformat
from studio.credentials.models import Credential, KeySecret, new_id
from studio.flows import people, server_tools, servers
from studio.generations.models import Generation, StorageUse
from studio.generations.queries import searchable
from studio.ledger.models import Account, DailySpend, Entry
from studio.oauth import tokens
from studio.oauth.discovery import audience
from studio.oauth.models import AccessToken, Client, Connection
from studio.scopes import BUILT_IN_SCOPES
from studio.servers import locations
from tests.support.people import PASSWORD
from tests.support.web import Visitor

# Credentials, logged calls, and generations of the one person who is measured.
SIZES = {"large": (100_000, 1_000_000, 100_000), "small": (1000, 10_000, 100)}
CREDENTIALS_A_PERSON = 100
IN_ROTATION = 1000


def create(model, rows):
    return model.objects.bulk_create(rows, batch_size=2000)


def add_credentials(owners, now):
    """Half keys and half connections. The rate limiter counts them all, but lets them through."""
    credentials = create(
        Credential,
        [
            Credential(
                id=new_id(kind),
                kind=kind,
                owner=owner,
                name=f"Assistant {number} of {owner.pk}",
                scopes=BUILT_IN_SCOPES,
                rate_limit=1_000_000,
                created_at=(born := now - timedelta(days=80 * random.random())),
                used_on=born.date(),
                expires_at=now + timedelta(days=30),
                lifetime_days=90,
            )
            for owner in owners
            for number, kind in enumerate(["key", "connection"] * (CREDENTIALS_A_PERSON // 2))
        ],
    )
    keys = {keyformat.new_key(): credential for credential in credentials[::2]}
    create(
        KeySecret,
        [
            KeySecret(digest=digest(k), credential=c, fragment=keyformat.fragment(k))
            for k, c in keys.items()
        ],
    )
    clients = create(
        Client,
        [
            Client(
                name="Assistant",
                hash_client_secret=False,
                ever_approved=True,
                redirect_uris="https://a.example/",
            )
            for _ in owners
        ],
    )
    client_of = dict(zip(owners, clients, strict=True))
    access = {tokens.new_access_token(None): credential for credential in credentials[1::2]}
    create(
        Connection,
        [
            Connection(credential=c, client=client_of[c.owner], last_token_at=now)
            for c in access.values()
        ],
    )
    shared = {
        "scope": " ".join(BUILT_IN_SCOPES),
        "expires": now + timedelta(days=1),
        "audience": audience(),
    }
    create(
        AccessToken,
        [AccessToken(token_checksum=digest(t), credential=c, **shared) for t, c in access.items()],
    )
    return credentials, list(keys), list(access)


def add_history(credentials, calls, now):
    for start in range(0, calls, 10_000):
        create(
            Call,
            [
                Call(
                    at=now - timedelta(days=89 * (1 - number / calls)),
                    credential_id=credential.pk,
                    owner_id=credential.owner_id,
                    tool=random.choice(["tools/list", "generate", "wait_generation"]),
                    outcome={0: "error", 30: "refused", 60: "refused"}.get(number % 100, "ok"),
                    duration_ms=1,
                )
                for number, credential in enumerate(random.choices(credentials, k=10_000), start)
            ],
        )
    create(
        Event,
        [
            Event(at=c.created_at, action="key.issued", subject=c.pk, owner_id=c.owner_id)
            for c in credentials
        ],
    )

    def tally(credential):
        at = credential.created_at
        return {
            "credential_id": credential.pk,
            "day": at.date(),
            "count": 10,
            "first_at": at,
            "last_at": at,
        }

    create(
        Use, [Use(name=name, **tally(c)) for c in credentials for name in (ANY_REQUEST, "generate")]
    )
    create(RefusalTally, [RefusalTally(name="scope", **tally(c)) for c in credentials[::5]])
    create(
        DailySpend,
        [DailySpend(spender=c.pk, day=c.created_at.date(), credits=3) for c in credentials[1::2]],
    )


def add_generations(owner, credential, count, now):
    # Words of made-up syllables, some far commoner than others. Only the oldest has a lighthouse.
    chance, syllables = random.Random(1), [a + b for a in "bdfghklmnprstvw" for b in "aeiou"]
    words = ["".join(chance.choices(syllables, k=3)) for _ in range(20_000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    prompts = [
        "Photo of " + " ".join(chance.choices(words, cum_weights=weights, k=26))
        for _ in range(count)
    ]
    prompts[-1] += " lighthouse"
    generations = [
        Generation(
            id=uuid.uuid4(),
            owner=owner,
            credential=credential,
            model_id="qr-code",
            credits=0,
            status="cancelled",
            prompt=prompt,
            search_text=searchable("", prompt),
            created_at=now - timedelta(minutes=number + 1),
        )
        for number, prompt in enumerate(prompts)
    ]
    create(Generation, generations)
    entries = [(generation.pk, kind) for generation in generations for kind in ("hold", "refund")]
    create(
        Entry,
        [
            Entry(account_id=owner.pk, kind=kind, amount=0, balance_after=0, reference=pk)
            for pk, kind in entries
        ],
    )


def fill(size):
    credential_count, calls, generations = SIZES[size]
    now = timezone.now()
    with transaction.atomic():
        admin = people.create(
            COMMAND_LINE, "admin@example.com", password=PASSWORD, admin=True, credits=10**6
        )
        others = create(
            User,
            [
                User(email=f"person{n}@example.com")
                for n in range(1, credential_count // CREDENTIALS_A_PERSON)
            ],
        )
        create(Account, [Account(owner=person, balance=100) for person in others])
        create(StorageUse, [StorageUse(owner=person) for person in others])
        credentials, keys, access = add_credentials([admin, *others], now)
        add_history(credentials, calls, now)
        add_generations(admin, credentials[0], generations, now)
    if connection.vendor == "postgresql":
        # Autovacuum would have done it by now.
        connection.cursor().execute("ANALYZE")
    seeded = {
        "key": keys[0],
        "credential": credentials[0].pk,
        "session": Visitor("http://localhost").adopt_session(admin, 2**40).session_key,
        "keys": random.sample(keys, min(IN_ROTATION, len(keys))),
        "tokens": random.sample(access, min(IN_ROTATION, len(access))),
        "one_key_each": keys[:: CREDENTIALS_A_PERSON // 2],
    }
    print(json.dumps(seeded))


def add_servers(places, keys):
    """Adds a server for each URL or command. `keys` get them all, and other credentials two each."""
    scopes = []
    for name, place in places.items():
        if is_program := isinstance(place, list):
            location = locations.of_command(place, {}, os.curdir, os.defpath)
        else:
            location = locations.of_url(place, "a-shared-secret")
        server = servers.add(COMMAND_LINE, name, location, shared_session=is_program)
        server_tools.accept(COMMAND_LINE, server, list(server.tools.all()), for_everyone=True)
        scopes.append(server.scopes)
    tools = registry.current()

    def give(credentials, *more):
        held = tools.known_scopes(sum(more, BUILT_IN_SCOPES))
        credentials.update(scopes=held, tools_as_of=tools.version)

    with transaction.atomic():
        people_ids = list(User.objects.values_list("pk", flat=True))
        for turn, own in enumerate(scopes):
            owners = people_ids[turn :: len(scopes)]
            give(Credential.objects.filter(owner__in=owners), own, scopes[turn - 1])
        secrets = KeySecret.objects.filter(digest__in=[digest(key) for key in keys])
        give(Credential.objects.filter(pk__in=secrets.values("credential")), *scopes)
        Account.objects.update(balance=10**6)
