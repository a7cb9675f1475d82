"""Keeps one session for each person and server, the same in every web process."""

import asyncio

from django.db import IntegrityError

from studio.core.crypto import digest
from studio.core.database import in_thread
from studio.servers import client, failures
from studio.servers.background import in_background
from studio.servers.client import Session
from studio.servers.models import Server, StoredSession
from studio.servers.transport import Peer

_MOST_REMEMBERED = 10_000

_known: dict[str, Session] = {}
_opening: dict[str, asyncio.Task[Session]] = {}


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


async def _open(server: Server, key: str, peer: Peer, lost: Session | None) -> Session:
    try:
        session = await in_thread(lambda: _stored(digest(key), lost))
        if session is None:
            async with asyncio.timeout(server.timeout_seconds):
                session = opened = await client.open_session(peer)
            if opened.id:
                session = await in_thread(lambda: _store(server, digest(key), opened))
            if session != opened:
                in_background(client.close_session(peer, opened))
    except TimeoutError:
        raise failures.too_slow(server.timeout_seconds) from None
    finally:
        del _opening[key]
    if len(_known) >= _MOST_REMEMBERED:
        del _known[next(iter(_known))]
    _known[key] = session
    return session


async def session_for(server: Server, key: str, peer: Peer, lost: Session | None) -> Session:
    """Returns the session that `key` names, or opens it. `lost` is one that the server refused."""
    known = _known.get(key)
    if known and known is not lost:
        return known
    _known.pop(key, None)
    if key not in _opening:
        _opening[key] = asyncio.create_task(_open(server, key, peer, lost))
        # Every caller may have given up by the time it fails.
        _opening[key].add_done_callback(lambda task: task.cancelled() or task.exception())
    return await asyncio.shield(_opening[key])
