"""What holds for every page: who may open it, and how browsers may keep it."""

from contextlib import nullcontext
from typing import Any

from allauth.mfa.utils import is_mfa_enabled
from django.contrib import messages
from django.contrib.auth import logout
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.core.exceptions import BadRequest, PermissionDenied
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django_htmx.http import HttpResponseClientRedirect, reswap, retarget

from studio.accounts.models import Policy, User
from studio.core.database import UNAVAILABLE
from studio.dashboard import detours
from studio.dashboard.submit_once import Handler
from studio.dashboard.views import errors
from studio.errors import Refusal
from studio.reasons import Reason

# An assistant that opens these in a popup loses its handle on it under the default policy.
_POPUP_PATHS = ("/authorize", "/accounts/")


def _changes_second_factors(request: HttpRequest) -> bool:
    """Returns whether django-allauth's change and our record of it need one transaction."""
    if not (request.method == "POST" and request.path.startswith("/accounts/2fa/")):
        return False
    # The body is read first, or a slow sender would hold the database's write lock.
    return request.user.is_authenticated and request.POST is not None


def page_defaults(get_response: Handler) -> Handler:
    def respond(request: HttpRequest) -> HttpResponse:
        with transaction.atomic() if _changes_second_factors(request) else nullcontext():
            response = get_response(request)
        page = getattr(response, "content", b"").startswith(b"<!doctype")
        if page and request.headers.get("HX-Target") == "modal":
            # A dialog's form has led to a whole page, such as one that shows a new secret.
            reswap(retarget(response, "body"), "innerHTML")
        if "HX-Request" in request.headers and response.status_code == 302:
            # Or htmx would follow it and put a whole page where a fragment belongs.
            cookies, response = response.cookies, HttpResponseClientRedirect(response["Location"])
            response.cookies = cookies
        detours.forget_once_returned(request, response)
        response.setdefault("Cache-Control", "no-store")
        if request.path.startswith(_POPUP_PATHS):
            response["Cross-Origin-Opener-Policy"] = "unsafe-none"
        return response

    return respond


class SignInRequired(LoginRequiredMiddleware):
    """Requires a sign-in, and an admin for reading /admin/. Each flow checks its own writes."""

    def process_view(self, request: HttpRequest, view_func: Any, *_: Any) -> HttpResponse | None:
        if not getattr(view_func, "login_required", True):
            return None
        user = request.user
        if isinstance(user, User) and user.has_ended:
            logout(request)
            return errors.message_page("This account is closed", "Its end date has passed.", 403)
        if not isinstance(user, User):
            return detours.detour(request, reverse("account_login"))
        if "%00" in request.META["QUERY_STRING"] and not request.path.startswith("/authorize"):
            raise BadRequest
        if not request.path.startswith("/accounts/") and lacks_second_factor(user):
            messages.warning(request, "An admin requires a second factor. Add one to go on.")
            return detours.detour(request, reverse("mfa_index"))
        if request.path.startswith("/admin/") and not user.is_admin:
            raise PermissionDenied
        return None

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, Refusal):
            status = (
                error.reason.status if error.reason in (Reason.NOT_FOUND, Reason.FORBIDDEN) else 400
            )
            return errors.message_page("That did not work", str(error), status)
        if isinstance(error, UNAVAILABLE):
            return errors.unavailable(error)
        return None


def lacks_second_factor(user: User) -> bool:
    return Policy.current().require_second_factor and not is_mfa_enabled(user, ["totp", "webauthn"])
