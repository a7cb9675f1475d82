"""A Celery round trip with nothing of ours in it but the broker's settings."""

import os
import socket
import subprocess
import sys
import time

from studio.cli.startup import load_django

load_django()

from studio.generations import queue  # noqa: E402
from tests.bench.stage import milliseconds  # noqa: E402

app = queue.app()
app.conf.task_default_queue = "bare"


@app.task(name="echo")
def echo(port):
    with socket.socket(type=socket.SOCK_DGRAM) as reply:
        reply.sendto(b"!", ("127.0.0.1", port))


def round_trips(pauses):
    with (
        socket.socket(type=socket.SOCK_DGRAM) as inbox,
        subprocess.Popen(
            [sys.executable, "-W", "ignore", "-m", __name__], stdout=subprocess.DEVNULL
        ) as worker,
    ):
        inbox.bind(("127.0.0.1", 0))
        inbox.settimeout(60)

        def trip():
            echo.delay(inbox.getsockname()[1])
            inbox.recv(1)

        try:
            trip()
            return [time.sleep(pause) or milliseconds(trip) for pause in pauses]
        finally:
            worker.kill()


if __name__ == "__main__":
    app.Worker(
        hostname=str(os.getpid()),
        pool="threads",
        quiet=True,
        without_mingle=True,
        without_gossip=True,
        without_heartbeat=True,
    ).start()
