"""Hands requests to the toolkit's server, with only the parameters that we act on."""

from collections.abc import Iterable
from functools import cache
from typing import Any
from urllib.parse import urlencode

from django.http import QueryDict
from oauth2_provider.oauth2_backends import get_oauthlib_core
from oauth2_provider.settings import oauth2_settings
from oauthlib.oauth2 import BackendApplicationServer
from oauthlib.oauth2.rfc6749 import errors

from studio.oauth.discovery import (
    CLIENT_CREDENTIALS,
    GRANT_TYPES,
    grant_types,
    require_our_resource,
)

_CLIENT = ("client_id", "client_secret")
_TOKEN = (*_CLIENT, "grant_type", "code", "code_verifier", "redirect_uri", "refresh_token", "scope")


@cache
def server() -> Any:
    return get_oauthlib_core().server


@cache
def _service_server() -> Any:
    validator = oauth2_settings.OAUTH2_VALIDATOR_CLASS()
    return BackendApplicationServer(validator, **oauth2_settings.server_kwargs)


def encoded(sent: QueryDict, names: Iterable[str]) -> str:
    """Returns the named parameters, form-encoded, and drops all others.

    oauthlib would turn any parameter into an attribute of its request, even `user` or `client`.
    """
    pairs = [(name, value) for name in names for value in sent.getlist(name) if value]
    for name, value in pairs:
        if len(sent.getlist(name)) > 1:
            raise errors.InvalidRequestFatalError(f"The parameter {name} is repeated.")
        if "\x00" in value:
            raise errors.InvalidRequestFatalError(f"The parameter {name} holds a NUL character.")
    return urlencode(pairs)


def _headers(authorization: str) -> dict[str, str]:
    if not authorization.isascii():
        raise errors.InvalidClientError
    return {"HTTP_AUTHORIZATION": authorization}


def exchange(form: QueryDict, authorization: str) -> tuple[str, int]:
    """Handles a token request, and returns the response's body and status."""
    if not form.get("grant_type"):
        raise errors.InvalidRequestError("Send grant_type, in a form-encoded body.")
    if form["grant_type"] not in GRANT_TYPES and form["grant_type"] not in grant_types():
        raise errors.UnsupportedGrantTypeError
    require_our_resource(form.getlist("resource"))
    chosen = _service_server() if form["grant_type"] == CLIENT_CREDENTIALS else server()
    _, body, status = chosen.create_token_response(
        "/token", "POST", encoded(form, _TOKEN), _headers(authorization)
    )
    return body, status


def revoke(form: QueryDict, authorization: str) -> tuple[str, int]:
    _, body, status = server().create_revocation_response(
        "/revoke", "POST", encoded(form, (*_CLIENT, "token")), _headers(authorization)
    )
    return body, status
