"""Servers: their health and use, and adding, importing, changing and removing them."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property, partial

from django.contrib import messages
from django.db.models import Sum
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from studio.access import registry
from studio.accounts.models import User
from studio.activity import usage
from studio.activity.models import Event
from studio.core.public_url import base_url
from studio.credentials.models import Credential
from studio.dashboard.forms.dialogs import Confirmation
from studio.dashboard.forms.effects import Effects
from studio.dashboard.forms.servers import AddServerForm, ImportForm, ServerSettingsForm
from studio.dashboard.pages import Request, actor_of
from studio.flows import impact, servers
from studio.servers import locations
from studio.servers.models import Server, ServerTool

_MOST_USERS = 20


@dataclass
class Standing:
    """A server, with the counts that its pages show."""

    server: Server

    @cached_property
    def tools(self) -> list[ServerTool]:
        return list(self.server.tools.all())

    @property
    def served(self) -> int:
        return sum(tool.is_served for tool in self.tools)

    @property
    def to_review(self) -> int:
        return sum(tool.awaits_review for tool in self.tools)

    @cached_property
    def calls_by_credential(self) -> Counter[str]:
        uses = usage.recent_uses_of(tool.name for tool in self.tools)
        return Counter(dict(uses.values_list("credential_id").annotate(Sum("count"))))

    @property
    def calls(self) -> int:
        return self.calls_by_credential.total()

    @property
    def heaviest_users(self) -> list[tuple[Credential, int]]:
        counts = dict(self.calls_by_credential.most_common(_MOST_USERS))
        found = Credential.objects.select_related("owner").in_bulk(list(counts))
        return [(found[pk], count) for pk, count in counts.items()]

    @property
    def tools_with_use(self) -> list[tuple[ServerTool, int]]:
        uses = usage.recent_uses_of(tool.name for tool in self.tools)
        counts = dict(uses.values_list("name").annotate(Sum("count")))
        ordered = sorted(self.tools, key=lambda tool: not tool.awaits_review)
        return [(tool, counts.get(tool.name, 0)) for tool in ordered]


def standings() -> list[Standing]:
    """Returns every server, those that need an admin first."""
    found = map(Standing, Server.objects.prefetch_related("tools"))
    return sorted(found, key=lambda each: (each.server.health == "healthy", not each.to_review))


def find_server(server_name: str) -> Server:
    return get_object_or_404(Server, name=server_name)


@require_safe
def listing(request: Request) -> HttpResponse:
    built_in = [tool for tool in registry.current().tools.values() if tool.is_built_in]
    return render(request, "servers/list.html", {"standings": standings(), "built_in": built_in})


def _redirect_uri(request: Request, server: Server) -> str:
    """Returns what to register along with a client of one's own, or "" if it has none."""
    if not server.location.issuer:
        return ""
    # Imported late, as in `flows.servers`.
    from studio.servers.oauth_client import redirect_uri

    return redirect_uri(server, base_url(request.get_host()), server.location.issuer)


@require_safe
def detail(request: Request, server_name: str) -> HttpResponse:
    server = find_server(server_name)
    people = User.objects.filter(is_active=True).values_list("ceiling", flat=True)
    events = Event.objects.filter(subject=server.name, at__gte=server.created_at)
    context = {
        "server": server,
        "standing": Standing(server),
        "allowed_people": sum(not set(server.scopes).isdisjoint(ceiling) for ceiling in people),
        "linked_people": server.links.filter(works=True).count(),
        "reading_link": next(iter(server.reading_links()), None),
        "redirect_uri": _redirect_uri(request, server),
        "events": events.filter(action__regex=r"^(server|link)\.").order_by("-pk")[:8],
    }
    return render(request, "servers/detail.html", context)


def add(request: Request) -> HttpResponse:
    form = AddServerForm(request)
    if form.is_valid():
        given = form.cleaned_data
        with form.showing_refusals():
            location = locations.of_url(
                given["url"], given["secret"], given["token_header"], client_id=given["client_id"]
            )
            server = servers.add(
                actor_of(request),
                given["name"].lower(),
                location,
                base_url(request.get_host()),
                auth=given["auth"],
                shared_session=given["shared_session"],
            )
            messages.success(
                request, f"Added {server.name}. No tool is offered until you accept it."
            )
            return redirect(server)
    return render(request, "servers/add.html", {"form": form})


def import_file(request: Request) -> HttpResponse:
    form = ImportForm(
        request,
        "Import servers",
        "Each HTTP server in the file is added. Programs and variables take the command line: "
        "studio server import FILE.",
        "Import",
        back=reverse("admin-servers"),
    )
    if form.is_valid():
        with form.showing_refusals():
            content = form.cleaned_data["file"].read()
            entries = servers.import_file(actor_of(request), content, None)
            return render(request, "servers/imported.html", {"entries": entries})
    return form.response()


@require_POST
def sync(request: Request, server_name: str) -> HttpResponse:
    servers.sync(actor_of(request), find_server(server_name))
    server = find_server(server_name)
    if server.health == "healthy":
        messages.success(request, "Its tools were read just now.")
    return redirect(server)


def settings(request: Request, server_name: str) -> HttpResponse:
    server = find_server(server_name)
    form = ServerSettingsForm(request, server)
    if form.is_valid():
        with form.showing_refusals():
            servers.change(actor_of(request), server, **form.cleaned_data)
            return form.done(f"Saved {server.name}.")
    return form.response()


def remove(request: Request, server_name: str) -> HttpResponse:
    server = find_server(server_name)
    removal = partial(servers.remove, actor_of(request), server)
    effects = Effects(impact.effects_of(removal, impact.holding(server.scopes)))
    form = Confirmation(
        request,
        f"Remove {server.name}?",
        "Its calls in flight end. Its secrets and everyone's links to it are deleted, and its "
        "scopes leave every ceiling and credential. This cannot be undone.",
        "Remove server",
        back=server.get_absolute_url(),
        identity=[server.pk, effects.identity],
    )
    if form.is_valid():
        with form.showing_refusals():
            removal()
            form.back = reverse("admin-servers")
            return form.done(f"Removed {server.name}.")
    return form.response(effects=effects)
