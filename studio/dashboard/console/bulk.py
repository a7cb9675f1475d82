"""Pausing, resuming and revoking many credentials at once: exactly those that were counted."""

from collections.abc import Callable
from dataclasses import dataclass

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.debug import sensitive_post_parameters

from studio.accounts.permissions import Actor
from studio.core.crypto import digest
from studio.credentials.models import ID_PATTERN, Credential, CredentialQuerySet, PausedBy
from studio.dashboard import search
from studio.dashboard.console.all_credentials import CredentialFilter, matching
from studio.dashboard.forms.base import PLAUSIBLE_TIME
from studio.dashboard.forms.dialogs import ConfirmationWithReason, Dialog, DialogWithReason
from studio.dashboard.pages import Request, actor_of
from studio.flows import pausing, revocation

_NAMED_IN_DIALOG = 3


@dataclass(frozen=True)
class Change:
    verb: str
    consequence: str
    dialog: type[Dialog]
    applies_to: Callable[[], CredentialQuerySet]
    # Takes the ids and the reason, and returns how many it changed.
    make: Callable[[Actor, list[str], str], int]


REVOKE = Change(
    "Revoke",
    "Their next requests are refused, and their generations that have not started are "
    "cancelled and refunded. This cannot be undone.",
    ConfirmationWithReason,
    lambda: Credential.objects.filter(revoked_at=None),
    revocation.revoke_ids,
)
PAUSE = Change(
    "Pause",
    "Their requests and links are refused until an admin resumes them. Generations that they "
    "have ordered go on.",
    DialogWithReason,
    lambda: Credential.objects.live().filter(paused_by__in=pausing.REPLACES[PausedBy.ADMIN]),
    lambda actor, ids, reason: pausing.pause(actor, ids, PausedBy.ADMIN, reason),
)
RESUME = Change(
    "Resume",
    "They work again from their very next request, whoever paused them.",
    Dialog,
    lambda: Credential.objects.paused(),
    lambda actor, ids, _: pausing.resume(actor, ids),
)


class CountedFilter(CredentialFilter):
    # When the dialog counted them. What was made since is not part of what it asks about.
    counted = forms.DateTimeField(required=False, validators=PLAUSIBLE_TIME)


def _listing_url(request: Request) -> str:
    kept = {name: request.GET.get(name) for name in CredentialFilter.base_fields}
    return reverse("admin-credentials", query={k: v for k, v in kept.items() if v})


def _chosen(request: Request, form: CountedFilter) -> tuple[CredentialQuerySet, dict[str, str]]:
    """Returns the ticked rows or all that match, and the words that say which those are."""
    which = request.GET.get("which")
    if which == "selected":
        ticked = list(filter(ID_PATTERN.fullmatch, request.GET.getlist("selected")))
        return Credential.objects.filter(pk__in=ticked), {"Which": "Those that you ticked"}
    if which == "matching" and form.is_valid():
        return matching(form), form.in_words() or {"Which": "Everyone's, with no filter"}
    return Credential.objects.none(), {}


def _some_names(ids: list[str]) -> str:
    names = sorted(Credential.objects.names(ids[:_NAMED_IN_DIALOG]).values())
    more = len(ids) - len(names)
    return ", ".join(f"“{name}”" for name in names) + (f" and {more:,} more" if more else "")


@sensitive_post_parameters("q")
def change_many(request: Request, change: Change) -> HttpResponse:
    # The list's buttons post the filter as it stands on the screen, searched yet or not.
    if "which" in request.POST and (moved := search.redirect_search(request)):
        return moved
    filters, verb = CountedFilter(request.GET), change.verb
    chosen, which = _chosen(request, filters)
    chosen &= change.applies_to()
    counted_at = filters.readable().get("counted") or timezone.now()
    counted = chosen.filter(created_at__lte=counted_at)
    ids = counted.ids()
    if not ids:
        messages.info(request, f"There is nothing there to {verb.lower()}.")
        return redirect(_listing_url(request))
    form = change.dialog(
        request,
        f"{verb} {len(ids):,} credential{pluralize(len(ids))}?",
        change.consequence,
        f"{verb} {len(ids):,}",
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
    count = change.make(actor_of(request), ids, form.cleaned_data.get("reason", ""))
    if newer := chosen.filter(created_at__gt=counted_at).count():
        left = f"Not {verb.lower()}d: {newer:,} more, made after they were counted."
        messages.warning(request, left)
    return form.done(f"{verb}d {count:,} credential{pluralize(count)}.")
