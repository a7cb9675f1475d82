"""The first step of every request: finds the client's address, and checks the Host header."""

import asyncio
import logging
from dataclasses import dataclass

from django.conf import settings
from django.http import HttpRequest
from starlette.types import Scope

from studio.core import public_url, throttle, view_throttle

log = logging.getLogger(__name__)

_FORWARDING_HEADERS = ("x-forwarded-for", "forwarded", "x-real-ip")


def advise(message: str, *values: object) -> None:
    """Logs a hint about a setting, at most five times a minute, since anyone can trigger one."""
    if not throttle.local_seconds_to_wait(message, 5):
        log.warning(message, *values)


@dataclass(slots=True)
class Inbound:
    scope: Scope
    # Names in lower case. A repeated header's values are joined with commas.
    headers: dict[str, str]
    address: str
    # False if an untrusted peer sent a forwarding header, so that the real client is unknown.
    address_is_certain: bool

    @property
    def base_url(self) -> str:
        return public_url.base_url(self.headers.get("host", ""))


def _is_trusted_proxy(text: str) -> bool:
    address = public_url.parse_address(text)
    return address is not None and any(address in net for net in settings.TRUSTED_PROXIES)


def _client(peer: str, headers: dict[str, str]) -> tuple[str, bool]:
    if headers.keys().isdisjoint(_FORWARDING_HEADERS):
        return peer, True
    if not _is_trusted_proxy(peer):
        advise(
            "%s sent a forwarding header, so its requests fail every address list. "
            "If it is your proxy, add it to STUDIO_TRUSTED_PROXIES.",
            peer,
        )
        return peer, False
    # Read from the right, since a client can put anything on the left.
    hops = [hop.strip() for hop in headers.get("x-forwarded-for", "").split(",")]
    client = next((hop for hop in reversed(hops) if not _is_trusted_proxy(hop)), hops[0])
    address = public_url.parse_address(client.partition("%")[0])
    return (str(address), True) if address else (peer, False)


def read(scope: Scope) -> Inbound:
    headers: dict[str, str] = {}
    for raw_name, raw_value in scope["headers"]:
        name, value = raw_name.decode("latin-1"), raw_value.decode("latin-1").strip()
        headers[name] = f"{headers[name]},{value}" if name in headers else value
    return Inbound(scope, headers, *_client(scope["client"][0], headers))


def is_for_us(request: Inbound) -> bool:
    """Whether the Host header is one of our names. Any other may be a DNS rebinding attack."""
    host = request.headers.get("host", "")
    if public_url.is_our_host(host):
        return True
    advise("Refused the host %r. If that is this server's name, set STUDIO_URL.", host[:100])
    return False


def as_seen_publicly(request: Inbound) -> Scope:
    """Returns the ASGI scope for Django, with any changes that a proxy made undone."""
    scope = {
        **request.scope,
        "client": (request.address, 0),
        view_throttle.EVENT_LOOP: asyncio.get_running_loop(),
    }
    if settings.CONFIGURED_URL:
        scope["scheme"], _, host = settings.CONFIGURED_URL.partition("://")
        others = [header for header in scope["headers"] if header[0] != b"host"]
        scope["headers"] = [(b"host", host.encode()), *others]
    return scope


def seconds_to_wait(request: HttpRequest, action: str, limit: int) -> int:
    """Rate-limits a view's action by client address. Returns the seconds to wait, or 0."""
    return view_throttle.seconds_to_wait(request, f"{action}:{request.META['REMOTE_ADDR']}", limit)
