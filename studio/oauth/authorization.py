"""Reads and checks an authorization request."""

import re
from dataclasses import dataclass
from urllib.parse import urlencode

from django.http import QueryDict
from oauthlib.oauth2.rfc6749 import errors

from studio.access import registry
from studio.accounts.models import User
from studio.accounts.permissions import Actor, Permission
from studio.credentials.models import Credential
from studio.errors import Refusal
from studio.oauth import clients, protocol, redirects
from studio.oauth.discovery import require_our_resource
from studio.oauth.models import Client

_PARAMETERS = (
    *("client_id", "redirect_uri", "response_type", "state"),
    *("code_challenge", "code_challenge_method"),
)
_S256_CHALLENGE = re.compile(r"[\w-]{43}", re.ASCII)


class SendBack(Exception):
    """The request is bad, but its redirect URI is sound, so the client is the one to tell."""

    def __init__(self, location: str, description: str) -> None:
        super().__init__(description)
        self.location = location


def with_query(uri: str, **parameters: str) -> str:
    query = urlencode({name: value for name, value in parameters.items() if value})
    return f"{uri}{'&' if '?' in uri else '?'}{query}"


@dataclass(frozen=True)
class AuthorizationRequest:
    client: Client
    redirect_uri: str
    state: str
    # The known scopes that it asked for, which may be none.
    scopes: tuple[str, ...]
    issuer: str
    checked_uri: str

    @property
    def returns_to(self) -> str:
        return redirects.destination(self.redirect_uri)

    def error_location(self, error: str, description: str = "") -> str:
        return with_query(
            self.redirect_uri,
            error=error,
            error_description=description,
            state=self.state,
            iss=self.issuer,
        )

    def earlier_connection(self, owner: User) -> Credential | None:
        """Returns this client's newest live connection or, with none, its newest ended one."""
        theirs = Credential.objects.filter(owner=owner, connection__client=self.client)
        return theirs.live().order_by("created_at").last() or theirs.order_by("created_at").last()


def read_request(actor: Actor, query: QueryDict, issuer: str) -> AuthorizationRequest:
    """Checks a request. Raises `Refusal` where it must not redirect, and else `SendBack`."""
    actor.require(Permission.EDIT_CREDENTIALS, actor.user_id)
    try:
        uri = f"/authorize?{protocol.encoded(query, _PARAMETERS)}"
    except errors.OAuth2Error as error:
        raise Refusal(error.description) from None
    if not query.get("client_id"):
        raise Refusal("The request names no client. Start from your assistant, not this page.")
    client = clients.find(actor, str(query["client_id"]))
    request = AuthorizationRequest(
        client,
        query.get("redirect_uri") or client.redirect_uris.split()[0],
        query.get("state", ""),
        registry.current().known_scopes(
            re.split(r"[\s,+]+", " ".join(query.getlist("scope")).lower())
        ),
        issuer,
        uri,
    )
    try:
        protocol.server().validate_authorization_request(uri)
        if query.get("code_challenge_method") != "S256":
            raise errors.InvalidRequestError("code_challenge_method must be S256.")
        if not _S256_CHALLENGE.fullmatch(query.get("code_challenge", "")):
            raise errors.InvalidRequestError("code_challenge is not an S256 challenge.")
        require_our_resource(query.getlist("resource"))
    except errors.FatalClientError:
        raise Refusal(
            "The address to return to is missing, or is not one that this client registered. "
            "Remove the server from your assistant and add it again."
        ) from None
    except errors.OAuth2Error as error:
        location = request.error_location(str(error.error), error.description)
        raise SendBack(location, str(error.description or error.error)) from None
    return request
