"""`/healthz`: whether all that a request to `/mcp` needs is working."""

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
        # A short write is how a disk that is nearly full answers the first.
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
