"""Where a real client runs: an empty home, no credentials, and a dead-end proxy."""

import json
import os
import pty
import re
import shlex
import signal
import subprocess
import termios
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Thread, Timer
from typing import Any

from tests.support.installation import until
from tests.support.loopback import Reply, Seen, StandIn

Command = Sequence[str | Path]
SECONDS = 120


class _Tunnelling(Reply):
    do_CONNECT = Reply.serve


class DeadEnd(StandIn):
    """A proxy that notes where a client wanted to go, and takes it nowhere."""

    def __init__(self) -> None:
        super().__init__()
        self._server.RequestHandlerClass = _Tunnelling
        self.wanted: list[str] = []

    def answer(self, seen: Seen, reply: Reply) -> None:
        self.wanted.append(f"{reply.command} {reply.path}")
        reply.send(b"", 403)


class Running:
    """A program that is spoken to in lines."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        assert process.stdin and process.stdout
        self.process, self._input, self._output = process, process.stdin, process.stdout

    def say(self, **message: Any) -> None:
        print(json.dumps(message), file=self._input, flush=True)

    def messages(self) -> Iterator[Any]:
        for line in self._output:
            print(line[:2000])
            yield json.loads(line)
        raise AssertionError("the client ended without an answer")

    def finish(self) -> str:
        output, _ = self.process.communicate()
        assert self.process.returncode == 0, output
        return output


class Terminal:
    """What a program has drawn, and a keyboard."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor, self._drawn = descriptor, b""

    def watch(self) -> None:
        with suppress(OSError):
            while more := os.read(self._descriptor, 65536):
                self._drawn += more

    @property
    def text(self) -> str:
        return re.sub(r"\x1b\[[0-?]*[ -/]*[@-~]", "", self._drawn.decode(errors="replace"))

    def wait_for(self, words: str) -> None:
        until(lambda: words in self.text, SECONDS, repr(words))

    def enter(self, line: str = "") -> None:
        os.write(self._descriptor, line.encode())
        self.wait_for(line)
        # Gemini CLI takes an Enter that comes at once for part of a paste.
        time.sleep(0.5)
        os.write(self._descriptor, b"\r")


class Workstation:
    def __init__(self, folder: Path, proxy_url: str) -> None:
        self.home, self.project, self.bin = folder / "home", folder / "project", folder / "bin"
        temporary = folder / "tmp"
        for each in (self.home, self.project, self.bin, temporary):
            each.mkdir()
        self._link = folder / "link"
        for name in ("xdg-open", "open"):
            self._add_browser(self.bin / name)
        proxies = {
            "http_proxy": proxy_url,
            "https_proxy": proxy_url,
            "all_proxy": proxy_url,
            "no_proxy": "127.0.0.1,localhost",
        }
        # Only PATH is inherited, so no credential or model setting can be.
        self.environment = {
            "PATH": f"{self.bin}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(self.home),
            "TMPDIR": str(temporary),
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
            # Some clients open a browser only if there seems to be a screen. None is drawn on.
            "DISPLAY": "none",
            "BROWSER": str(self.bin / "xdg-open"),
            "NODE_USE_ENV_PROXY": "1",
            **proxies,
            **{name.upper(): value for name, value in proxies.items()},
        }

    def _add_browser(self, program: Path) -> None:
        program.write_text(f'#!/bin/sh\necho "$1" > {shlex.quote(str(self._link))}\n')
        program.chmod(0o755)

    def opened_link(self) -> str:
        """Waits for a client to open the browser."""
        self._link.touch()
        return str(until(self._link.read_text, SECONDS, "the browser to open")).strip()

    def write(self, name: str, text: str) -> None:
        file = self.home / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)

    def export(self, snippet: str) -> None:
        """Does what the snippet's `export` line says."""
        [assignment] = shlex.split(snippet.split("export ")[1].splitlines()[0])
        name, value = assignment.split("=", 1)
        self.environment[name] = value

    @contextmanager
    def _process(self, command: Command, **streams: Any) -> Iterator[subprocess.Popen[str]]:
        """Ends it and its children afterwards, or when its time is up."""
        with subprocess.Popen(
            command,
            cwd=self.project,
            env=self.environment,
            text=True,
            start_new_session=True,
            **streams,
        ) as process:

            def end() -> None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

            limit = Timer(SECONDS, end)
            limit.start()
            try:
                yield process
            finally:
                limit.cancel()
                end()

    @contextmanager
    def start(self, command: Command) -> Iterator[Running]:
        with self._process(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            yield Running(process)

    @contextmanager
    def terminal(self, command: Command) -> Iterator[Terminal]:
        ours, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (50, 200))
        terminal = Terminal(ours)
        watcher = Thread(target=terminal.watch, daemon=True)
        watcher.start()
        try:
            with self._process(command, stdin=theirs, stdout=theirs, stderr=theirs):
                yield terminal
        finally:
            os.close(theirs)
            watcher.join(5)
            os.close(ours)
            print(terminal.text[-5000:])

    def run(self, command: Command) -> str:
        with self.start(command) as running:
            return running.finish()
