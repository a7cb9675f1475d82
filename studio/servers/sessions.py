"""Keeps one session for each person and server, the same in every web process."""

import asyncio
from typing import NamedTuple

from django.db import IntegrityError

from studio.accounts.models import User
from studio.core.crypto import digest
from studio.core.database import in_thread
from studio.servers import client, failures
from studio.servers.background import in_background
from studio.servers.client import Session
from studio.servers.models import Auth, Link, Server, StoredSession
from studio.servers.transport import Peer

_MOST_REMEMBERED = 10_000


class Key(NamedTuple):
    server_id: int
    revision: int
    # 0 for a session that everyone shares.
    owner_id: int
    # When their account was linked or, for a program, which host runs it.
    account: str

    @property
    def row_id(self) -> str:
        return digest(":".join(map(str, self)))


# Each with the peer by which it was last used, and so can be ended.
_known: dict[Key, tuple[Session, Peer]] = {}
_opening: dict[Key, asyncio.Task[Session]] = {}


def _stored(row_id: str, lost: Session | None) -> Session | None:
    row = StoredSession.objects.filter(pk=row_id).first()
    if row and Session(*row.session) == lost:
        # By its time too, since another process may have replaced it just now.
        StoredSession.objects.filter(pk=row_id, opened_at=row.opened_at).delete()
        return None
    return Session(*row.session) if row else None


def _store(server: Server, row_id: str, session: Session) -> Session:
    """Returns the session that is stored now, which is another if another process was first."""
    try:
        row, _ = StoredSession.objects.get_or_create(
            pk=row_id, defaults={"server_id": server.pk, "session": session}
        )
    except IntegrityError:
        raise failures.ServerFailure("has been removed") from None
    return Session(*row.session)


async def _open(server: Server, key: Key, peer: Peer, lost: Session | None) -> Session:
    try:
        session = await in_thread(lambda: _stored(key.row_id, lost))
        if session is None:
            async with asyncio.timeout(server.timeout_seconds):
                session = opened = await client.open_session(peer)
            if opened.id:
                session = await in_thread(lambda: _store(server, key.row_id, opened))
            if session != opened:
                in_background(client.close_session(peer, opened))
    except TimeoutError:
        raise failures.too_slow(server.timeout_seconds) from None
    finally:
        del _opening[key]
    if len(_known) >= _MOST_REMEMBERED:
        del _known[next(iter(_known))]
    _known[key] = session, peer
    return session


async def session_for(server: Server, key: Key, peer: Peer, lost: Session | None) -> Session:
    """Returns the session that `key` names, or opens it. `lost` is one that the server refused."""
    known = _known.get(key)
    if known and known[0] is not lost:
        _known[key] = known[0], peer
        return known[0]
    _known.pop(key, None)
    if key not in _opening:
        _opening[key] = asyncio.create_task(_open(server, key, peer, lost))
        # Every caller may have given up by the time it fails.
        _opening[key].add_done_callback(lambda task: task.cancelled() or task.exception())
    return await asyncio.shield(_opening[key])


def _unwanted(keys: list[Key]) -> list[Key]:
    servers = {
        pk: (revision, auth)
        for pk, revision, auth in Server.objects.values_list("pk", "revision", "auth")
    }
    closed = set(User.objects.filter(is_active=False).values_list("pk", flat=True))
    linked = {
        (*ids, str(at))
        for *ids, at in Link.objects.values_list("server_id", "owner_id", "linked_at")
    }

    def is_wanted(key: Key) -> bool:
        revision, auth = servers.get(key.server_id, (None, None))
        has_account = auth == Auth.SHARED or (key.server_id, key.owner_id, key.account) in linked
        return revision == key.revision and key.owner_id not in closed and has_account

    return [key for key in keys if not is_wanted(key)]


async def end_unwanted() -> None:
    """Ends, at their servers, the sessions whose server, person or account has gone or changed."""
    if keys := [
        key for key, (session, peer) in _known.items() if session.id and not peer.is_program
    ]:
        ended = [
            _known.pop(key) for key in await in_thread(lambda: _unwanted(keys)) if key in _known
        ]
        await asyncio.gather(*(client.close_session(peer, session) for session, peer in ended))
