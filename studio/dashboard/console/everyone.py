"""Everyone's keys and connections: finding them, and revoking many at once."""

import re
from urllib.parse import urlencode

from django import forms
from django.contrib import messages
from django.db.models import Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from studio.accounts.models import User
from studio.core.crypto import digest
from studio.core.fields import folded
from studio.credentials import keyformat, states
from studio.credentials.models import ID_PATTERN, Credential, KeySecret, Kind
from studio.dashboard.forms.base import Form
from studio.dashboard.pages import Request, actor_of, confirmation, page_of
from studio.dashboard.views.credentials import with_last_use
from studio.errors import Refusal
from studio.flows import revoking
from studio.oauth.models import AccessToken, Client, RefreshToken
from studio.scopes import ALL_SCOPES

_SECRET = re.compile(r"stk_[0-9A-Za-z]+|st[ar]_[\w-]{20,}")
_FRAGMENT_END = re.compile(r"[….*]*(\w{4})")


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


def _without_secret(text: str) -> str:
    """A search that is safe in a URL: a secret becomes its credential's id, or its head."""
    match = _SECRET.search(text)
    if match is None:
        return text.strip()[:200]
    hashed = digest(match[0])
    for found in (
        KeySecret.objects.filter(pk=hashed),
        AccessToken.objects.filter(token_checksum=hashed),
        RefreshToken.objects.filter(token_checksum=hashed),
    ):
        if credential_id := found.values_list("credential_id", flat=True).first():
            return str(credential_id)
    return keyformat.head(match[0])


def _searched(text: str) -> Q:
    if ID_PATTERN.fullmatch(text):
        return Q(pk=text)
    if text.startswith(keyformat.PREFIX):
        secrets = KeySecret.objects.filter(fragment__startswith=keyformat.head(text))
        return Q(pk__in=secrets.values("credential_id"))
    if owner := User.objects.filter(email=text.lower()).first():
        return Q(owner=owner)
    found = Q(folded_name__contains=folded(text))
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
    return found.filter(_searched(given["q"])) if given["q"] else found


def _filter_fields(request: Request) -> dict[str, str]:
    sent = {name: request.POST.get(name, "") for name in CredentialFilter.base_fields}
    return {name: str(value) for name, value in sent.items() if value}


@sensitive_post_parameters("q")
def listing(request: Request) -> HttpResponse:
    if request.method == "POST":
        fields = _filter_fields(request)
        if "q" in fields:
            fields["q"] = _without_secret(fields["q"].replace("\x00", ""))
        return redirect(f"{request.path}?{urlencode(fields)}")
    form = CredentialFilter(request.GET)
    page = page_of(request, with_last_use(_matching(form)))
    order = states.in_state(form.cleaned_data.get("state", "")).order
    context = {"form": form, "page": page, "order": order}
    return render(request, "console/credentials.html", context)


@require_POST
def revoke(request: Request) -> HttpResponse:
    """Asks first, with the count. `which` says whether the ticked rows or the filter is meant."""
    which, fields = request.POST.get("which"), _filter_fields(request)
    ticked = list(filter(ID_PATTERN.fullmatch, request.POST.getlist("selected")))
    if which not in ("selected", "matching"):
        raise Refusal("Say whether to revoke the selected credentials or all that match.")
    chosen = Credential.objects.filter(pk__in=ticked)
    doomed = (chosen if which == "selected" else _matching(CredentialFilter(fields))).filter(
        revoked_at=None
    )
    if "confirmed" in request.POST:
        count = revoking.revoke_all(actor_of(request), doomed, request.POST.get("reason", ""))
        messages.success(request, f"Revoked {count:,} credential{pluralize(count)}.")
    elif count := doomed.count():
        owners = doomed.values("owner").distinct().count()
        return confirmation(
            request,
            f"Revoke {count:,} credential{pluralize(count)}?",
            "Their next requests are refused, and their generations that have not started are "
            "cancelled and refunded. This cannot be undone.",
            f"Revoke {count:,}",
            facts={"People affected": f"{owners:,}"},
            asks_reason=True,
            carried=[("which", which), *fields.items(), *(("selected", pk) for pk in ticked)],
        )
    else:
        messages.info(request, "There is nothing there to revoke.")
    return redirect(f"/admin/credentials/?{urlencode(fields)}")
