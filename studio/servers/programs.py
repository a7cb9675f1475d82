"""Runs one stdio MCP server, and matches what it prints to the requests that wait for it."""

import asyncio
import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO

import orjson

from studio.servers import failures, jsonrpc
from studio.servers.failures import ServerFailure
from studio.servers.locations import Location

# All that a program inherits. The rest of our environment may hold our settings and secrets.
_INHERITED = ("HOME", "LANG", "LC_ALL", "LOGNAME", "SHELL", "TERM", "TMPDIR", "TZ", "USER")
# Leads the program's process group. Its input closes when we die, even by `kill -9`.
_WATCHDOG = "trap '' TERM; read _; kill -s TERM 0; sleep 2; kill -s KILL 0"
_KEPT_ERROR_BYTES = 4096
_MOST_UNREAD_BYTES = 32 * 2**20
_MOST_QUEUED_PROGRESS = 100

# Each item is a line to pass on, and whether it is the last. A failure also ends the request.
Inbox = asyncio.Queue[tuple[bytes, bool] | ServerFailure]


async def _reader(pipe: IO[bytes] | None, limit: int) -> asyncio.StreamReader:
    reader = asyncio.StreamReader(limit)
    protocol = asyncio.StreamReaderProtocol(reader)
    await asyncio.get_running_loop().connect_read_pipe(lambda: protocol, pipe)
    return reader


class Program:
    def __init__(
        self, location: Location, largest_reply: int, on_tools_changed: Callable[[], None]
    ) -> None:
        """Starts it. Popen is used since uvloop cannot put a child in a process group."""
        self._location, self._largest_reply = location, largest_reply
        self._on_tools_changed = on_tools_changed
        self._waiting: dict[int | str, Inbox] = {}
        self._errors = b""
        self._input: asyncio.WriteTransport | None = None
        self._connected, self._stop = asyncio.Event(), asyncio.Event()
        self._failure = ServerFailure("was stopped")
        self.used_at = time.monotonic()
        pipe, nothing = subprocess.PIPE, subprocess.DEVNULL
        self._watchdog = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHDOG],
            stdin=pipe,
            stdout=nothing,
            stderr=nothing,
            env={"PATH": os.defpath},
            process_group=0,
        )
        inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        try:
            self._process = subprocess.Popen(
                location.command,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                cwd=location.folder,
                env=inherited | {"PATH": location.path} | location.environment,
                process_group=self._watchdog.pid,
            )
        except OSError as error:
            self._watchdog.kill()
            self._watchdog.communicate()
            cause = f"{error.strerror}: {error.filename or location.command[0]}"
            if " " in location.command[0]:
                cause += ". Is the whole command in quotes? Give it as separate words"
            raise ServerFailure("cannot be started", cause, may_have_run=False) from None
        self.ended = asyncio.create_task(self._run())

    @property
    def is_running(self) -> bool:
        return not self._stop.is_set() and self._process.poll() is None

    @property
    def is_idle(self) -> bool:
        return not self._waiting

    def stop(self) -> None:
        """Begins to end it, with all that it started. `ended` completes when that is done."""
        self._stop.set()

    @contextmanager
    def expecting(self, request_id: int | str) -> Iterator[Inbox]:
        inbox = self._waiting[request_id] = Inbox()
        try:
            yield inbox
        finally:
            self._waiting.pop(request_id, None)
            self.used_at = time.monotonic()

    async def send(self, message: bytes) -> None:
        await self._connected.wait()
        if self._input is None or self._input.is_closing():
            self.stop()
        elif self._input.get_write_buffer_size() > _MOST_UNREAD_BYTES:
            self._failure = ServerFailure("has stopped reading its input")
            self.stop()
        else:
            self._input.write(jsonrpc.on_one_line(message) + b"\n")

    async def _run(self) -> None:
        process, loop = self._process, asyncio.get_running_loop()
        readers: list[asyncio.Task[None]] = []
        try:
            self._input, _ = await loop.connect_write_pipe(asyncio.Protocol, process.stdin)
            readers += [
                asyncio.create_task(self._read(await _reader(process.stdout, self._largest_reply))),
                asyncio.create_task(self._keep_errors(await _reader(process.stderr, 2**16))),
            ]
            self._connected.set()
            # Polled, since a child of its own may keep its output open after it has died.
            while self.is_running:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._stop.wait(), 0.5)
            self._stop.set()
            # Its last words, which may be a reply or the cause, can still be in the pipes.
            await asyncio.wait(readers, timeout=0.2)
            self._fail_waiting()
            if not self._input.is_closing():
                self._input.abort()
            if not await self._exits_within(0.5):
                self._signal_group(signal.SIGTERM)
                await self._exits_within(1.5)
        finally:
            self._connected.set()
            self._signal_group(signal.SIGKILL)
            process.kill()
            self._watchdog.communicate()
            process.wait()
            self._fail_waiting()
            for reader in readers:
                reader.cancel()

    def _signal_group(self, number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._watchdog.pid, number)

    async def _exits_within(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while self._process.poll() is None and time.monotonic() < deadline:
            await asyncio.sleep(0.02)
        return self._process.poll() is not None

    def _fail_waiting(self) -> None:
        if (status := self._process.poll()) is not None:
            how = f"Signal {-status} ended it." if status < 0 else f"It exited with {status}."
            # Secrets are removed before the cut, which could otherwise leave half of one.
            lines = self._errors.decode(errors="replace").strip().splitlines()
            said = " ".join(map(self._location.without_secrets, lines[-12:]))[-700:]
            self._failure = ServerFailure("has stopped", f"{how} {said}")
        while self._waiting:
            self._waiting.popitem()[1].put_nowait(self._failure)

    async def _keep_errors(self, errors: asyncio.StreamReader) -> None:
        while chunk := await errors.read(2**16):
            self._errors += chunk
            if len(self._errors) > _KEPT_ERROR_BYTES:
                self._errors = self._errors[-_KEPT_ERROR_BYTES:].partition(b"\n")[2]

    async def _read(self, output: asyncio.StreamReader) -> None:
        try:
            while line := await output.readline():
                # Some programs print a banner or a log among their messages, or just before one.
                if (start := line.find(b'{"')) >= 0 or (start := line.find(b"{")) >= 0:
                    await self._deliver(line[start:].strip())
                # Or one that prints without end would keep the event loop to itself.
                await asyncio.sleep(0)
            # A dying program's output closes a moment before its exit status can be had.
            await self._exits_within(2)
        except ValueError:
            # Whose reply that was cannot be told without reading all of it.
            self._failure = failures.too_large(self._largest_reply)
        self.stop()

    async def _deliver(self, line: bytes) -> None:
        try:
            message = jsonrpc.read_message(line)
        except ServerFailure as failure:
            # Such as a result with NaN in it, whose caller should not wait in vain.
            meant = [each for each in self._waiting if orjson.dumps(each) in line]
            for request_id in meant if b'"jsonrpc"' in line else ():
                self._waiting.pop(request_id).put_nowait(failure)
            return
        if message.method == jsonrpc.TOOLS_CHANGED:
            self._on_tools_changed()
        elif message.id is None:
            progress = jsonrpc.progress_in(message)
            inbox = self._waiting.get(progress[0]) if progress else None
            if inbox is not None and inbox.qsize() < _MOST_QUEUED_PROGRESS:
                inbox.put_nowait((line, False))
        elif message.method:
            await self.send(orjson.dumps(jsonrpc.answer_to(message)))
        elif (inbox := self._waiting.pop(message.id, None)) is not None:
            inbox.put_nowait((line, True))
