"""Redirects a person to sign in or reauthenticate, and then restores their page and form input.

That round trip is a detour, and the saved input is a draft.
"""

import re
from datetime import timedelta
from typing import Any
from urllib.parse import urlencode

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.encoding import escape_uri_path

from studio.accounts.sessions import SessionStore
from studio.core.public_url import is_our_origin
from studio.dashboard.forms.shown import digest_of
from studio.dashboard.submit_once import allow_repeat
from studio.dashboard.views.errors import message_page

# These are cookies because a session does not survive signing out or using a password link.
_RETURN_COOKIE = "studio_return"
_DRAFT_COOKIE = "studio_draft"
_KEPT_FOR = timedelta(hours=1)
# Anyone can store a draft without signing in, so its size is limited.
_LARGEST_ANONYMOUS_DRAFT = 2**18
# Forms under these paths hold passwords and codes, so they get no draft.
_PASSWORD_PATHS = ("/accounts/", "/setup", "/welcome")
_ORIGIN = re.compile(r"^\w+://[^/]*")


def _cookie_options() -> dict[str, Any]:
    secure = settings.SESSION_COOKIE_SECURE
    return {"max_age": _KEPT_FOR, "httponly": True, "samesite": "Lax", "secure": secure}


def author_of(request: HttpRequest) -> str:
    """Returns a digest of the signed-in person, for a form's hidden `author` field.

    It makes sure that a draft is shown only to the person who typed it.
    """
    return digest_of("author", request.user.pk)


def _address(request: HttpRequest) -> str:
    return digest_of(request.path, sorted(request.GET.lists()))


def _keep_draft(request: HttpRequest, response: HttpResponse) -> None:
    """Saves the posted form as a draft, in a separate session that is encrypted and expires."""
    if "author" not in request.POST or request.path.startswith(_PASSWORD_PATHS):
        return
    fields = request.POST.urlencode()
    if len(fields) > _LARGEST_ANONYMOUS_DRAFT and not request.user.is_authenticated:
        messages.warning(request, "That form was too large to keep. Sign in, then go back to it.")
        return
    draft = SessionStore()
    draft.update({"address": _address(request), "fields": fields})
    draft.set_expiry(_KEPT_FOR.seconds)
    draft.create()
    path = escape_uri_path(request.path)
    response.set_cookie(_DRAFT_COOKIE, str(draft.session_key), path=path, **_cookie_options())


def take_draft(request: HttpRequest) -> QueryDict | None:
    """Returns and deletes the draft that this person posted to this URL before a detour."""
    if _DRAFT_COOKIE not in request.COOKIES or "HX-Request" in request.headers:
        return None
    draft = SessionStore(request.COOKIES[_DRAFT_COOKIE])
    fields = QueryDict(draft.get("fields", ""), mutable=True)
    if (draft.get("address"), fields.get("author")) != (_address(request), author_of(request)):
        return None
    draft.delete()
    messages.info(request, "This has not been sent yet. It is as you left it.")
    return fields


def _page_of_plain_button(request: HttpRequest) -> str:
    """Returns the page of a posted search or button, or "" for a form that can be shown again.

    Opening such a form's target without its values would do something else, like exporting
    every call and not the filtered ones.
    """
    if request.method != "POST" or "author" in request.POST:
        return ""
    sent_from = request.headers.get("Referer", "")
    origin = _ORIGIN.match(sent_from)
    if request.path.startswith(_PASSWORD_PATHS) or not (origin and is_our_origin(origin[0])):
        return ""
    messages.info(request, "Your sign-in had changed, so nothing was done. Try it again.")
    return "/" + sent_from[origin.end() :].lstrip("/\\")


def _interrupted_page(request: HttpRequest) -> str:
    polling = request.method == "GET" and request.headers.get("HX-Target") != "modal"
    polled_from = _ORIGIN.sub("", request.headers.get("HX-Current-URL", ""))
    return (polling and polled_from) or _page_of_plain_button(request) or request.get_full_path()


def detour(request: HttpRequest, via: str) -> HttpResponse:
    """Redirects to the page at `via`, and remembers where the person was going."""
    page = _interrupted_page(request)
    response = redirect(f"{via}?{urlencode({'next': page}, safe='/')}")
    # Remember only a page that the person opened, not an image or a background tab's poll.
    opened = request.headers.get("Sec-Fetch-Dest", "document") == "document"
    if page != "/" and page == request.get_full_path() and (opened or request.method == "POST"):
        response.set_signed_cookie(_RETURN_COOKIE, page, _RETURN_COOKIE, **_cookie_options())
    _keep_draft(request, response)
    allow_repeat(request)
    return response


def return_page(request: HttpRequest) -> str:
    """Returns the page that a detour interrupted, or "" if there is none."""
    page = request.get_signed_cookie(_RETURN_COOKIE, "", _RETURN_COOKIE, _KEPT_FOR) or ""
    # An admin who used this browser earlier may have left the cookie.
    forbidden = page.startswith("/admin/") and not getattr(request.user, "is_admin", False)
    return "" if forbidden else page


def forget_once_returned(request: HttpRequest, response: HttpResponse) -> None:
    if return_page(request) == request.get_full_path() and _RETURN_COOKIE not in response.cookies:
        response.delete_cookie(_RETURN_COOKIE)


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    """Handles a CSRF failure.

    If a sign-in in another tab has outdated the token of one of our forms, shows that form again.
    """
    ours = is_our_origin(request.headers.get("Origin", ""))
    signed_in_since = request.user.is_authenticated and request.path == reverse("account_login")
    if not ((ours or signed_in_since) and settings.CSRF_COOKIE_NAME in request.COOKIES):
        advice = (
            "Go back, reload the page and try again. If this keeps happening, cookies are "
            "blocked, or the address in your browser is not the one in STUDIO_URL."
        )
        return message_page("This form has expired", advice, 403)
    if signed_in_since and request.POST.get("login", "").strip().lower() != str(request.user):
        notice = f"You are signed in as {request.user} already. Sign out to use another account."
        messages.warning(request, notice)
    query = request.GET.copy()
    if onward := request.POST.get("next"):
        query["next"] = onward
    same_page = f"{request.path}?{query.urlencode()}".removesuffix("?")
    response = redirect(_page_of_plain_button(request) or same_page)
    _keep_draft(request, response)
    allow_repeat(request)
    return response
