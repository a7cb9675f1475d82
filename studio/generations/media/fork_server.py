"""The sandbox's fork server: a process that forks one child for each call.

It preloads the libraries, so that a call need not. It never reads a call's arguments or files, so
no child inherits another's data.
"""

import importlib
import json
import os
import pkgutil
import resource
import signal
import socket
import sys
import traceback
from contextlib import suppress
from functools import cache
from pathlib import Path

from studio.errors import Refusal

MEMORY_LIMIT = 2 * 2**30
PROGRESS_FILE = "progress"
REQUEST_FILE = "request.json"
REPLY_FILE = "reply.json"
# Each has a `warm_up` function. Any other module is imported by the child that needs it.
PRELOADED = ("studio.generations.media.images", "studio.generations.media.svg.render")


def report_progress(percent: int) -> None:
    Path(PROGRESS_FILE).write_text(str(percent))


def _answer(line: socket.socket) -> None:
    """Runs one call in the child.

    Reads its folder from the socket, and writes our pid and stderr.
    """
    os.dup2(line.fileno(), sys.stderr.fileno())
    line.sendall(b"%d\n" % os.getpid())
    os.chdir(line.makefile("rb").read())
    request = json.loads(Path(REQUEST_FILE).read_text())
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    # Ends this process even if its caller was killed and cannot.
    signal.alarm(request["seconds"])
    # Lower the priority, so that web requests come first when the cores are busy.
    os.nice(10)
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_LIMIT, MEMORY_LIMIT))
    try:
        reply = {"result": pkgutil.resolve_name(request["function"])(**request["arguments"])}
    except Refusal as refusal:
        reply = {"refusal": str(refusal), "field": refusal.field}
    except MemoryError:
        raise
    except Exception:
        reply = {"fault": traceback.format_exc()[-2000:]}
    Path(REPLY_FILE).write_text(json.dumps(reply))


@cache
def _preload(module: str) -> None:
    importlib.import_module(module).warm_up()


def _fork(calls: socket.socket, line: socket.socket) -> None:
    if os.fork():
        return
    try:
        calls.close()
        _answer(line)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(0)


def serve(calls: socket.socket) -> None:
    """Forks a child for each call, until the other end closes.

    A call is an index into `PRELOADED`, and a socket.
    """
    while True:
        index, descriptors, *_ = socket.recv_fds(calls, 1, 1)
        if not index:
            return
        # A call that cannot start fails alone, when its line closes.
        with socket.socket(fileno=descriptors[0]) as line, suppress(Exception):
            for module in PRELOADED[index[0] : index[0] + 1]:
                _preload(module)
            _fork(calls, line)


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # The system then reaps each child.
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    serve(socket.socket(fileno=int(sys.argv[1])))
    # Every caller has gone, so kill any children that are left.
    os.killpg(0, signal.SIGKILL)
