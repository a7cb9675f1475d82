"""The private socket behind which stdio programs run. `serve` gives it to its first web process."""

import os
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

# Set by `serve`: the path for every web process, and the open socket for the one that hosts.
PATH_VARIABLE, LISTENER_VARIABLE = "STUDIO_PROGRAMS_SOCKET", "STUDIO_PROGRAMS_LISTENER"


@contextmanager
def listening() -> Iterator[socket.socket]:
    """Gives a socket that only our own user can reach. The data folder's path may be too long."""
    with (
        tempfile.TemporaryDirectory(prefix="studio-", ignore_cleanup_errors=True) as folder,
        socket.socket(socket.AF_UNIX) as listener,
    ):
        listener.bind(f"{folder}/programs")
        listener.listen(4096)
        yield listener


@contextmanager
def of_this_process() -> Iterator[tuple[str, socket.socket | None]]:
    """Gives the socket's path, and the socket itself if this process is the one to host."""
    if path := os.environ.get(PATH_VARIABLE):
        descriptor = os.environ.get(LISTENER_VARIABLE)
        yield path, socket.socket(fileno=int(descriptor)) if descriptor else None
    else:
        with listening() as listener:
            yield listener.getsockname(), listener
