"""Rate limiting for Django's views, which run on threads while the counters live on the loop."""

import asyncio

from django.http import HttpRequest

from studio.core import throttle

# The key under which a request's ASGI scope holds the event loop that received it.
EVENT_LOOP = "studio.event_loop"


def seconds_to_wait(request: HttpRequest, name: str, limit: int) -> int:
    """Counts a request across all processes. Returns the seconds to wait, or 0 if it is allowed."""
    loop = request.META["asgi.scope"][EVENT_LOOP]
    return asyncio.run_coroutine_threadsafe(throttle.seconds_to_wait(name, limit), loop).result()
