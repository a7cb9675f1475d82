"""`/healthz`: checks everything that a request to `/mcp` depends on."""

import os
from tempfile import TemporaryFile

from django.conf import settings
from starlette.responses import JSONResponse, Response

from studio.accounts.models import Policy
from studio.core import throttle
from studio.core.database import UNAVAILABLE, in_thread, outage


def _read_and_write() -> None:
    Policy.current()
    with TemporaryFile(dir=settings.WORK_DIR, buffering=0) as file:
        file.write(os.urandom(2**16))
        # On a nearly full disk the first write is only cut short. This second one raises.
        file.write(b"!")


async def health() -> Response:
    try:
        await in_thread(_read_and_write)
        await throttle.seconds_to_wait("health", 0)
    except UNAVAILABLE as error:
        return JSONResponse({"status": outage(error)}, 503)
    except OSError as error:
        return JSONResponse({"status": f"The data folder takes no writes: {error.strerror}."}, 503)
    return JSONResponse({"status": "ok"})
