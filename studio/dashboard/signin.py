"""Adapts django-allauth to an installation without sign-up, and records its changes as events.

The signal receivers are connected when `studio.urls` imports this module.
"""

import time
from collections.abc import Callable
from functools import wraps
from typing import Any

from allauth.account import views as account_views
from allauth.account.adapter import DefaultAccountAdapter, get_adapter
from allauth.account.authentication import get_authentication_records
from allauth.mfa import signals as mfa_signals
from allauth.mfa.adapter import DefaultMFAAdapter
from allauth.mfa.models import Authenticator
from allauth.socialaccount import signals as social_signals
from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db import transaction
from django.dispatch import receiver
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.urls import reverse

from studio.accounts.permissions import Actor
from studio.activity.events import record
from studio.core import crypto, mail
from studio.dashboard import detours
from studio.dashboard.views.errors import message_page

# The event and summary for each type of second factor. Recovery codes get no event here, since
# django-allauth adds them with the first factor and removes them with the last.
_FACTOR_ADDED = {
    Authenticator.Type.TOTP: ("totp_activated", "Added an authenticator app"),
    Authenticator.Type.WEBAUTHN: ("webauthn_added", "Added a passkey"),
}
_FACTOR_REMOVED = {
    Authenticator.Type.TOTP: ("totp_deactivated", "Removed their authenticator app"),
    Authenticator.Type.WEBAUTHN: ("webauthn_removed", "Removed a passkey"),
}


def _record(request: HttpRequest, user: Any, change: str, summary: str) -> None:
    actor = Actor.person(user, request.META["REMOTE_ADDR"])
    record(actor, f"person.{change}", user.pk, summary, user.pk)


@receiver(mfa_signals.authenticator_added)
def _record_factor_added(request: HttpRequest, user: Any, authenticator: Any, **_: Any) -> None:
    if event := _FACTOR_ADDED.get(authenticator.type):
        _record(request, user, *event)


@receiver(mfa_signals.authenticator_removed)
def _record_factor_removed(request: HttpRequest, user: Any, authenticator: Any, **_: Any) -> None:
    if event := _FACTOR_REMOVED.get(authenticator.type):
        _record(request, user, *event)


@receiver(mfa_signals.authenticator_reset)
def _record_new_recovery_codes(request: HttpRequest, user: Any, **_: Any) -> None:
    _record(request, user, "recovery_codes_generated", "Made new recovery codes")


@receiver(social_signals.social_account_added)
def _record_sign_on_linked(request: HttpRequest, sociallogin: Any, **_: Any) -> None:
    _record(request, sociallogin.user, "account_connected", "Linked single sign-on")


@receiver(social_signals.social_account_removed)
def _record_sign_on_unlinked(request: HttpRequest, **_: Any) -> None:
    _record(request, request.user, "account_disconnected", "Unlinked single sign-on")


class AccountAdapter(DefaultAccountAdapter):
    error_messages = DefaultAccountAdapter.error_messages | {
        "enter_current_password": "That is not your current password."
    }

    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def is_reauthentication_required(self, *, app: str, **kwargs: Any) -> bool:
        return not _signed_in_recently(self.request)

    def get_reauthentication_methods(self, user: Any) -> list[dict[Any, Any]]:
        # Someone who has only single sign-on reauthenticates by signing out and in again.
        again = {"id": "sign_in", "description": "Sign in again", "url": reverse("account_logout")}
        return super().get_reauthentication_methods(user) or [again]

    def get_login_redirect_url(self, request: HttpRequest) -> str:
        return detours.return_page(request) or super().get_login_redirect_url(request)

    def respond_user_inactive(self, request: HttpRequest, user: Any) -> HttpResponse:
        message = "An admin deactivated it, and can open it again."
        if user.deactivation_reason:
            message += f" The reason given: {user.deactivation_reason}"
        return message_page("This account is closed", message, 403)

    def send_mail(self, template_prefix: str, email: str, context: dict[str, Any]) -> None:
        mail.deliver(self.render_mail(template_prefix, email, {"email": email, **context}))

    def set_password(self, user: Any, password: str) -> None:
        # Hashing is slow on purpose, so it happens before the transaction.
        user.set_password(password)
        with transaction.atomic():
            user.save(update_fields=["password"])
            _record(self.request, user, "password_set", "Changed their password")


class MFAAdapter(DefaultMFAAdapter):
    def encrypt(self, text: str) -> str:
        return crypto.encrypt(text)

    def decrypt(self, encrypted_text: str) -> str:
        return crypto.decrypt(encrypted_text)

    def get_public_key_credential_rp_entity(self) -> dict[str, str]:
        return {**super().get_public_key_credential_rp_entity(), "name": "Scope Studio"}


def _signed_in_recently(request: Any) -> bool:
    records = get_authentication_records(request, request.user)
    latest: float = max((entry["at"] for entry in records), default=0)
    return time.time() - latest < settings.ACCOUNT_REAUTHENTICATION_TIMEOUT


def confirm_identity(request: HttpRequest) -> HttpResponse | None:
    """Returns a redirect to reauthenticate, or None if the person signed in recently."""
    if _signed_in_recently(request):
        return None
    page = get_adapter(request).get_reauthentication_methods(request.user)[0]["url"]
    return detours.detour(request, page)


def confirming_identity(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    @wraps(view)
    def guarded(request: HttpRequest, **path: object) -> HttpResponse:
        return confirm_identity(request) or view(request, **path)

    return guarded


class _PasswordResetView(account_views.PasswordResetView):
    def form_valid(self, form: Any) -> HttpResponse:
        try:
            # Checked for every address, so that a mail outage does not reveal who has an account.
            mail.require_reachable()
            response: HttpResponse = super().form_valid(form)
        except mail.NotSent as failure:
            form.add_error(None, f"{failure} Try again later, or ask an admin for a link.")
            response = self.form_invalid(form)
        return response


@login_not_required
def forgot_password(request: HttpRequest) -> HttpResponseBase:
    if mail.enabled():
        return _PasswordResetView.as_view()(request)
    advice = (
        "Ask an admin for a link with which you set a new one. If you are the only admin, "
        "run “studio user reset” with your email address on the server."
    )
    return message_page("Forgot your password?", advice, 200)


def not_offered(request: HttpRequest) -> HttpResponse:
    raise Http404
