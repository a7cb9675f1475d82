"""Listing, issuing and rotating keys."""

from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.views.decorators.debug import sensitive_variables

from studio.credentials import keys
from studio.credentials.models import Credential, Kind
from studio.credentials.principal import Principal, principal_of
from studio.dashboard import snippets
from studio.dashboard.forms.limits import KeyForm, RotateForm
from studio.dashboard.pages import (
    Request,
    actor_of,
    confirmation,
    dialog,
    endpoint_url,
    page_of,
    reporting,
)
from studio.dashboard.signin import confirm_identity, confirming_identity
from studio.dashboard.views.credentials import for_listing, owned
from studio.flows import granting
from studio.tools.preview import Preview

PRESETS = {
    "Browse models": "models",
    "Observe work": "read",
    "Create and follow": "models read generate",
}


def listing(request: Request) -> HttpResponse:
    mine = Credential.objects.filter(owner=request.user, kind=Kind.KEY)
    return render(request, "keys/list.html", {"page": page_of(request, for_listing(mine))})


@sensitive_variables()
def _reveal(request: Request, issued: keys.Issued) -> HttpResponse:
    """Rendered straight from the POST, so the secret is never kept, even in the session."""
    context = {
        "credential": issued.credential,
        "key": issued.key,
        "snippets": snippets.with_key(endpoint_url(request), issued.key),
        "preview": Preview(principal_of(issued.credential)),
    }
    return render(request, "keys/reveal.html", context)


def _shown_before(request: Request, repeat: keys.AlreadyIssued) -> HttpResponse:
    messages.info(request, "A key is shown only once. If you did not copy it, rotate it.")
    return redirect(repeat.credential)


def _form_from_query(request: Request) -> KeyForm:
    """Filled in by the preview's link, or by the way back from confirming a password."""
    query = request.GET
    lists = ("scopes", "tools", "models")
    initial = {name: query.getlist(name) if name in lists else query[name] for name in query}
    initial.pop("form_id", None)
    return KeyForm(owner=request.user, initial={"days": keys.default_lifetime_days(), **initial})


def create(request: Request) -> HttpResponse:
    posted = request.method == "POST"
    form = KeyForm(request.POST, owner=request.user) if posted else _form_from_query(request)
    if form.is_valid():
        kept: QueryDict = request.POST.copy()
        kept.pop("csrfmiddlewaretoken", None)
        if detour := confirm_identity(request, f"{request.path}?{kept.urlencode()}"):
            return detour
        given = form.cleaned_data
        with form.showing_refusals():
            try:
                issued = granting.issue_key(
                    actor_of(request),
                    request.user,
                    given["name"],
                    form.limits(),
                    given["days"],
                    given["form_id"],
                )
            except keys.AlreadyIssued as repeat:
                return _shown_before(request, repeat)
            return _reveal(request, issued)
    typed = form if posted else KeyForm(form.initial, owner=request.user)
    preview = Preview(Principal(typed.limits(), request.user.ceiling))
    context = {"form": form, "preview": preview, "presets": PRESETS, "expires_at": typed.expiry()}
    return render(request, "keys/new.html", context)


@confirming_identity
def rotate(request: Request, credential_id: str) -> HttpResponse:
    credential = owned(request, credential_id)
    form = RotateForm(request.POST or None)
    if form.is_valid():
        with form.showing_refusals():
            try:
                issued = keys.rotate(actor_of(request), credential, **form.cleaned_data)
            except keys.AlreadyIssued as repeat:
                return _shown_before(request, repeat)
            return _reveal(request, issued)
    return dialog(
        request,
        "dialogs/form.html",
        title=f"Rotate “{credential.name}”",
        lead="It gets a new secret and a new lifetime. Its limits, budget and history stay.",
        form=form,
        button="Rotate key",
    )


def end_overlap(request: Request, credential_id: str) -> HttpResponse:
    credential = owned(request, credential_id)
    if request.method != "POST":
        title = f"End the old secret of “{credential.name}”?"
        return confirmation(request, title, "Whatever still uses it stops working.", "End it now")
    with reporting(request, "The old secret no longer works."):
        keys.end_overlap(actor_of(request), credential)
    return redirect(credential)
