"""Granting credits, and correcting a grant."""

from typing import Any

from django import forms
from django.http import HttpResponse
from django.utils.html import format_html

from studio.accounts.models import User
from studio.activity.models import Event
from studio.dashboard.console.people import find_person, page_url
from studio.dashboard.forms.dialogs import ConfirmationWithReason, Dialog
from studio.dashboard.pages import Request, actor_of
from studio.dashboard.times import ago
from studio.ledger import grants


class GrantForm(Dialog):
    credits = forms.IntegerField(
        min_value=1,
        max_value=grants.LARGEST_GRANT,
        error_messages={"min_value": "Grant at least 1. To take some back, correct the balance."},
    )


class CorrectionForm(ConfirmationWithReason):
    credits = forms.IntegerField(label="Credits to take back", min_value=1)
    field_order = ["credits"]


def _standing(person: User) -> dict[str, Any]:
    """Spending moves the balance freely, but another admin's change makes the dialog ask again."""
    changes = Event.objects.filter(subject=person.pk, action__startswith="credits.")
    last = changes.order_by("pk").last()
    notes = {"Balance": f"{person.account.balance:,}"}
    if last:
        notes["Last change"] = format_html("{} · {} · {}", last.summary, last.actor, ago(last.at))
    return {"back": page_url(person), "notes": notes, "identity": last and last.pk}


def grant(request: Request, person_id: int) -> HttpResponse:
    person = find_person(person_id)
    form = GrantForm(request, f"Grant credits to {person.email}", "", "Grant", **_standing(person))
    if form.is_valid():
        entry = grants.grant(actor_of(request), person.pk, form.cleaned_data["credits"])
        return form.done(f"Their balance is now {entry.balance_after:,}.")
    return form.response()


def correct(request: Request, person_id: int) -> HttpResponse:
    person = find_person(person_id)
    form = CorrectionForm(
        request,
        f"Correct the balance of {person.email}",
        "The ledger keeps the grant, and gains an entry that takes these credits back.",
        "Take back",
        **_standing(person),
    )
    if form.is_valid():
        given = form.cleaned_data
        with form.showing_refusals():
            entry = grants.correct(actor_of(request), person.pk, given["credits"], given["reason"])
            return form.done(f"Their balance is now {entry.balance_after:,}.")
    return form.response()
