"""Reads a server's tools, from a thread, in a session that is opened for that alone."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import NamedTuple

from studio.access.tool_spec import Json
from studio.reasons import Reason
from studio.servers import client, definitions, failures, oauth_client, program_socket
from studio.servers.background import finish_background_tasks
from studio.servers.failures import HttpRefusal, ServerFailure, Unauthorized
from studio.servers.gateway import PROGRAMS_URL
from studio.servers.models import Auth, Link, Server
from studio.servers.program_host import OWNER_HEADER, SERVER_HEADER, ProgramHost
from studio.servers.transport import Peer, Pool

HTTP_SECONDS = 20
# A program's first start may download it.
PROGRAM_SECONDS = 90


class Listing(NamedTuple):
    protocol: str
    # Each definition, by the server's own name for the tool.
    tools: dict[str, Json]


@asynccontextmanager
async def _peer(server: Server, token: str) -> AsyncIterator[Peer]:
    location = server.location
    async with AsyncExitStack() as stack:
        if location.command:
            listener, host = (
                stack.enter_context(program_socket.listening()),
                ProgramHost(server),
            )
            pool = Pool(PROGRAMS_URL, listener.getsockname())
            headers = {SERVER_HEADER: "0", OWNER_HEADER: "0"}
            await host.start(listener)
            stack.push_async_callback(host.stop)
        else:
            pool, headers = Pool(location.url), location.headers_with(token)
        stack.push_async_callback(pool.http.close)
        stack.push_async_callback(finish_background_tasks, 3)
        yield Peer(pool, server.largest_reply_mb * 2**20, headers, bool(location.command))


async def _list_with(server: Server, token: str) -> Listing:
    seconds = PROGRAM_SECONDS if server.location.command else HTTP_SECONDS
    try:
        async with _peer(server, token) as peer, AsyncExitStack() as stack:
            async with asyncio.timeout(seconds):
                session = await client.open_session(peer)
                stack.push_async_callback(client.close_session, peer, session)
                listed = await client.list_tools(peer, session)
    except TimeoutError:
        raise failures.too_slow(seconds) from None
    except ServerFailure as failure:
        failure.cause = server.location.without_secrets(failure.cause, [token])
        if isinstance(failure, HttpRefusal) and failure.status in (404, 405):
            failure.cause += " Check the path. The older HTTP+SSE transport is not supported."
        raise
    tools: dict[str, Json] = {}
    for definition in map(definitions.without_nulls, listed):
        if tools.setdefault(definition["name"], definition) != definition:
            raise failures.not_mcp(f"It lists two tools named {definition['name'][:60]!r}.")
    return Listing(session.version, tools)


async def _list_as(server: Server, link: Link) -> Listing:
    if server.auth == Auth.PERSONAL:
        return await _list_with(server, link.secret["token"])
    token = await oauth_client.access_token(server, link.owner_id)
    try:
        return await _list_with(server, token)
    except Unauthorized as refusal:
        renewed = await oauth_client.access_token(server, link.owner_id, token, refusal)
        return await _list_with(server, renewed)


def read_with_token(server: Server, token: str) -> Listing:
    return asyncio.run(_list_with(server, token))


def read(server: Server) -> Listing:
    """Raises `ServerFailure` with a cause that is free of secrets. Call it in no transaction.

    If one person's account is refused, the next is tried, so that changes are still noticed.
    """
    links = server.reading_links()
    for link in links:
        try:
            return asyncio.run(_list_as(server, link))
        except ServerFailure as failure:
            if failure.reason != Reason.SERVER_SIGN_IN:
                raise
            if link is links[-1]:
                failure.cause += (
                    f" The accounts tried: {', '.join(each.owner.email for each in links)}."
                )
                raise
    return read_with_token(server, "" if server.auth == Auth.OAUTH else server.location.secret)
