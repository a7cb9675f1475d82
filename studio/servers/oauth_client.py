"""Gets and renews a person's OAuth grant at a server, through the SDK's `OAuthApp`."""

import asyncio
import ipaddress
import socket
from functools import lru_cache, partial
from urllib.parse import urlsplit

import httpx2
from mcp.client.oauth import (
    AuthorizationRequiredError,
    Challenge,
    OAuthApp,
    OAuthError,
    OAuthUnavailableError,
    PreRegistrationRequiredError,
    RegisteredClient,
    ServerSettings,
    StoredTokens,
    Tokens,
    UserAuth,
    issuer_hash,
)

from studio.core import outbound, public_url
from studio.core.database import in_thread
from studio.errors import Refusal, quoted
from studio.reasons import Reason
from studio.servers.failures import ServerFailure, Unauthorized
from studio.servers.links import page_path
from studio.servers.models import Link, Server, link_id
from studio.servers.oauth_store import Store
from studio.settings.origins import origin_of


async def _networks_of(url: str) -> set[str]:
    """Returns the kinds of network in which the URL's host has an address."""
    try:
        found = await asyncio.get_running_loop().getaddrinfo(urlsplit(url).hostname, None)
    except socket.gaierror:
        # Behind a proxy that alone can resolve it. Without one, the request fails by itself.
        return set()
    addresses = (public_url.parse_address(str(entry[4][0]).partition("%")[0]) for entry in found)
    return {_network_of(address) for address in addresses if address}


def _network_of(address: ipaddress.IPv4Address | ipaddress.IPv6Address) -> str:
    if address.is_loopback or address.is_unspecified:
        return "loopback"
    return "link-local" if address.is_link_local else "public" if address.is_global else "private"


async def require_allowed(server_url: str, url: str) -> None:
    """Refuses an address from a server's metadata that is on a more private network than its own.

    The SDK checks only literal addresses. It also requires https off the server's origin, so a
    name that resolves elsewhere a moment later fails the certificate check.
    """
    if origin_of(url) != origin_of(server_url):
        allowed = {"public", *await _networks_of(server_url)} - {"link-local"}
        if await _networks_of(url) - allowed:
            raise OAuthError(f"Refusing the private address {origin_of(url)}", reason="unsafe_url")


def _guarded_client(server_url: str) -> httpx2.AsyncClient:
    async def check(request: httpx2.Request) -> None:
        await require_allowed(server_url, str(request.url))

    return httpx2.AsyncClient(
        verify=outbound.tls_context(),
        trust_env=not public_url.is_loopback(server_url),
        event_hooks={"request": [check]},
    )


def redirect_uri(server: Server, base_url: str, issuer: str = "") -> str:
    """Without an issuer it has a placeholder, which the SDK fills in."""
    of_issuer = issuer_hash(issuer) if issuer else "{issuer_hash}"
    return f"{base_url}{page_path(server)}{of_issuer}/"


def app_for(server: Server, owner_id: int, base_url: str = "") -> OAuthApp:
    """`base_url` is needed only to link."""
    location, client = server.location, None
    if location.issuer:
        client = RegisteredClient(
            issuer=location.issuer,
            client_id=location.client_id,
            client_secret=location.secret or None,
        )
    return OAuthApp(
        "Scope Studio",
        store=Store(server.pk or 0, owner_id),
        redirect_uri=redirect_uri(server, base_url) if base_url else None,
        server_settings={location.url: ServerSettings(client=client)},
        http_client_factory=partial(_guarded_client, location.url),
    )


def auth_for(server: Server, owner_id: int, base_url: str = "") -> UserAuth:
    return app_for(server, owner_id, base_url).auth(server.location.url, user_id=str(owner_id))


async def issuer_of(server: Server, base_url: str) -> str:
    """Finds where the server's users sign in, and refuses if we could not be a client there."""
    try:
        found = (await auth_for(server, 0).discover()).authorization_server
    except OAuthError as error:
        cause = server.location.without_secrets(as_failure(error).cause)
        raise Refusal(
            f"The server's OAuth metadata cannot be used. {cause}", field="auth"
        ) from None
    if not (found.registration_endpoint or server.location.client_id):
        raise Refusal(
            f"Clients cannot register themselves at {quoted(found.issuer, 100)}. Register one with "
            f"the redirect URI {redirect_uri(server, base_url, found.issuer)} and "
            "give its client id and secret.",
            field="client_id",
        )
    return found.issuer


def challenge_in(refusal: Unauthorized, server: Server) -> Challenge | None:
    response = httpx2.Response(
        refusal.status, headers={b"WWW-Authenticate": refusal.challenge.encode(errors="replace")}
    )
    return Challenge.from_response(response, server.location.url)


def as_failure(error: OAuthError) -> ServerFailure:
    if outbound.is_bad_certificate(error):
        return ServerFailure("cannot be reached", outbound.BAD_CERTIFICATE, may_have_run=False)
    if isinstance(error, PreRegistrationRequiredError):
        cause = "It did not let us register as a client. An admin must add it with a client id."
        return ServerFailure("cannot sign anyone in", cause, may_have_run=False)
    if isinstance(error, OAuthUnavailableError):
        return ServerFailure("cannot sign anyone in just now", f"{error}.", may_have_run=False)
    return ServerFailure(
        "refused the account", f"{error}.", may_have_run=False, reason=Reason.SERVER_SIGN_IN
    )


@lru_cache(maxsize=1024)
def _tokens_in(grant: str) -> Tokens | None:
    return StoredTokens.model_validate_json(grant).tokens


def fresh_token_in(grant: str) -> str:
    """Returns the stored access token, or "" if it is time to ask `access_token` for one."""
    tokens = _tokens_in(grant)
    return tokens.access_token if tokens and not tokens.expires_soon else ""


async def access_token(
    server: Server, owner_id: int, rejected: str | None = None, refusal: Unauthorized | None = None
) -> str:
    """Returns a token that should work, renewing the grant if need be, once across processes."""
    challenge = challenge_in(refusal, server) if refusal else None
    if refusal and challenge is None:
        raise refusal
    try:
        auth = auth_for(server, owner_id)
        return await auth.get_access_token(rejected_token=rejected, challenge=challenge)
    except OAuthError as error:
        if isinstance(error, AuthorizationRequiredError) and challenge and challenge.scopes:
            link = Link.objects.filter(pk=link_id(server.pk, owner_id))
            await in_thread(lambda: link.update(wanted_scopes=challenge.scopes[:50]))
        raise as_failure(error) from None
