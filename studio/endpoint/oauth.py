"""The OAuth endpoints that clients call without a browser."""

from collections.abc import Callable
from functools import wraps

import orjson
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse, QueryDict
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST, require_safe
from oauthlib.oauth2.rfc6749.errors import OAuth2Error

from studio.accounts.models import Policy
from studio.accounts.permissions import OAUTH_CLIENT, Actor
from studio.core.database import UNAVAILABLE, outage
from studio.core.public_url import base_url
from studio.endpoint import proxy
from studio.flows.revocation import revoke
from studio.oauth import clients, discovery, metadata, protocol
from studio.oauth.validator import ConnectionMustEnd

View = Callable[[HttpRequest], HttpResponse]

# Generous, since a hosted assistant registers for all its users from a few addresses.
REGISTRATIONS_A_MINUTE = 120
_LARGEST_BODY = 2**16


def _error(status: int, code: str, description: str) -> JsonResponse:
    return JsonResponse({"error": code, "error_description": description}, status=status)


def _for_clients(view: View) -> View:
    @login_not_required
    @csrf_exempt
    @require_POST
    @sensitive_post_parameters()
    @wraps(view)
    def guarded(request: HttpRequest) -> HttpResponse:
        if int(request.headers.get("Content-Length") or 0) > _LARGEST_BODY:
            return _error(413, "invalid_request", f"The body is over {_LARGEST_BODY} bytes.")
        try:
            response = view(request)
        except OAuth2Error as error:
            response = _error(error.status_code, str(error.error), error.description)
        except UNAVAILABLE as error:
            response = _error(503, "temporarily_unavailable", outage(error))
        if response.status_code == 401:
            response["WWW-Authenticate"] = 'Basic realm="Scope Studio"'
        response["Cache-Control"], response["Pragma"] = "no-store", "no-cache"
        return response

    return guarded


def _client_actor(request: HttpRequest) -> Actor:
    return OAUTH_CLIENT.at(request.META["REMOTE_ADDR"])


@login_not_required
@require_safe
def resource_metadata(request: HttpRequest) -> HttpResponse:
    return JsonResponse(discovery.resource_metadata(base_url(request.get_host())))


@login_not_required
@require_safe
def server_metadata(request: HttpRequest) -> HttpResponse:
    return JsonResponse(discovery.server_metadata(base_url(request.get_host())))


@_for_clients
def register(request: HttpRequest) -> HttpResponse:
    actor = _client_actor(request)
    if wait := proxy.seconds_to_wait(request, "register", REGISTRATIONS_A_MINUTE):
        response = _error(429, "temporarily_unavailable", "Too many registrations. Wait a minute.")
        response["Retry-After"] = str(wait)
        return response
    if not Policy.current().open_registration:
        return _error(403, "access_denied", "Open registration is off. Ask an admin for a client.")
    try:
        described = metadata.read(orjson.loads(request.body))
    except orjson.JSONDecodeError:
        return _error(400, "invalid_client_metadata", "The body is not valid JSON.")
    except metadata.BadMetadata as refusal:
        return _error(400, refusal.code, str(refusal))
    registered = clients.register(actor, described)
    return JsonResponse(clients.registration_response(registered, described), status=201)


def _answer(
    request: HttpRequest, step: Callable[[QueryDict, str], tuple[str, int]]
) -> HttpResponse:
    """Revokes the connection if the step finds that it must end, and raises on."""
    try:
        body, status = step(request.POST, request.headers.get("Authorization", ""))
    except ConnectionMustEnd as ending:
        # A replayed code or token is news to the owner, and their assistant's sign-out is not.
        signing_out = step is protocol.revoke
        revoke(_client_actor(request), ending.credential, str(ending), quietly=signing_out)
        raise
    return HttpResponse(body or "{}", "application/json", status)


@_for_clients
def token(request: HttpRequest) -> HttpResponse:
    try:
        return _answer(request, protocol.exchange)
    except ConnectionMustEnd as ending:
        return _error(400, "invalid_grant", f"This connection has ended. {ending}")


@_for_clients
def revoke_token(request: HttpRequest) -> HttpResponse:
    try:
        return _answer(request, protocol.revoke)
    except ConnectionMustEnd:
        return JsonResponse({})
