"""What a web process keeps for forwarding. It loads nothing until a server's tool is called."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING

from studio.core.database import UNAVAILABLE, in_thread
from studio.servers import program_socket
from studio.servers.background import finish_background_tasks
from studio.servers.models import Server

if TYPE_CHECKING:
    from studio.servers.transport import Pool

# The host name is never looked up.
PROGRAMS_URL = "http://programs/"

_TIDY_SECONDS = 3

_pools: dict[int, "Pool"] = {}
_programs_path = ""


def programs_path() -> str:
    return _programs_path


def pool_for(server: Server) -> "Pool":
    """Returns the server's connections. Its address never changes, and its id is never reused."""
    if server.pk not in _pools:
        from studio.servers.transport import Pool

        url = server.location.url
        _pools[server.pk] = Pool(url) if url else Pool(PROGRAMS_URL, _programs_path)
    return _pools[server.pk]


async def _keep_tidy() -> None:
    """Ends the sessions that nobody may use, and closes the connections to removed servers."""
    while True:
        await asyncio.sleep(_TIDY_SECONDS)
        if pooled := set(_pools):
            from studio.servers import sessions

            with suppress(*UNAVAILABLE):
                kept = await in_thread(lambda: set(Server.objects.values_list("pk", flat=True)))
                await sessions.end_unwanted()
                for server_id in pooled - kept:
                    await _pools.pop(server_id).http.close()


async def _host_once_asked(listener: socket.socket) -> None:
    loop, asked = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(listener.fileno(), asked.set)
    try:
        await asked.wait()
    finally:
        loop.remove_reader(listener.fileno())
    from studio.servers.program_host import ProgramHost

    host = ProgramHost()
    await host.start(listener)
    try:
        await host.keep_tidy()
    finally:
        await host.stop()


@asynccontextmanager
async def running() -> AsyncIterator[None]:
    """Lasts as long as the web process, and leaves no connection or program behind."""
    global _programs_path
    with program_socket.of_this_process() as (_programs_path, listener):
        tasks = [asyncio.create_task(_keep_tidy())]
        tasks += [asyncio.create_task(_host_once_asked(listener))] if listener else []
        try:
            yield
        finally:
            await finish_background_tasks(0.5)
            for task in tasks:
                task.cancel()
                with suppress(asyncio.CancelledError):
                    await task
            while _pools:
                await _pools.popitem()[1].http.close()
