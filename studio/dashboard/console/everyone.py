"""Everyone's keys and connections: finding them, and revoking many at once."""

import re
from datetime import datetime

from django import forms
from django.contrib import messages
from django.db.models import Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.debug import sensitive_post_parameters

from studio.accounts.models import User
from studio.core.crypto import digest
from studio.credentials import states
from studio.credentials.models import ID_PATTERN, Credential, Kind
from studio.dashboard import search
from studio.dashboard.forms.base import PLAUSIBLE_TIME, Form
from studio.dashboard.forms.dialogs import ConfirmationWithReason
from studio.dashboard.pages import Request, actor_of, page_of
from studio.dashboard.views.credentials import with_last_use
from studio.flows import revoking
from studio.oauth.models import Client
from studio.scopes import ALL_SCOPES

_FRAGMENT_END = re.compile(r"[….*]*(\w{4})")
_NAMED_IN_DIALOG = 3


def _choice(anything: str, values: tuple[str, ...]) -> forms.ChoiceField:
    choices = [("", anything), *((value, value.capitalize()) for value in values)]
    return forms.ChoiceField(choices=choices, required=False)


class CredentialFilter(Form):
    q = forms.CharField(
        label="Search",
        required=False,
        widget=forms.TextInput(
            {"placeholder": "Paste a key or fragment, or a name or email", "autocomplete": "off"}
        ),
    )
    kind = _choice("Any kind", tuple(Kind.values))
    state = _choice("Any state", states.STATES)
    scope = _choice("Any scope", ALL_SCOPES)
    person = forms.ModelChoiceField(User.objects.all(), required=False, widget=forms.HiddenInput)
    client = forms.ModelChoiceField(Client.objects.all(), required=False, widget=forms.HiddenInput)
    spends = forms.BooleanField(required=False, widget=forms.HiddenInput)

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


class RevocationFilter(CredentialFilter):
    # When the dialog counted them. What was made since is not part of what it asks about.
    counted = forms.DateTimeField(required=False, validators=PLAUSIBLE_TIME)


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


def _matching(form: CredentialFilter) -> QuerySet[Credential]:
    """Nothing for a bad filter, so that a mistake never widens a revocation."""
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
        found &= Credential.objects.able_to_spend()
    return found.filter(_searched(given["q"])) if given["q"] else found


@sensitive_post_parameters("q")
def listing(request: Request) -> HttpResponse:
    # The revoke buttons send the filter as it stands on the screen, searched yet or not.
    target = reverse("admin-revoke") if "which" in request.POST else request.path
    if moved := search.redirect_search(request, target):
        return moved
    form = CredentialFilter(request.GET)
    page = page_of(request, with_last_use(_matching(form)))
    order = states.in_state(form.cleaned_data.get("state", "")).order
    context = {"form": form, "page": page, "order": order, "search": form.cleaned_data.get("q")}
    return render(request, "console/credentials.html", context)


def _listing_url(request: Request) -> str:
    kept = {name: request.GET.get(name) for name in CredentialFilter.base_fields}
    return reverse("admin-credentials", query={k: v for k, v in kept.items() if v})


def _chosen(
    request: Request, form: CredentialFilter
) -> tuple[QuerySet[Credential], dict[str, str]]:
    """Returns the ticked rows or all that match, and the words that say which those are."""
    which = request.GET.get("which")
    if which == "selected":
        ticked = list(filter(ID_PATTERN.fullmatch, request.GET.getlist("selected")))
        return Credential.objects.filter(pk__in=ticked), {"Which": "Those that you ticked"}
    if which == "matching" and form.is_valid():
        return _matching(form), form.in_words() or {"Which": "Everyone's, with no filter"}
    return Credential.objects.none(), {}


def _some_names(ids: list[str]) -> str:
    names = sorted(Credential.objects.names(ids[:_NAMED_IN_DIALOG]).values())
    more = len(ids) - len(names)
    return ", ".join(f"“{name}”" for name in names) + (f" and {more:,} more" if more else "")


def revoke(request: Request) -> HttpResponse:
    """Revokes exactly the credentials that the dialog counted."""
    filters = RevocationFilter(request.GET)
    chosen, which = _chosen(request, filters)
    counted_at: datetime = filters.readable().get("counted") or timezone.now()
    unrevoked = chosen.filter(revoked_at=None)
    counted = unrevoked.filter(created_at__lte=counted_at)
    ids = list(counted.order_by("pk").values_list("pk", flat=True))
    if not ids:
        messages.info(request, "There is nothing there to revoke.")
        return redirect(_listing_url(request))
    form = ConfirmationWithReason(
        request,
        f"Revoke {len(ids):,} credential{pluralize(len(ids))}?",
        "Their next requests are refused, and their generations that have not started are "
        "cancelled and refunded. This cannot be undone.",
        f"Revoke {len(ids):,}",
        back=_listing_url(request),
        facts=which,
        notes={
            "Named": _some_names(ids),
            "People affected": f"{counted.order_by().values('owner').distinct().count():,}",
        },
        identity=digest(" ".join(ids)),
    )
    if not form.is_valid():
        query = request.GET.copy()
        query["counted"] = counted_at.isoformat()
        form.action = f"{request.path}?{query.urlencode()}"
        return form.response()
    count = revoking.revoke_ids(actor_of(request), ids, form.cleaned_data["reason"])
    if newer := unrevoked.filter(created_at__gt=counted_at).count():
        messages.warning(request, f"Not revoked: {newer:,} more, made after they were counted.")
    return form.done(f"Revoked {count:,} credential{pluralize(count)}.")
