"""Listing, issuing and rotating keys."""

from datetime import timedelta

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.template.defaultfilters import pluralize
from django.utils import timezone
from django.utils.html import format_html
from django.views.decorators.debug import sensitive_variables

from studio.access import registry
from studio.access.preview import Preview
from studio.accounts.models import User
from studio.accounts.permissions import Permission
from studio.credentials.models import Credential, CredentialKind
from studio.credentials.principal import principal_of
from studio.dashboard import snippets
from studio.dashboard.forms.credentials import KeyForm, RotateForm
from studio.dashboard.forms.dialogs import Confirmation
from studio.dashboard.pages import Request, actor_of, endpoint_url, page_of
from studio.dashboard.signin import confirm_identity, confirming_identity
from studio.dashboard.times import ago
from studio.dashboard.views.credentials import for_listing, owned
from studio.errors import Refusal
from studio.flows import keys, service_clients
from studio.reasons import Reason

PRESETS = {
    "Browse models": "models",
    "Observe work": "read",
    "Create and follow": "models read generate",
}


def listing(request: Request) -> HttpResponse:
    mine = Credential.objects.filter(owner=request.user, kind=CredentialKind.KEY)
    return render(
        request,
        "keys/list.html",
        {"page": page_of(request, for_listing(mine)), "barred": keys.why_no_own_keys(request.user)},
    )


@sensitive_variables()
def _reveal(request: Request, issued: keys.Issued) -> HttpResponse:
    """Rendered straight from the POST, so the secret is never kept, even in the session."""
    context = {
        "credential": issued.credential,
        "key": issued.key,
        "snippets": snippets.with_key(endpoint_url(request), issued.key),
        "preview": Preview(registry.current(), principal_of(issued.credential)),
    }
    return render(request, "keys/reveal.html", context)


def _issue(request: Request, owner: User, as_client: bool = False) -> HttpResponse:
    form = KeyForm(request, owner)
    if form.is_valid():
        if detour := confirm_identity(request):
            return detour
        with form.showing_refusals():
            name, shown = form.cleaned_data["name"], form.registry.version
            wanted = (actor_of(request), owner, name, form.limits(), form.lifetime, shown)
            if not as_client:
                return _reveal(request, keys.issue(*wanted))
            context = {
                "registered": service_clients.register(*wanted),
                "url": endpoint_url(request),
            }
            return render(request, "keys/client_reveal.html", context)
    return form.response("keys/new.html", presets=PRESETS, owner=owner, as_client=as_client)


def create(request: Request) -> HttpResponse:
    if words := keys.why_no_own_keys(request.user):
        raise Refusal(words, reason=Reason.FORBIDDEN)
    return _issue(request, request.user)


def create_for_service(request: Request, person_id: int, as_client: bool = False) -> HttpResponse:
    services = actor_of(request).people_for(Permission.EDIT_CREDENTIALS).filter(is_service=True)
    return _issue(request, get_object_or_404(services, pk=person_id), as_client)


def _rotation_notes(credential: Credential) -> dict[str, str]:
    """Says what would end sooner than the overlap that the person chooses."""
    notes: dict[str, str] = {
        f"Older secret {secret.fragment}": format_html(
            "Stops working {}, or at the time you choose if that is sooner", ago(secret.ends_at)
        )
        for secret in keys.previous_secrets(credential)
    }
    longest_overlap = timezone.now() + timedelta(hours=keys.LONGEST_OVERLAP_HOURS)
    if credential.expires_at and credential.expires_at < longest_overlap:
        notes["Overlap"] = format_html(
            "Ends {} at the latest, when the key was due to expire", ago(credential.expires_at)
        )
    return notes


@confirming_identity
def rotate(request: Request, credential_id: str) -> HttpResponse:
    credential = owned(request, credential_id)
    days = keys.renewed_lifetime_days(credential)
    form = RotateForm(
        request,
        f"Rotate “{credential.name}”",
        f"It gets a new secret, good for {days:,} day{pluralize(days)}. "
        "Its limits, budget and history stay.",
        "Rotate key",
        back=credential.get_absolute_url(),
        notes=_rotation_notes(credential),
        identity=[credential.fragment, credential.expires_at],
    )
    if form.is_valid():
        with form.showing_refusals():
            return _reveal(request, keys.rotate(actor_of(request), credential, **form.cleaned_data))
    return form.response()


def end_overlap(request: Request, credential_id: str) -> HttpResponse:
    credential = owned(request, credential_id)
    ending = [secret.fragment for secret in keys.previous_secrets(credential)]
    form = Confirmation(
        request,
        f"End the overlap of “{credential.name}”?",
        "Only its newest secret will work. Whatever still uses an older one stops working.",
        "End it now",
        back=credential.get_absolute_url(),
        facts={"Ends": ", ".join(ending) or "No older secret works"},
    )
    if form.is_valid():
        with form.showing_refusals():
            keys.end_overlap(actor_of(request), credential)
            return form.done("Only the newest secret works now.")
    return form.response()
