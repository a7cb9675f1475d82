"""Keeps the web and worker processes running, and leaves none behind."""

import logging
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

import studio
from studio.cli.startup import collect_as_usual
from studio.generations.media import sandbox
from studio.servers import program_socket

log = logging.getLogger(__name__)

# For a web process to answer what it has begun. A worker takes as long as its jobs need.
GRACE_SECONDS = 8


class Supervisor:
    def __init__(self, roles: list[str], listener: socket.socket | None = None) -> None:
        self._roles = roles
        self._listener = listener
        self._children: list[subprocess.Popen[bytes]] = []
        self._stopping = threading.Event()
        self._at_once = False

    def __enter__(self) -> Self:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, self._on_signal)
        self._fork_server = sandbox.start_fork_server()
        self._cleanups = ExitStack()
        if "web" in self._roles:
            self._programs = self._cleanups.enter_context(program_socket.listening())
        self._children = [self._start(place) for place in range(len(self._roles))]
        return self

    def _on_signal(self, number: int, _: object) -> None:
        # A terminal that closes can send SIGHUP twice.
        self._at_once |= self._stopping.is_set() and number != signal.SIGHUP
        self._stopping.set()

    def _start(self, place: int) -> subprocess.Popen[bytes]:
        role, shared, environment = self._roles[place], [self._fork_server.fileno()], {}
        if self._listener and role == "web":
            shared.append(self._listener.fileno())
            environment[program_socket.PATH_VARIABLE] = self._programs.getsockname()
            if place == 0:
                shared.append(self._programs.fileno())
                environment[program_socket.LISTENER_VARIABLE] = str(self._programs.fileno())
        return subprocess.Popen(
            [sys.executable, "-m", "studio.cli.child_processes", role, *map(str, shared)],
            cwd=Path(studio.__path__[0]).parent,
            pass_fds=shared,
            env=os.environ | environment,
            # The pipe closes if this process is killed, which tells the child to stop.
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            # Ctrl-C then reaches this process alone, and a child's own children die with it.
            start_new_session=True,
        )

    def watch(self) -> None:
        collect_as_usual()
        while not self._stopping.wait(1):
            for place, child in enumerate(self._children):
                if child.poll() is not None:
                    role = self._roles[place]
                    log.warning("The %s process ended with %s. Restarting.", role, child.returncode)
                    _kill_group(child)
                    self._children[place] = self._start(place)

    def __exit__(self, *_: object) -> None:
        # So that a new server can take the port while the worker finishes.
        if self._listener:
            self._listener.close()
        for child in self._children:
            child.terminate()
        deadline = time.monotonic() + GRACE_SECONDS
        for role, child in zip(self._roles, self._children, strict=True):
            while child.poll() is None and not self._at_once:
                if role == "web" and time.monotonic() > deadline:
                    break
                time.sleep(0.05)
            _kill_group(child)
        self._fork_server.close()
        self._cleanups.close()


def _kill_group(child: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)
    child.communicate()


def stop_with_supervisor(role: str) -> None:
    """Called in a child, so that even `kill -9` on the supervisor leaves nothing running."""

    def wait_and_stop() -> None:
        os.read(sys.stdin.fileno(), 1)
        os.kill(os.getpid(), signal.SIGTERM)
        if role == "web":
            time.sleep(GRACE_SECONDS)
            os.killpg(0, signal.SIGKILL)

    threading.Thread(target=wait_and_stop, daemon=True).start()
