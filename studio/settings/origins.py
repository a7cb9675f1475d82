"""Parses URLs as a browser does."""

from urllib.parse import urlsplit

from django.http.request import split_domain_port

LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "[::1]")


def host_name(netloc: str) -> str:
    return split_domain_port(netloc)[0]


def origin_of(url: str) -> str:
    """Returns a URL's scheme, host and port as a browser writes it, or "" if it has none."""
    try:
        parts = urlsplit(url.strip())
        default_port, port = {"http": 80, "https": 443}[parts.scheme], parts.port
    except (KeyError, ValueError):
        return ""
    host = host_name(parts.netloc)
    return host and f"{parts.scheme}://{host}" + (
        "" if port in (None, default_port) else f":{port}"
    )
