"""OAuth clients: registering, pinning and blocking them."""

import json
import re

from django import forms
from django.db.models import Count, OuterRef, Q, Subquery
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse

from studio.accounts.models import Policy
from studio.activity.models import Event
from studio.credentials.models import LONGEST_NAME, Credential
from studio.dashboard.forms.base import lines
from studio.dashboard.forms.dialogs import ConfirmationWithReason, Dialog
from studio.dashboard.forms.edits import EditForm
from studio.dashboard.pages import Request, actor_of, page_of
from studio.dashboard.search import redirect_search
from studio.errors import Refusal
from studio.flows import revocation
from studio.oauth import clients, documents, metadata
from studio.oauth.models import Client

# A comma can be part of a URI, so it separates only before a space, a scheme or the end.
_BETWEEN_URIS = re.compile(r"[,;]*\s+|[,;]+(?=[\w+.-]+://|$)")


class ClientForm(Dialog):
    name = forms.CharField(max_length=LONGEST_NAME)
    redirect_uris = forms.CharField(
        label="Redirect URIs", help_text="One a line.", max_length=2**16, widget=lines(3)
    )

    def described(self) -> metadata.Metadata:
        given = self.cleaned_data
        document = {
            "client_name": given["name"],
            "redirect_uris": list(filter(None, _BETWEEN_URIS.split(given["redirect_uris"]))),
            "token_endpoint_auth_method": "client_secret_basic"
            if given.get("confidential")
            else "none",
        }
        try:
            return metadata.read(document)
        except Refusal as refusal:
            raise Refusal(str(refusal), field="redirect_uris") from None


class RegisterForm(ClientForm):
    confidential = forms.BooleanField(label="It keeps a client secret", required=False)


class EditClientForm(EditForm, ClientForm):
    pass


class PinForm(Dialog):
    document = forms.CharField(label="The document's JSON", max_length=2**16, widget=lines(8))


def listing(request: Request) -> HttpResponse:
    if moved := redirect_search(request):
        return moved
    search = request.GET.get("q", "").strip()
    its_own = Credential.objects.live().filter(connection__client=OuterRef("pk"))
    live = its_own.values("connection__client").annotate(count=Count("pk")).values("count")
    found = Client.objects.filter(Q(name__icontains=search) | Q(client_id__contains=search))
    page = page_of(request, found.annotate(live_count=Subquery(live)).order_by("-pk"))
    context = {"page": page, "search": search, "policy": Policy.current()}
    return render(request, "console/clients.html", context)


def _last_change(client: Client) -> int | None:
    changes = Event.objects.filter(subject=client.client_id)
    return changes.order_by("pk").values_list("pk", flat=True).last()


def register(request: Request) -> HttpResponse:
    form = RegisterForm(request, "Register a client", "", "Register", back=reverse("admin-clients"))
    if form.is_valid():
        with form.showing_refusals():
            registered = clients.register(actor_of(request), form.described())
            return render(request, "console/client_secret.html", registered._asdict())
    return form.response()


def edit(request: Request, client_id: int) -> HttpResponse:
    client = get_object_or_404(Client, pk=client_id)
    form = EditClientForm(
        request,
        "Edit this client",
        "Its id and secret stay, and its connections keep working.",
        "Save",
        back=reverse("admin-clients"),
        initial={"name": client.name, "redirect_uris": "\r\n".join(client.redirect_uris.split())},
    )
    if form.is_valid():
        with form.showing_refusals():
            described = form.described()
            clients.change(actor_of(request), client, described)
            return form.done(f"Saved “{described.name}”.")
    return form.response()


def pin(request: Request) -> HttpResponse:
    form = PinForm(
        request,
        "Pin a metadata document",
        "For a client whose document this server cannot fetch. Open its client_id URL in your "
        "browser, and paste what you see.",
        "Pin",
        back=reverse("admin-clients"),
    )
    if form.is_valid():
        try:
            client = documents.pin(actor_of(request), json.loads(form.cleaned_data["document"]))
        except (ValueError, RecursionError) as error:
            form.add_error("document", f"That is not valid JSON: {error}.")
        except Refusal as refusal:
            form.add_error("document", str(refusal))
        else:
            return form.done(f"Pinned “{client.label}”.")
    return form.response()


def block(request: Request, client_id: int) -> HttpResponse:
    client = get_object_or_404(Client, pk=client_id)
    live = Credential.objects.live().filter(connection__client=client).count()
    form = ConfirmationWithReason(
        request,
        f"Block “{client.label}”?",
        "Its connections are revoked, and nobody can approve it again. While registration is "
        "open, the same program can come back under a new id.",
        "Block client",
        back=reverse("admin-clients"),
        facts={"Active connections": live},
    )
    if form.is_valid():
        revocation.set_client_blocked(actor_of(request), client, True, form.cleaned_data["reason"])
        return form.done(f"Blocked “{client.label}”.")
    return form.response()


def unblock(request: Request, client_id: int) -> HttpResponse:
    client = get_object_or_404(Client, pk=client_id)
    form = Dialog(
        request,
        f"Unblock “{client.label}”?",
        "People can approve it again. Its old connections stay revoked.",
        "Unblock client",
        back=reverse("admin-clients"),
        identity=_last_change(client),
    )
    if form.is_valid():
        revocation.set_client_blocked(actor_of(request), client, False)
        return form.done(f"People can approve “{client.label}” again.")
    return form.response()


def unpin(request: Request, client_id: int) -> HttpResponse:
    client = get_object_or_404(Client, pk=client_id)
    form = Dialog(
        request,
        f"Unpin “{client.label}”?",
        "Its document will be fetched from its publisher instead.",
        "Unpin client",
        back=reverse("admin-clients"),
        identity=_last_change(client),
    )
    if form.is_valid():
        documents.unpin(actor_of(request), client)
        return form.done("Its document will be fetched again.")
    return form.response()
