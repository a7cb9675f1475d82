"""OAuth clients: registering, pinning and blocking them."""

import json

from django import forms
from django.contrib import messages
from django.db.models import Count, OuterRef, Q, Subquery
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from studio.accounts.models import Policy
from studio.credentials.models import LONGEST_NAME, Credential
from studio.dashboard.forms.base import Form, lines
from studio.dashboard.pages import Request, actor_of, confirmation, dialog, page_of, reporting
from studio.errors import Refusal
from studio.flows import revoking
from studio.oauth import clients, documents, metadata
from studio.oauth.models import Client


class ClientForm(Form):
    name = forms.CharField(max_length=LONGEST_NAME)
    redirect_uris = forms.CharField(label="Redirect URIs", help_text="One a line.", widget=lines(3))
    confidential = forms.BooleanField(label="It keeps a client secret", required=False)


class PinForm(Form):
    document = forms.CharField(label="The document's JSON", max_length=2**16, widget=lines(8))


def listing(request: Request) -> HttpResponse:
    search = request.GET.get("q", "").strip()
    its_own = Credential.objects.live().filter(connection__client=OuterRef("pk"))
    live = its_own.values("connection__client").annotate(count=Count("pk")).values("count")
    found = Client.objects.filter(Q(name__icontains=search) | Q(client_id__contains=search))
    page = page_of(request, found.annotate(live_count=Subquery(live)).order_by("-pk"))
    context = {"page": page, "search": search, "policy": Policy.current()}
    return render(request, "console/clients.html", context)


def register(request: Request) -> HttpResponse:
    form = ClientForm(request.POST or None)
    if form.is_valid():
        given = form.cleaned_data
        document = {
            "client_name": given["name"],
            "redirect_uris": given["redirect_uris"].split(),
            "token_endpoint_auth_method": "client_secret_basic"
            if given["confidential"]
            else "none",
        }
        try:
            registered = clients.register(actor_of(request), metadata.read(document))
        except Refusal as refusal:
            form.add_error("redirect_uris", str(refusal))
        else:
            return render(request, "console/client_secret.html", registered._asdict())
    return dialog(
        request, "dialogs/form.html", title="Register a client", form=form, button="Register"
    )


def pin(request: Request) -> HttpResponse:
    form = PinForm(request.POST or None)
    if form.is_valid():
        try:
            client = documents.pin(actor_of(request), json.loads(form.cleaned_data["document"]))
        except (ValueError, RecursionError) as error:
            form.add_error("document", f"That is not valid JSON: {error}.")
        except Refusal as refusal:
            form.add_error("document", str(refusal))
        else:
            messages.success(request, f"Pinned “{client.label}”.")
            return redirect("admin-clients")
    return dialog(
        request,
        "dialogs/form.html",
        title="Pin a metadata document",
        lead="For a client whose document this server cannot fetch. Open its client_id URL in "
        "your browser, and paste what you see.",
        form=form,
        button="Pin",
    )


def block(request: Request, client_id: int) -> HttpResponse:
    client = get_object_or_404(Client, pk=client_id)
    if request.method == "POST":
        with reporting(request, f"Blocked “{client.label}”."):
            reason = request.POST.get("reason", "")
            revoking.set_client_blocked(actor_of(request), client, True, reason)
        return redirect("admin-clients")
    live = Credential.objects.live().filter(connection__client=client).count()
    return confirmation(
        request,
        f"Block “{client.label}”?",
        "Its connections are revoked, and nobody can approve it again. While registration is "
        "open, the same program can come back under a new id.",
        "Block client",
        facts={"Active connections": live},
        asks_reason=True,
    )


@require_POST
def unblock(request: Request, client_id: int) -> HttpResponse:
    client = get_object_or_404(Client, pk=client_id)
    with reporting(request, f"People can approve “{client.label}” again."):
        revoking.set_client_blocked(actor_of(request), client, False)
    return redirect("admin-clients")


@require_POST
def unpin(request: Request, client_id: int) -> HttpResponse:
    client = get_object_or_404(Client, pk=client_id)
    with reporting(request, "Its document will be fetched again."):
        documents.unpin(actor_of(request), client)
    return redirect("admin-clients")
