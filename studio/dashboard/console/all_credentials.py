"""Everyone's keys and connections: finding them."""

import re
from collections.abc import Iterable

from django import forms
from django.db.models import Q
from django.http import HttpResponse, QueryDict
from django.shortcuts import render
from django.views.decorators.debug import sensitive_post_parameters

from studio.access import registry
from studio.access.spenders import able_to_spend
from studio.accounts.models import User
from studio.credentials import states
from studio.credentials.models import Credential, CredentialKind, CredentialQuerySet
from studio.dashboard import search
from studio.dashboard.forms.base import Form, offer
from studio.dashboard.pages import Request, page_of
from studio.dashboard.views.credentials import with_last_use
from studio.oauth.models import Client

_FRAGMENT_END = re.compile(r"[….*]*(\w{4})")


def _choices(anything: str, values: Iterable[str]) -> list[tuple[str, str]]:
    return [("", anything), *((value, value.capitalize()) for value in values)]


class CredentialFilter(Form):
    q = forms.CharField(
        label="Search",
        required=False,
        widget=forms.TextInput(
            {"placeholder": "Paste a key or fragment, or a name or email", "autocomplete": "off"}
        ),
    )
    kind = forms.ChoiceField(choices=_choices("Any kind", CredentialKind.values), required=False)
    state = forms.ChoiceField(choices=_choices("Any state", states.STATES), required=False)
    scope = forms.ChoiceField(required=False)
    person = forms.ModelChoiceField(User.objects.all(), required=False, widget=forms.HiddenInput)
    client = forms.ModelChoiceField(Client.objects.all(), required=False, widget=forms.HiddenInput)
    spends = forms.BooleanField(required=False, widget=forms.HiddenInput)

    def __init__(self, query: QueryDict) -> None:
        super().__init__(query)
        self.registry = registry.current()
        offer(self.fields["scope"], _choices("Any scope", self.registry.scopes))

    def in_words(self) -> dict[str, str]:
        """Returns each filter that is set, under its label."""
        given = self.cleaned_data
        words = {
            "Search": given["q"] and f"“{given['q']}”",
            "Kind": given["kind"].capitalize(),
            "State": given["state"].capitalize(),
            "Scope": given["scope"],
            "Owner": given["person"] and given["person"].email,
            "Client": given["client"] and given["client"].label,
            "Only": given["spends"] and "Those that can spend",
        }
        return {label: value for label, value in words.items() if value}


def _searched(text: str) -> Q:
    if identified := search.by_identifiers(text):
        return identified
    if owner := User.objects.filter(email=text.lower()).first():
        return Q(owner=owner)
    found = search.by_name(text)
    if (people := User.objects.filter(email__contains=text.lower())).exists():
        found |= Q(owner__in=people)
    if tail := _FRAGMENT_END.fullmatch(text):
        found |= Q(fragment__endswith=tail[1])
    return found


def matching(form: CredentialFilter) -> CredentialQuerySet:
    """Returns what a filter finds. A bad one finds nothing, so it never widens a bulk change."""
    if not form.is_valid():
        return Credential.objects.none()
    given = form.cleaned_data
    wanted = {
        "kind": given["kind"],
        "scopes__contains": given["scope"],
        "owner": given["person"],
        "connection__client": given["client"],
    }
    found = states.in_state(given["state"]).credentials.filter(
        **{k: v for k, v in wanted.items() if v}
    )
    if given["spends"]:
        found &= able_to_spend(form.registry)
    return found.filter(_searched(given["q"])) if given["q"] else found


@sensitive_post_parameters("q")
def listing(request: Request) -> HttpResponse:
    if moved := search.redirect_search(request):
        return moved
    form = CredentialFilter(request.GET)
    page = page_of(request, with_last_use(matching(form)))
    order = states.in_state(form.cleaned_data.get("state", "")).order
    context = {
        "form": form,
        "page": page,
        "order": order,
        "search": form.cleaned_data.get("q"),
        "any_paused": Credential.objects.paused().exists(),
    }
    return render(request, "console/credentials.html", context)
