"""Brings the database up to date, and refuses one that belongs to another folder or secret."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from studio.accounts.models import Policy
from studio.core import text_index
from studio.core.crypto import derived_key
from studio.core.database import EMBEDDED
from studio.credentials.models import Credential
from studio.errors import Refusal
from studio.generations.models import Generation
from studio.ops import after_restore, database_identity

_ADVISORY_LOCK = 0x5C09E


@contextmanager
def _alone() -> Iterator[None]:
    """Holds a lock, so that two commands which start together do not both migrate."""
    if EMBEDDED:
        with (settings.DATA_DIR / "prepare.lock").open("w") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [_ADVISORY_LOCK])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [_ADVISORY_LOCK])


@contextmanager
def running() -> Iterator[None]:
    """Marks the data folder as in use for as long as the block runs."""
    with (settings.DATA_DIR / "running.lock").open("w") as file:
        fcntl.flock(file, fcntl.LOCK_SH)
        yield


@contextmanager
def stopped() -> Iterator[None]:
    """Refuses while a server or worker uses the data folder, and keeps any from starting."""
    with (settings.DATA_DIR / "running.lock").open("w") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Refusal(
                f"{settings.DATA_DIR} is in use. Stop its server and workers first."
            ) from None
        yield


def prepare(*, moving: bool = False) -> None:
    fingerprint = derived_key("fingerprint").hex()
    with _alone():
        database_identity.require_own(moving=moving)
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0)
        call_command("createcachetable", verbosity=0)
        text_index.ensure(Credential, "folded_name")
        text_index.ensure(Generation, "search_text")
        policy = Policy.objects.first() or Policy.objects.create(secret_fingerprint=fingerprint)
    if policy.secret_fingerprint != fingerprint:
        raise Refusal(
            "The secret key is not the one this database was made with, so its encrypted secrets "
            "could not be read. Set STUDIO_SECRET_KEY to the original, which the first machine "
            "keeps in the file `secret` of its data folder."
        )
    if not moving:
        database_identity.remember()
    after_restore.apply_if_due()
