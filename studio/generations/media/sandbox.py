"""Runs a function in a child process, where a crash or a runaway costs only that process."""

import json
import logging
import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import studio
from studio.errors import Refusal
from studio.generations.media.child import PROGRESS_FILE, REPLY_FILE

log = logging.getLogger(__name__)

# No secret of ours goes along.
_ENVIRONMENT = {
    **{name: os.environ[name] for name in ("HOME", "LANG", "PATH") if name in os.environ},
    "PYTHONPATH": os.environ.get("PYTHONPATH") or str(Path(studio.__path__[0]).parent),
    "ORT_DISABLE_TELEMETRY": "1",
}


class Exhausted(Refusal):
    """The child ran out of time or memory, which says nothing of whether its file was sound."""


def _progress(folder: Path) -> int | None:
    with suppress(OSError, ValueError):
        return int((folder / PROGRESS_FILE).read_text())
    return None


def run(
    function: str,
    arguments: dict[str, Any],
    folder: Path,
    seconds: float,
    on_tick: Callable[[int | None], None] = lambda _: None,
) -> Any:
    """`on_tick` hears of progress a few times a second. If it raises, the child is killed."""
    reply_file = folder / REPLY_FILE
    reply_file.unlink(missing_ok=True)
    request = folder / "request.json"
    request.write_text(json.dumps(arguments))
    deadline = time.monotonic() + seconds
    command = [sys.executable, "-P", "-m", "studio.generations.media.child"]
    with subprocess.Popen(
        [*command, function, request.name, str(int(seconds) + 2)],
        cwd=folder,
        env=_ENVIRONMENT,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    ) as child:
        try:
            while child.returncode is None:
                with suppress(subprocess.TimeoutExpired):
                    complaint = child.communicate(timeout=0.2)[1]
                on_tick(_progress(folder))
                if time.monotonic() > deadline:
                    raise Exhausted(f"The work took more than {seconds:.0f} seconds.")
        finally:
            child.kill()
    if child.returncode:
        log.warning("%s ended with status %s: %r", function, child.returncode, complaint[-2000:])
        raise Exhausted("The work ran out of memory or crashed. Try something smaller or simpler.")
    reply = json.loads(reply_file.read_text())
    if "refusal" in reply:
        raise Refusal(reply["refusal"])
    return reply["result"]
