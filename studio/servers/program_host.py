"""Serves stdio programs as Streamable HTTP on a private socket, a process for each session.

So every web process reaches the same program, through the same client as for any other server.
"""

import asyncio
import secrets
import socket
import time
from contextlib import suppress
from dataclasses import dataclass

import orjson
from aiohttp import web
from django.conf import settings

from studio.accounts.models import User
from studio.core.database import UNAVAILABLE, in_thread
from studio.servers import health, jsonrpc
from studio.servers.failures import ServerFailure
from studio.servers.models import Server
from studio.servers.programs import Inbox, Program
from studio.servers.transport import SESSION_HEADER

SERVER_HEADER, OWNER_HEADER = "Studio-Server", "Studio-Owner"
IDLE_SECONDS = 15 * 60
# At the cap, a program makes way for a new one if it has been idle for this long.
_EVICTABLE_AFTER_SECONDS = 30
_TIDY_SECONDS = 1


@dataclass
class _Hosted:
    program: Program
    server: tuple[int, int]
    # 0 for a session that everyone shares.
    owner_id: int


def _failure_reply(request_id: int | str | None, failure: ServerFailure) -> bytes:
    error = {"code": jsonrpc.PROGRAM_FAILED, "message": failure.what, "data": failure.cause}
    return orjson.dumps({"jsonrpc": "2.0", "id": request_id, "error": error})


class ProgramHost:
    def __init__(self, only: Server | None = None) -> None:
        """With `only`, it runs that server, which need not be stored, to read its tools."""
        self._only = only
        self._hosted: dict[str, _Hosted] = {}
        # Only our own client connects, and it has checked the size of what it forwards.
        application = web.Application(client_max_size=0)
        application.router.add_route("*", "/", self._handle)
        self._runner = web.AppRunner(
            application, access_log=None, handler_cancellation=True, shutdown_timeout=1
        )

    async def start(self, listener: socket.socket) -> None:
        await self._runner.setup()
        await web.SockSite(self._runner, listener, backlog=4096).start()

    async def stop(self) -> None:
        programs = [hosted.program for hosted in self._hosted.values()]
        for program in programs:
            program.stop()
        await asyncio.gather(*(program.ended for program in programs))
        await self._runner.cleanup()

    async def keep_tidy(self) -> None:
        """Ends the programs that are idle, or whose server or person has gone or changed."""
        while True:
            await asyncio.sleep(_TIDY_SECONDS)
            if hosted := list(self._hosted.values()):
                with suppress(*UNAVAILABLE):
                    await _stop_unwanted(hosted)

    def _make_room(self) -> None:
        running = [each for each in self._hosted.values() if each.program.is_running]
        if len(running) < settings.MAX_PROGRAMS:
            return
        idlest = max(running, key=_idle_seconds)
        if _idle_seconds(idlest) < _EVICTABLE_AFTER_SECONDS:
            cause = f"All {len(running)} programs are in use. Raise STUDIO_MAX_PROGRAMS."
            raise ServerFailure("cannot be started while so many programs are in use", cause)
        idlest.program.stop()

    async def _start_program(self, request: web.Request) -> str:
        stored = Server.objects.filter(pk=int(request.headers[SERVER_HEADER]))
        server = self._only or await in_thread(stored.first)
        if server is None or not server.location.command:
            raise ServerFailure("has been removed")
        self._make_room()

        def on_tools_changed() -> None:
            if self._only is None:
                health.read_again_soon(server)

        program = Program(server.location, server.largest_reply_mb * 2**20, on_tools_changed)
        session_id, owner_id = secrets.token_hex(16), int(request.headers[OWNER_HEADER])
        self._hosted[session_id] = _Hosted(program, (server.pk, server.revision), owner_id)
        program.ended.add_done_callback(lambda _: self._hosted.pop(session_id))
        return session_id

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        body = await request.read()
        message = jsonrpc.parse(body or b"{}", jsonrpc.Message)
        try:
            session_id = request.headers.get(SESSION_HEADER) or await self._start_program(request)
        except ServerFailure as failure:
            return web.json_response(body=_failure_reply(message.id, failure))
        hosted = self._hosted.get(session_id)
        if hosted is None or not hosted.program.is_running:
            return web.Response(status=404)
        if request.method == "DELETE":
            hosted.program.stop()
        elif message.id is None:
            await hosted.program.send(body)
        else:
            with hosted.program.expecting(message.id) as inbox:
                await hosted.program.send(body)
                return await _stream(request, session_id, message.id, inbox)
        return web.Response(status=202)


async def _stream(
    request: web.Request, session_id: str, request_id: int | str, inbox: Inbox
) -> web.StreamResponse:
    headers = {"Content-Type": "text/event-stream", SESSION_HEADER: session_id}
    response, is_last = web.StreamResponse(headers=headers), False
    with suppress(ConnectionError):
        await response.prepare(request)
        while not is_last:
            item = await inbox.get()
            if isinstance(item, ServerFailure):
                item = (_failure_reply(request_id, item), True)
            line, is_last = item
            event = b"data: %b\n\n" % jsonrpc.on_one_line(line)
            await (response.write_eof(event) if is_last else response.write(event))
    return response


def _idle_seconds(hosted: _Hosted) -> float:
    return time.monotonic() - hosted.program.used_at if hosted.program.is_idle else 0


async def _stop_unwanted(hosted: list[_Hosted]) -> None:
    active = User.objects.filter(pk__in=[each.owner_id for each in hosted], is_active=True)
    owners = await in_thread(lambda: {0, *active.values_list("pk", flat=True)})
    servers = await in_thread(lambda: set(Server.objects.values_list("pk", "revision")))
    for each in hosted:
        wanted = each.server in servers and each.owner_id in owners
        if not wanted or _idle_seconds(each) > IDLE_SECONDS:
            each.program.stop()
