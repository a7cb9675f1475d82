"""This installation's public URL, and the hosts and origins that count as its own."""

import ipaddress
from functools import lru_cache
from urllib.parse import urlsplit

from django.conf import settings

from studio.settings.origins import LOOPBACK_HOSTS, host_name, origin_of

Address = ipaddress.IPv4Address | ipaddress.IPv6Address


@lru_cache(maxsize=64)
def is_our_host(host: str) -> bool:
    return host_name(host) in settings.ALLOWED_HOSTS


def is_loopback(url: str) -> bool:
    return host_name(urlsplit(origin_of(url)).netloc) in LOOPBACK_HOSTS


@lru_cache(maxsize=64)
def base_url(host: str = "") -> str:
    """Returns the public URL or, if none is configured, the loopback host that the visitor used."""
    if host and not settings.CONFIGURED_URL:
        return f"http://{host}"
    return settings.PUBLIC_URL


def is_our_origin(url: str) -> bool:
    origin = origin_of(url)
    if settings.CONFIGURED_URL:
        return origin == settings.PUBLIC_URL
    port = urlsplit(settings.PUBLIC_URL).port or 80
    return origin in {origin_of(f"http://{host}:{port}") for host in settings.ALLOWED_HOSTS}


def parse_address(text: str) -> Address | None:
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def hosted_assistants_can_reach() -> bool:
    """Whether the public URL could be an https address on the internet. Nothing is probed."""
    parts = urlsplit(settings.PUBLIC_URL)
    host = parts.hostname or ""
    if address := parse_address(host):
        return parts.scheme == "https" and address.is_global
    private = (".local", ".localhost", ".internal", ".lan", ".home.arpa", ".test")
    return parts.scheme == "https" and "." in host and not host.endswith(private)
