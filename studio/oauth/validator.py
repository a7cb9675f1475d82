"""Tells the toolkit how codes and tokens are checked and stored here: hashed, by connection."""

from datetime import timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone
from django.utils.crypto import constant_time_compare
from oauth2_provider.oauth2_validators import OAuth2Validator
from oauth2_provider.settings import oauth2_settings
from oauthlib.oauth2.rfc6749 import errors

from studio.access import registry
from studio.core.crypto import digest
from studio.credentials.models import Credential
from studio.oauth.discovery import CLIENT_CREDENTIALS, audience
from studio.oauth.models import AccessToken, Client, Connection, Grant, RefreshToken
from studio.oauth.tokens import IDLE_LIMIT
from studio.scopes import BUILT_IN_SCOPES

# Several processes of one assistant often refresh the same token at the same moment.
REFRESH_GRACE = timedelta(seconds=30)


class ConnectionMustEnd(Exception):
    """Raised to the caller, since revoking reaches into packages that this one cannot."""

    def __init__(self, credential: Credential, reason: str) -> None:
        super().__init__(reason)
        self.credential = credential


class Validator(OAuth2Validator):
    def _load_application(self, client_id: str | None, request: Any) -> Client | None:
        """Never fetches: only the consent page does, for a person who is signed in."""
        request.client = Client.objects.filter(client_id=client_id, blocked=False).first()
        client: Client | None = request.client
        return client

    def _check_secret(self, provided_secret: str, stored_secret: str) -> bool:
        # A public client has none, and some send an empty one anyway.
        return constant_time_compare(provided_secret and digest(provided_secret), stored_secret)

    def authenticate_client(self, request: Any, *args: Any, **kwargs: Any) -> bool:
        authenticated = OAuth2Validator.authenticate_client(self, request, *args, **kwargs)
        return authenticated and request.client_id in (None, request.client.client_id)

    def validate_response_type(self, client_id: str, response_type: str, *_: Any) -> bool:
        if response_type != "code":
            raise errors.UnsupportedResponseTypeError
        return True

    def get_default_scopes(self, *_: Any) -> list[str]:
        return list(BUILT_IN_SCOPES)

    def validate_scopes(self, *_: Any) -> bool:
        """Unknown scopes are dropped rather than refused."""
        return True

    def save_authorization_code(self, client_id: str, code: dict[str, str], request: Any) -> None:
        lifetime = timedelta(seconds=oauth2_settings.AUTHORIZATION_CODE_EXPIRE_SECONDS)
        Grant.objects.create(
            code=digest(code["code"]),
            credential=request.credential,
            application=request.client,
            user=request.credential.owner,
            expires=timezone.now() + lifetime,
            redirect_uri=request.redirect_uri,
            code_challenge=request.code_challenge,
            code_challenge_method=request.code_challenge_method,
            resource=[audience()],
        )

    def validate_code(self, client_id: str, code: str, client: Client, request: Any) -> bool:
        request.grant = grant = Grant.objects.filter(code=digest(code), application=client).first()
        # A used code goes on to the PKCE check, so that a mere onlooker cannot end the connection.
        return grant is not None and (grant.used or grant.expires > timezone.now())

    def get_code_challenge(self, code: str, request: Any) -> str:
        return str(request.grant.code_challenge)

    def get_code_challenge_method(self, code: str, request: Any) -> str:
        return str(request.grant.code_challenge_method)

    def get_default_redirect_uri(self, client_id: str, request: Any) -> str:
        # OAuth 2.1 lets the token request leave it out.
        if request.grant_type:
            return str(request.grant.redirect_uri)
        return str(request.client.default_redirect_uri)

    def confirm_redirect_uri(
        self, client_id: str, code: str, uri: str, client: Client, request: Any
    ) -> bool:
        if uri != request.grant.redirect_uri:
            raise errors.InvalidGrantError("redirect_uri is not the one the code was issued for.")
        return True

    def invalidate_authorization_code(self, *_: Any) -> None:
        """Done by `save_bearer_token`, in the transaction that issues the tokens."""

    def validate_refresh_token(self, refresh_token: str, client: Client, request: Any) -> bool:
        request.refreshed = RefreshToken.objects.filter(
            token_checksum=digest(refresh_token),
            application=client,
            audience=audience(),
            created__gt=timezone.now() - IDLE_LIMIT,
        ).first()
        return request.refreshed is not None

    def get_original_scopes(self, refresh_token: str, request: Any) -> list[str]:
        return list(request.refreshed.credential.scopes)

    def is_within_original_scope(self, *_: Any) -> bool:
        """`save_bearer_token` grants the intersection."""
        return True

    @transaction.atomic
    def save_bearer_token(self, token: dict[str, Any], request: Any) -> None:
        presented: Grant | RefreshToken | Connection
        if request.grant_type == CLIENT_CREDENTIALS:
            presented = Connection.objects.get(client=request.client)
        else:
            presented = (
                request.refreshed if request.grant_type == "refresh_token" else request.grant
            )
        # The lock puts simultaneous refreshes, and a revocation, in single file.
        credential = Credential.objects.select_for_update(no_key=True).get(
            pk=presented.credential_id
        )
        if credential.ended:
            raise errors.InvalidGrantError("This connection has ended. Connect again.")
        if credential.paused_by:
            # Not invalid_grant, on which a client throws away tokens that will work again.
            raise errors.TemporarilyUnavailableError("This connection is paused.")
        if not isinstance(presented, Connection):
            presented.refresh_from_db()
            _use_up(presented, credential)
        asked = registry.current().known_scopes((request.scope or "").split())
        # Discovery names only the built-in scopes, so a client that repeats them means "all".
        if asked in ((), BUILT_IN_SCOPES):
            asked = credential.scopes
        scopes = [scope for scope in credential.scopes if scope in asked]
        if asked and not scopes:
            raise errors.InvalidScopeError("None of those scopes was granted.")
        token["scope"] = " ".join(scopes)
        _store_pair(token, credential, request.client)

    def revoke_token(self, token: str, token_type_hint: str | None, request: Any) -> None:
        its_own = {"token_checksum": digest(token), "application": request.client}
        AccessToken.objects.filter(**its_own).delete()
        if refresh_token := RefreshToken.objects.filter(**its_own).first():
            raise ConnectionMustEnd(refresh_token.credential, "The assistant signed out.")


def _use_up(presented: Grant | RefreshToken, credential: Credential) -> None:
    if isinstance(presented, Grant):
        if presented.used:
            raise ConnectionMustEnd(
                credential, "Its authorization code was used twice, so it may have been stolen."
            )
        presented.used = True
    elif presented.revoked is None:
        presented.revoked = timezone.now()
    elif presented.revoked < timezone.now() - REFRESH_GRACE:
        raise ConnectionMustEnd(
            credential, "An old refresh token was used again, so it may have been stolen."
        )
    presented.save()


def _store_pair(token: dict[str, Any], credential: Credential, client: Client) -> None:
    now = timezone.now()
    shared = {
        "credential": credential,
        "user_id": credential.owner_id,
        "application": client,
        "audience": audience(),
    }
    AccessToken.objects.create(
        token_checksum=digest(token["access_token"]),
        scope=token["scope"],
        expires=now + timedelta(seconds=token["expires_in"]),
        **shared,
    )
    if "refresh_token" in token:
        RefreshToken.objects.create(token_checksum=digest(token["refresh_token"]), **shared)
    connection = Connection.objects.get(credential=credential)
    connection.first_token_at, connection.last_token_at = connection.first_token_at or now, now
    connection.save()
