"""An authorization request, from its check to the person's answer."""

import re
from dataclasses import asdict, dataclass
from datetime import datetime
from urllib.parse import urlencode

from django.db import transaction
from django.http import QueryDict
from oauthlib.oauth2.rfc6749 import errors

from studio.access import registry
from studio.accounts.actors import Actor, Permission
from studio.accounts.models import User
from studio.activity.events import record
from studio.credentials.checks import lock_owner, require_allowed_rate, require_within_ceiling
from studio.credentials.limits import Limits, loosened
from studio.credentials.models import LONGEST_NAME, Credential, CredentialKind, new_id
from studio.errors import Outdated, Refusal
from studio.ledger import balances, budgets
from studio.oauth import clients, protocol, redirects
from studio.oauth.discovery import require_our_resource
from studio.oauth.models import Client, Connection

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


def _with_query(uri: str, **parameters: str) -> str:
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
        return _with_query(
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


@transaction.atomic
def approve(
    actor: Actor,
    owner: User,
    request: AuthorizationRequest,
    limits: Limits,
    earlier: Credential | None,
    expires_at: datetime | None = None,
) -> str:
    """Makes a new connection, and returns where to send the person.

    `earlier` is the connection that the person was shown. The two share one budget, or an
    assistant could lift its cap by asking to connect again.
    """
    actor.require(Permission.EDIT_CREDENTIALS, owner.pk)
    owner = lock_owner(owner)
    require_within_ceiling(owner, limits)
    if "rate_limit" in loosened(limits, earlier.limits if earlier else Limits()):
        require_allowed_rate(actor, limits)
    if request.earlier_connection(owner) != earlier:
        raise Outdated
    client = request.client
    # Also waits for a block that is under way, which would otherwise miss this connection.
    if not Client.objects.filter(pk=client.pk, blocked=False).update(ever_approved=True):
        raise Refusal("An admin has blocked this client.")
    credential = Credential.objects.create(
        id=new_id(CredentialKind.CONNECTION),
        kind=CredentialKind.CONNECTION,
        owner=owner,
        name=client.label[:LONGEST_NAME],
        expires_at=expires_at,
        **asdict(limits),
    )
    if earlier and earlier.budget is not None:
        balances.lock(owner.pk)
        budgets.share(earlier.pk, credential.pk)
    Connection.objects.create(credential=credential, client=client, returns_to=request.returns_to)
    summary = f"Approved “{credential.name}” with {limits.describe()}"
    record(actor, "connection.approved", credential.pk, summary, owner.pk)
    headers, _, _ = protocol.server().create_authorization_response(
        request.checked_uri, scopes=list(limits.scopes), credentials={"credential": credential}
    )
    return _with_query(headers["Location"], iss=request.issuer)
