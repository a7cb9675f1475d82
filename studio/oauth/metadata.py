"""Parses and validates OAuth client metadata, keeping the fields that we support."""

from dataclasses import dataclass
from typing import Any

from studio.core.text import one_line
from studio.credentials.models import LONGEST_NAME
from studio.errors import Refusal, quoted
from studio.oauth import redirects
from studio.oauth.discovery import AUTH_METHODS, GRANT_TYPES

MOST_REDIRECTS = 20


class BadMetadata(Refusal):
    """Carries the error `code` that RFC 7591 gives this fault."""

    def __init__(self, message: str, code: str = "invalid_client_metadata") -> None:
        super().__init__(message)
        self.code = code


@dataclass(frozen=True)
class Metadata:
    name: str
    redirect_uris: list[str]
    auth_method: str


def _texts(document: dict[str, Any], name: str) -> list[str]:
    values = document.get(name) or []
    if not (isinstance(values, list) and all(isinstance(value, str) for value in values)):
        code = "invalid_redirect_uri" if name == "redirect_uris" else "invalid_client_metadata"
        raise BadMetadata(f"{name} must be an array of strings.", code)
    return values


def _redirect_uris(document: dict[str, Any], *, drop_unusable: bool) -> list[str]:
    listed = _texts(document, "redirect_uris")
    usable = list(filter(redirects.is_acceptable, listed))
    unusable = [uri for uri in listed if uri not in usable]
    if unusable and not (drop_unusable and usable):
        raise BadMetadata(
            f"The redirect URI {quoted(unusable[0], 80)} is not allowed. Use https, http on "
            "loopback, or a scheme that an admin has listed in STUDIO_REDIRECT_SCHEMES.",
            "invalid_redirect_uri",
        )
    if not 1 <= len(usable) <= MOST_REDIRECTS:
        raise BadMetadata(f"List 1 to {MOST_REDIRECTS} redirect_uris.", "invalid_redirect_uri")
    return usable


def _auth_method(document: dict[str, Any], default: str) -> str:
    preferred = document.get("token_endpoint_auth_method") or default
    offered = [preferred, *_texts(document, "token_endpoint_auth_methods_supported")]
    return next((method for method in offered if method in AUTH_METHODS), "client_secret_basic")


def read(document: object, *, published: bool = False) -> Metadata:
    """Validates client metadata, and returns the part that we support.

    Pass `published` for a metadata document, whose author does not know what we support.
    """
    if not isinstance(document, dict):
        raise BadMetadata("Client metadata must be a JSON object.")
    if GRANT_TYPES[0] not in (_texts(document, "grant_types") or GRANT_TYPES):
        raise BadMetadata("Only the authorization_code grant is offered: a person must approve.")
    if "code" not in (_texts(document, "response_types") or ["code"]):
        raise BadMetadata("Only the response type code is offered.")
    name = document.get("client_name")
    return Metadata(
        one_line(name)[:LONGEST_NAME] if isinstance(name, str) else "",
        _redirect_uris(document, drop_unusable=published),
        _auth_method(document, "none" if published else "client_secret_basic"),
    )
