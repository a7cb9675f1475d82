"""A person's own accounts at servers: linking and unlinking them."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from csp.decorators import csp_replace
from django.contrib import messages
from django.http import Http404, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_safe

from studio.core.public_url import base_url
from studio.dashboard.forms.dialogs import Confirmation, Dialog
from studio.dashboard.forms.servers import TokenForm
from studio.dashboard.pages import Request, actor_of
from studio.errors import Refusal
from studio.flows import server_links
from studio.servers.models import Auth, Link, Server
from studio.settings.origins import origin_of

# Each waits for another server on a thread, and the pages need the rest of those.
_waiting_for_servers = threading.BoundedSemaphore(6)


@contextmanager
def _turn() -> Iterator[None]:
    if not _waiting_for_servers.acquire(timeout=2):
        raise Refusal("Many accounts are being linked just now. Try again in a moment.")
    try:
        yield
    finally:
        _waiting_for_servers.release()


def _linkable(request: Request) -> dict[str, tuple[Server, Link | None]]:
    """Returns the servers that a person may use or has linked. An admin may link any."""
    person = request.user
    own = {link.server_id: link for link in person.links.defer("secret")}
    return {
        server.name: (server, own.get(server.pk))
        for server in Server.objects.exclude(auth=Auth.SHARED)
        if person.is_admin or server.pk in own or set(server.scopes) & set(person.ceiling)
    }


def _found(request: Request, server_name: str) -> tuple[Server, Link | None]:
    try:
        return _linkable(request)[server_name]
    except KeyError:
        raise Http404 from None


@require_safe
def listing(request: Request) -> HttpResponse:
    context = {"section": "connections", "servers": _linkable(request).values()}
    return render(request, "connections/links.html", context)


# Browsers hold the redirect that follows a form to form-action too.
@csp_replace({"form-action": None})  # type: ignore[arg-type]
def link(request: Request, server_name: str) -> HttpResponse:
    (server, earlier), actor = _found(request, server_name), actor_of(request)
    by_oauth = server.auth == Auth.OAUTH
    form = (Dialog if by_oauth else TokenForm)(
        request,
        f"Link your {server.name} account",
        "Your assistants will act there as you, with the tools that you give each one."
        + " This replaces the account that you linked before." * bool(earlier),
        f"Sign in to {server.name}" if by_oauth else "Link",
        back=reverse("links"),
        facts={"Server": origin_of(server.location.url)},
        identity=server.pk,
    )
    if form.is_valid():
        with form.showing_refusals(), _turn():
            if by_oauth:
                ours = base_url(request.get_host())
                return HttpResponseRedirect(
                    server_links.start_oauth(actor, request.user, server, ours)
                )
            token = form.cleaned_data["token"]
            if untried := server_links.link_token(actor, request.user, server, token):
                return form.done(f"The token is saved, but untried. {untried}", messages.WARNING)
            return form.done(f"Linked your {server.name} account.")
    return form.response(section="connections")


@require_safe
def finish(request: Request, server_name: str, issuer_hash: str) -> HttpResponse:
    """Where the server's sign-in comes back to. The SDK checks who started it, and its issuer."""
    (server, _), ours = _found(request, server_name), base_url(request.get_host())
    try:
        path = request.get_full_path()
        server_links.finish_oauth(actor_of(request), request.user, server, ours, path)
        messages.success(request, f"Linked your {server.name} account.")
    except Refusal as refusal:
        messages.error(request, str(refusal))
    return redirect("links")


def unlink(request: Request, server_name: str) -> HttpResponse:
    server, earlier = _found(request, server_name)
    form = Confirmation(
        request,
        f"Unlink your {server.name} account?",
        "Its token is deleted, and your assistants lose its tools until you link an account again.",
        "Unlink",
        back=reverse("links"),
        identity=[server.pk, earlier and earlier.linked_at],
    )
    if form.is_valid():
        with form.showing_refusals(), _turn():
            server_links.unlink(actor_of(request), request.user, server)
            return form.done(f"Unlinked your {server.name} account.")
    return form.response(section="connections")
