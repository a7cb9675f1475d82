"""The two metadata documents, and the one audience that tokens are issued for."""

from functools import cache
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from oauthlib.oauth2.rfc6749.errors import CustomOAuth2Error

from studio.accounts.models import Policy
from studio.core.public_url import is_our_origin
from studio.oauth.models import Client
from studio.scopes import BUILT_IN_SCOPES

GRANT_TYPES = ["authorization_code", "refresh_token"]
CLIENT_CREDENTIALS = "client_credentials"
AUTH_METHODS = ["none", "client_secret_basic", "client_secret_post"]


def grant_types() -> list[str]:
    """Client credentials are offered once an admin has registered a client for them."""
    services = Client.objects.filter(authorization_grant_type=Client.GRANT_CLIENT_CREDENTIALS)
    # The flag is indexed, and spares reading the clients that registered themselves.
    return GRANT_TYPES + [CLIENT_CREDENTIALS] * services.filter(ever_approved=True).exists()


@cache
def audience() -> str:
    """Until a public URL is set, every loopback spelling is the same resource."""
    return f"{settings.CONFIGURED_URL or 'http://localhost'}/mcp"


def require_our_resource(resources: list[str]) -> None:
    """Clients leave it out, send the bare origin, or keep the query of the URL they were given."""
    for resource in filter(None, resources):
        ours = is_our_origin(resource) and "#" not in resource
        if not (ours and urlsplit(resource).path.rstrip("/") in ("", "/mcp")):
            raise CustomOAuth2Error(
                "invalid_target", f"Tokens are issued only for {settings.PUBLIC_URL}/mcp."
            )


def resource_metadata(base_url: str) -> dict[str, Any]:
    return {
        "resource": f"{base_url}/mcp",
        "resource_name": "Scope Studio",
        "authorization_servers": [base_url],
        "scopes_supported": BUILT_IN_SCOPES,
        "bearer_methods_supported": ["header"],
    }


def server_metadata(base_url: str) -> dict[str, Any]:
    policy = Policy.current()
    registration = {"registration_endpoint": f"{base_url}/register"}
    return {
        "issuer": base_url,
        "authorization_endpoint": f"{base_url}/authorize",
        "token_endpoint": f"{base_url}/token",
        "revocation_endpoint": f"{base_url}/revoke",
        **(registration if policy.open_registration else {}),
        "scopes_supported": BUILT_IN_SCOPES,
        "response_types_supported": ["code"],
        "response_modes_supported": ["query"],
        "grant_types_supported": grant_types(),
        "code_challenge_methods_supported": ["S256"],
        "token_endpoint_auth_methods_supported": AUTH_METHODS,
        "revocation_endpoint_auth_methods_supported": AUTH_METHODS,
        "authorization_response_iss_parameter_supported": True,
        # A client that sees this does not fall back to registering.
        "client_id_metadata_document_supported": policy.fetch_documents
        or (not policy.open_registration),
    }
