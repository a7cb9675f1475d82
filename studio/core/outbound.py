"""Connections to other servers: whose certificates are trusted, and when a proxy is used."""

import socket
import ssl
from functools import cache
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import httpx2
from django.conf import settings

from studio.core.public_url import Address, is_loopback, parse_address

BAD_CERTIFICATE = (
    "Its certificate is not trusted, has expired or is for another name. "
    "For a private CA, set STUDIO_CA_FILE."
)


@cache
def tls_context() -> ssl.SSLContext:
    """Returns a TLS context that trusts the system's authorities and those in STUDIO_CA_FILE."""
    context = httpx2.create_ssl_context()
    if settings.CA_FILE:
        context.load_verify_locations(settings.CA_FILE)
    return context


def http_client(url: str, **options: Any) -> httpx2.Client:
    """Returns a client for that address. It uses the environment's proxy, except on loopback."""
    return httpx2.Client(verify=tls_context(), trust_env=not is_loopback(url), **options)


def proxy_for(url: str) -> str:
    """Returns the proxy that the environment names for that address, or "" if there is none."""
    address, proxies = urlsplit(url), getproxies()
    if is_loopback(url) or proxy_bypass(address.netloc):
        return ""
    proxy = proxies.get(address.scheme) or proxies.get("all", "")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def is_bad_certificate(error: BaseException | None) -> bool:
    """Whether the error, or any of its causes, is a failed certificate check.

    It matches the text, since each library wraps OpenSSL's error and some keep only that.
    """
    while error and "CERTIFICATE_VERIFY_FAILED" not in str(error):
        error = error.__cause__ or error.__context__
    return error is not None


def _is_public(address: Address | None) -> bool:
    return address is not None and address.is_global


def pinned_to_public(url: httpx2.URL) -> dict[str, Any] | None:
    """Returns the arguments of a request to an https URL, or None unless its host is public.

    They connect to the address that was checked, whatever the name resolves to by then.
    """
    try:
        found = socket.getaddrinfo(url.host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        return None
    addresses = [parse_address(str(entry[4][0])) for entry in found]
    if not (url.scheme == "https" and addresses and all(map(_is_public, addresses))):
        return None
    return {
        "url": url.copy_with(host=str(addresses[0])),
        "headers": {"Host": url.netloc.decode(), "Accept-Encoding": "identity"},
        "extensions": {"sni_hostname": url.host},
    }
