"""Validates OAuth redirect URIs."""

import re
from urllib.parse import urlsplit

from django.conf import settings

from studio.core.public_url import is_loopback
from studio.settings.origins import origin_of

# What RFC 3986 allows, less the fragment. Browsers and parsers disagree about anything else.
_PLAIN_URI = re.compile(r"[\w.~:/?\[\]@!$&'()*+,;=%-]{1,2000}", re.ASCII)


def is_acceptable(uri: str) -> bool:
    """Whether a URI is https, http on loopback, or an allowed private scheme (RFC 8252)."""
    if not _PLAIN_URI.fullmatch(uri):
        return False
    try:
        parts = urlsplit(uri)
        _ = parts.port
    except ValueError:
        return False
    if parts.scheme == "https":
        return bool(origin_of(uri))
    if parts.scheme == "http":
        return is_loopback(uri)
    return parts.scheme in settings.REDIRECT_SCHEMES and "@" not in parts.netloc


def destination(uri: str) -> str:
    """Returns the redirect's destination as the consent page shows it."""
    parts = urlsplit(uri)
    return (parts.netloc if origin_of(uri) else f"{parts.scheme}://{parts.netloc}")[:300]
