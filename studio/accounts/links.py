"""One-time account links. They are signed, so nothing about them is stored."""

from datetime import timedelta

from django.core import signing

from studio.accounts.models import User, new_salt
from studio.core.crypto import digest
from studio.core.public_url import base_url

SETUP_LIFETIME = timedelta(hours=1)
PASSWORD_LINK_LIFETIME = timedelta(days=7)


def admin_exists() -> bool:
    return User.objects.filter(is_admin=True).exists()


def setup_link() -> str:
    return f"{base_url()}/setup?token={signing.dumps(new_salt(), salt='setup')}"


def setup_is_open(token: str) -> bool:
    try:
        signing.loads(token, salt="setup", max_age=SETUP_LIFETIME)
    except signing.BadSignature:
        return False
    return not admin_exists()


def _state(user: User) -> str:
    """Returns a digest of the password and the salt. A link stops working once either changes."""
    return digest(user.get_session_auth_hash())[:24]


def password_link(user: User, host: str = "") -> str:
    token = signing.dumps([user.pk, _state(user)], salt="password")
    return f"{base_url(host)}/welcome?token={token}"


def password_link_user(token: str) -> User | None:
    try:
        user_id, state = signing.loads(token, salt="password", max_age=PASSWORD_LINK_LIFETIME)
    except signing.BadSignature:
        return None
    user = User.objects.filter(pk=user_id, is_active=True).first()
    return user if user and _state(user) == state else None
