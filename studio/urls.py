"""Every path that Django serves. `/mcp` and `/healthz` are answered before it."""

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.urls import include, path, re_path, resolve
from django.views.decorators.csrf import csrf_exempt

from studio.dashboard import signin
from studio.dashboard.views import consent, errors
from studio.endpoint import leaks, links, metrics, oauth


@login_not_required
@csrf_exempt
def _api(request: HttpRequest) -> HttpResponse:
    """Hands a request to the management API, which reads no cookie and is loaded on first use.

    With `include`, its schemas would take 12 MB in every process that reverses a URL.
    """
    match = resolve(request.path_info.removeprefix("/api"), "studio.api.urls")
    response: HttpResponse = match.func(request, **match.kwargs)
    return response


# A redirect to add or drop a slash would lose a POST, so both spellings are served.
urlpatterns = [
    re_path(
        r"^\.well-known/oauth-protected-resource(?:/mcp)?/?$",
        oauth.resource_metadata,
        name="resource-metadata",
    ),
    re_path(
        r"^\.well-known/oauth-authorization-server/?$",
        oauth.server_metadata,
        name="server-metadata",
    ),
    re_path(r"^authorize/?$", consent.authorize, name="authorize"),
    re_path(r"^token/?$", oauth.token, name="token"),
    re_path(r"^register/?$", oauth.register, name="register"),
    re_path(r"^revoke/?$", oauth.revoke_token, name="revoke-token"),
    re_path(r"^leaked/?$", leaks.leaked, name="leaked"),
    path("metrics", metrics.scrape, name="metrics"),
    path("outputs/<uuid:generation_id>", links.download, name="output-link"),
    path("uploads/<uuid:generation_id>", links.upload, name="upload-link"),
    path("api/v1/openapi.json", _api, name="api-schema"),
    path("api/v1/docs", _api, name="api-reference"),
    re_path(r"^api/", _api, name="api"),
    # An address is an admin's to choose, which is what lets single sign-on trust it.
    path("accounts/email/", signin.not_offered, name="email-closed"),
    path("accounts/password/reset/", signin.forgot_password, name="forgot-password"),
    path("accounts/", include("allauth.urls")),
    path("", include("studio.dashboard.urls")),
]

handler400 = errors.bad_request
handler403 = errors.forbidden
handler404 = errors.not_found
handler500 = errors.server_error
