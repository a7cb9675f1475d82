"""Listing, issuing and revoking the tokens of the management API."""

from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.debug import sensitive_variables

from studio.core.public_url import base_url
from studio.credentials.models import LONGEST_NAME, ApiToken
from studio.dashboard.forms.dialogs import Confirmation, Dialog
from studio.dashboard.pages import Request, actor_of, page_of
from studio.dashboard.signin import confirming_identity
from studio.dashboard.times import ago
from studio.flows import api_tokens


class TokenForm(Dialog):
    name = forms.CharField(
        max_length=LONGEST_NAME,
        widget=forms.TextInput(
            {"placeholder": "The script that will use it", "autocomplete": "off"}
        ),
    )
    days = forms.IntegerField(
        label="Expires after (days)",
        min_value=1,
        max_value=api_tokens.LONGEST_DAYS,
        initial=api_tokens.DEFAULT_DAYS,
    )
    read_only = forms.BooleanField(label="It may only read", required=False)


def listing(request: Request) -> HttpResponse:
    tokens = ApiToken.objects.select_related("owner").order_by("-created_at")
    return render(request, "console/tokens.html", {"page": page_of(request, tokens)})


@confirming_identity
@sensitive_variables()
def create(request: Request) -> HttpResponse:
    lead = "It can do what you can do as an admin, and ends if you stop being one."
    form = TokenForm(request, "New API token", lead, "Create token", back=reverse("admin-tokens"))
    if form.is_valid():
        with form.showing_refusals():
            issued = api_tokens.issue(actor_of(request), request.user, **form.cleaned_data)
            people = f"{base_url(request.get_host())}/api/v1/people"
            example = f'curl -H "Authorization: Bearer $STUDIO_TOKEN" {people}'
            return render(
                request, "console/token_reveal.html", {"issued": issued, "example": example}
            )
    return form.response()


def revoke(request: Request, token_id: str) -> HttpResponse:
    token = get_object_or_404(ApiToken, pk=token_id)
    form = Confirmation(
        request,
        f"Revoke “{token.name}”?",
        "Its next request is refused. This cannot be undone.",
        "Revoke token",
        back=reverse("admin-tokens"),
        facts={"Owner": token.owner.email},
        notes={"Last used": ago(token.used_at)},
    )
    if form.is_valid():
        api_tokens.revoke_all(actor_of(request), ApiToken.objects.filter(pk=token.pk))
        return form.done(f"Revoked “{token.name}”.")
    return form.response()
