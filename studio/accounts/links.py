"""One-time account links. They are signed, so nothing about them is stored."""

from datetime import timedelta

from django.contrib.auth.base_user import AbstractBaseUser
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.core import signing
from django.utils.http import base36_to_int, int_to_base36

from studio.accounts.models import User, new_salt
from studio.accounts.permissions import Actor, Permission
from studio.core.public_url import base_url
from studio.errors import Refusal

SETUP_LIFETIME = timedelta(hours=1)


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


class _PasswordTokens(PasswordResetTokenGenerator):
    """Tokens that last PASSWORD_RESET_TIMEOUT, or until the person's password or salt changes."""

    def _make_hash_value(self, user: AbstractBaseUser, timestamp: int) -> str:
        # Django's own value lacks the salt, by which a newer link ends this one. It also has the
        # last sign-in, so single sign-on would end an invitation.
        return f"{user.pk}:{user.get_session_auth_hash()}:{timestamp}"


def password_link(actor: Actor, user: User, host: str = "") -> str:
    actor.require(Permission.MANAGE_PEOPLE)
    if user.is_service:
        raise Refusal(f"{user.email} is a service account, which cannot sign in.")
    token = f"{int_to_base36(user.pk)}-{_PasswordTokens().make_token(user)}"
    return f"{base_url(host)}/welcome?token={token}"


def password_link_user(token: str) -> User | None:
    """Returns the active person whose link this is, or None if it is invalid, used or expired."""
    encoded_id, _, proof = token.partition("-")
    try:
        user_id = base36_to_int(encoded_id)
    except ValueError:
        return None
    user = User.objects.filter(pk=user_id, is_active=True, is_service=False).first()
    return user if _PasswordTokens().check_token(user, proof) else None
