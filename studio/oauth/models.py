"""Django OAuth Toolkit's models, extended to refer to the connection that they belong to."""

from urllib.parse import urlsplit

from django.db import models
from oauth2_provider import models as toolkit

from studio.credentials.models import Credential
from studio.oauth import redirects


class Client(toolkit.AbstractApplication):
    blocked = models.BooleanField(default=False)
    # Whether an admin's copy of its metadata document is used instead of fetching it.
    pinned = models.BooleanField(default=False)
    ever_approved = models.BooleanField(default=False, db_index=True)

    def redirect_uri_allowed(self, uri: str) -> bool:
        return redirects.is_acceptable(uri) and super().redirect_uri_allowed(uri)

    @property
    def is_for_a_service(self) -> bool:
        return bool(self.authorization_grant_type == self.GRANT_CLIENT_CREDENTIALS)

    @property
    def label(self) -> str:
        return self.name or self.publisher or "Unnamed client"

    @property
    def publisher(self) -> str:
        """The host of its metadata document, or "".

        That host is all that such a client has proved.
        """
        has_document = self.registration_source == self.RegistrationSource.CIMD
        return urlsplit(self.client_id).hostname or "" if has_document else ""

    @property
    def origin(self) -> str:
        if self.publisher:
            return "Pinned document" if self.pinned else "Metadata document"
        if self.is_for_a_service:
            return "Of a service account"
        return "Registered by an admin" if self.vouched_for else "Registered itself"

    @property
    def vouched_for(self) -> bool:
        return self.pinned or self.registration_source == self.RegistrationSource.MANUAL


class Connection(models.Model):
    """One approval of one client: the extra fields of a credential of the kind "connection"."""

    credential = models.OneToOneField(
        Credential, models.CASCADE, primary_key=True, related_name="connection"
    )
    client = models.ForeignKey(Client, models.PROTECT, related_name="connections")
    returns_to = models.CharField(max_length=300)
    first_token_at = models.DateTimeField(null=True)
    last_token_at = models.DateTimeField(null=True, db_index=True)


class Grant(toolkit.AbstractGrant):
    """An authorization code, stored as a hash. The row is kept after use, to detect a replay."""

    credential = models.ForeignKey(Credential, models.CASCADE, related_name="+")
    used = models.BooleanField(default=False)


class AccessToken(toolkit.AbstractAccessToken):
    credential = models.ForeignKey(Credential, models.CASCADE, related_name="+")
    audience = models.CharField(max_length=300)


class RefreshToken(toolkit.AbstractRefreshToken):
    """A refresh token. `revoked` holds the time of its first use."""

    credential = models.ForeignKey(Credential, models.CASCADE, related_name="+")
    audience = models.CharField(max_length=300)


class IDToken(toolkit.AbstractIDToken):
    """An unused model. The toolkit requires it to be swapped along with its other models."""
