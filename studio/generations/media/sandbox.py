"""Runs a function in a child process, where a crash or a runaway costs only that process."""

import json
import logging
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import studio
from studio.errors import Refusal
from studio.generations.media.fork_server import PRELOADED, PROGRESS_FILE, REPLY_FILE, REQUEST_FILE

log = logging.getLogger(__name__)

# The child's environment, which has none of our secrets.
_ENVIRONMENT = {
    **{name: os.environ[name] for name in ("HOME", "LANG", "PATH") if name in os.environ},
    "PYTHONPATH": os.environ.get("PYTHONPATH") or str(Path(studio.__path__[0]).parent),
    "ORT_DISABLE_TELEMETRY": "1",
}
_TICK_SECONDS = 0.2


class Exhausted(Refusal):
    """Raised when the child runs out of time or memory, or fails. Its file may still be valid."""


def _progress(folder: Path) -> int | None:
    with suppress(OSError, ValueError):
        return int((folder / PROGRESS_FILE).read_text())
    return None


def start_fork_server() -> socket.socket:
    """Starts a fork server. It ends when every copy of the returned socket is closed."""
    ours, theirs = socket.socketpair()
    with theirs:
        server = subprocess.Popen(
            [
                sys.executable,
                "-P",
                "-m",
                "studio.generations.media.fork_server",
                str(theirs.fileno()),
            ],
            env=_ENVIRONMENT,
            pass_fds=[theirs.fileno()],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            # In its own session, Ctrl-C does not reach it, and it can kill all its children at
            # once.
            start_new_session=True,
        )
    threading.Thread(target=server.wait, daemon=True).start()
    return ours


class _ForkServer:
    """This process's connection to a fork server. It starts one if there is none or it has died."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._calls: socket.socket | None = None

    def share(self, descriptor: int) -> None:
        """Uses the supervisor's fork server, so that all the supervisor's processes share one."""
        self._calls = socket.socket(fileno=descriptor)

    def fork(self, module: str) -> socket.socket:
        """Forks a child, and returns a socket connected to it."""
        index = bytes([(*PRELOADED, module).index(module)])
        ours, theirs = socket.socketpair()
        with self._lock, theirs:
            if self._calls:
                with suppress(ConnectionError):
                    socket.send_fds(self._calls, [index], [theirs.fileno()])
                    return ours
                self._calls.close()
            self._calls = start_fork_server()
            socket.send_fds(self._calls, [index], [theirs.fileno()])
        return ours


fork_server = _ForkServer()


def _await_end(line: socket.socket, on_tick: Callable[[], None]) -> bytes:
    """Waits for the child to exit, and returns the end of its stderr.

    If `on_tick` raises, the child is killed.
    """
    line.settimeout(_TICK_SECONDS)
    heard, next_tick = b"", time.monotonic() + _TICK_SECONDS
    try:
        while True:
            with suppress(TimeoutError):
                if not (more := line.recv(2**16)):
                    return heard.partition(b"\n")[2]
                pid, newline, errors = (heard + more).partition(b"\n")
                heard = pid + newline + errors[-2000:]
            if time.monotonic() >= next_tick:
                next_tick = time.monotonic() + _TICK_SECONDS
                on_tick()
    except ConnectionError:
        return b"The fork server ended."
    except BaseException:
        # A child that has not yet sent its pid exits by itself, when it finds the socket closed.
        with suppress(ProcessLookupError, ValueError):
            os.kill(int(heard.partition(b"\n")[0]), signal.SIGKILL)
        raise


def run(
    function: str,
    arguments: dict[str, Any],
    folder: Path,
    seconds: float,
    on_tick: Callable[[int | None], None] = lambda _: None,
) -> Any:
    """Runs a function in a child process, and returns its result.

    `on_tick` is called with the progress a few times a second. If it raises, the child is killed.
    """
    reply_file = folder / REPLY_FILE
    reply_file.unlink(missing_ok=True)
    request = {"function": function, "arguments": arguments, "seconds": int(seconds) + 2}
    (folder / REQUEST_FILE).write_text(json.dumps(request))
    deadline = time.monotonic() + seconds

    def tick() -> None:
        on_tick(_progress(folder))
        if time.monotonic() > deadline:
            raise Exhausted(f"The work took more than {seconds:.0f} seconds.")

    with fork_server.fork(function.partition(":")[0]) as line:
        with suppress(ConnectionError):
            line.sendall(os.fsencode(folder.absolute()))
            line.shutdown(socket.SHUT_WR)
        complaint = _await_end(line, tick)
    try:
        reply = json.loads(reply_file.read_text())
    except (FileNotFoundError, ValueError):
        log.warning("%s ended without a reply: %r", function, complaint)
        raise Exhausted(
            "The work ran out of memory or crashed. Try something smaller or simpler."
        ) from None
    if "fault" in reply:
        log.error("%s failed: %r", function, reply["fault"])
        raise Exhausted("The server failed at this. An admin can find the cause in its log.")
    if "refusal" in reply:
        raise Refusal(reply["refusal"], field=reply["field"])
    return reply["result"]
