"""The sandbox's far side: sets the limits, calls the function, writes its reply."""

import json
import os
import pkgutil
import resource
import signal
import sys
from pathlib import Path

from studio.errors import Refusal

MEMORY_LIMIT = 2 * 2**30
PROGRESS_FILE = "progress"
REPLY_FILE = "reply.json"


def report_progress(percent: int) -> None:
    Path(PROGRESS_FILE).write_text(str(percent))


def main(function: str, request_file: str, seconds: str) -> None:
    # Ends this process even if its parent was killed and cannot.
    signal.alarm(int(seconds))
    # Requests come first when the cores are busy.
    os.nice(10)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_LIMIT, MEMORY_LIMIT))
    arguments = json.loads(Path(request_file).read_text())
    try:
        reply = {"result": pkgutil.resolve_name(function)(**arguments)}
    except Refusal as refusal:
        reply = {"refusal": str(refusal)}
    Path(REPLY_FILE).write_text(json.dumps(reply))


if __name__ == "__main__":
    main(*sys.argv[1:])
