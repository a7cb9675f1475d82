"""Middleware that acts on a form once, and gives a second click the first click's response.

Django masks the CSRF token anew for each page, so two identical bodies are the same form sent
twice. That holds for every form, django-allauth's too, with nothing added to it.
"""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress

from django.conf import settings
from django.http import HttpRequest, HttpResponse

from studio.accounts import submissions
from studio.core.crypto import digest
from studio.core.database import UNAVAILABLE
from studio.dashboard.views import errors

Handler = Callable[[HttpRequest], HttpResponse]

_REPEATABLE = "studio.repeatable"


def wants_preview(request: HttpRequest) -> bool:
    """Whether a form was posted only to see what it would do."""
    return "X-Preview" in request.headers


def allow_repeat(request: HttpRequest) -> None:
    """Marks a submission that changed nothing, so that sending it again is a new attempt."""
    request.META[_REPEATABLE] = True


def _is_a_form(request: HttpRequest) -> bool:
    # Check the cookie first, so that the body of a request that is not from a browser stays unread.
    from_a_page = request.method == "POST" and settings.CSRF_COOKIE_NAME in request.COOKIES
    return from_a_page and not wants_preview(request) and "csrfmiddlewaretoken" in request.POST


def _fingerprint(request: HttpRequest) -> str:
    sent = [request.get_full_path(), list(request.POST.lists()), "HX-Request" in request.headers]
    hashed = hashlib.sha256(json.dumps(sent).encode())
    for _, uploads in request.FILES.lists():
        for upload in uploads:
            for chunk in upload.chunks():
                hashed.update(chunk)
            upload.seek(0)
    return hashed.hexdigest()


def _session(request: HttpRequest) -> str:
    return digest(request.COOKIES.get(settings.SESSION_COOKIE_NAME, ""))


def _serialized(request: HttpRequest, response: HttpResponse) -> str:
    # The second click may come before or after the browser has taken a new session cookie.
    sessions = [_session(request)]
    if new_session := response.cookies.get(settings.SESSION_COOKIE_NAME):
        sessions.append(digest(new_session.value))
    return json.dumps(
        {
            "sessions": sessions,
            "status": response.status_code,
            "headers": dict(response.headers),
            "cookies": [cookie.OutputString() for cookie in response.cookies.values()],
            "content": response.content.decode(),
        }
    )


def _first_response(request: HttpRequest, fingerprint: str) -> HttpResponse:
    first = json.loads(submissions.first_response(fingerprint) or "{}")
    if _session(request) not in first.get("sessions", ()):
        return errors.sent_already()
    response = HttpResponse(first["content"], status=first["status"], headers=first["headers"])
    for cookie in first["cookies"]:
        response.cookies.load(cookie)
    return response


def submit_once(get_response: Handler) -> Handler:
    """Returns the middleware.

    Install it outside the session and CSRF middleware, so that a replayed response has their
    cookies.
    """

    def respond(request: HttpRequest) -> HttpResponse:
        if not _is_a_form(request):
            return get_response(request)
        fingerprint = _fingerprint(request)
        try:
            if not submissions.claim(fingerprint):
                return _first_response(request, fingerprint)
        except UNAVAILABLE as error:
            return errors.unavailable(error)
        response = get_response(request)
        # A refused form may be sent again, but not after a 500, which may have done part of the
        # work.
        declined = response.status_code >= 400 and response.status_code != 500
        refused = declined or _REPEATABLE in request.META
        # The response may show a secret, so it must go out even if it cannot be recorded.
        with suppress(*UNAVAILABLE):
            submissions.finish(fingerprint, _serialized(request, response), refused=refused)
        return response

    return respond
