"""The destinations of notices: adding, changing, testing and removing one, and its log."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import OuterRef, QuerySet, Subquery
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.debug import sensitive_variables
from django.views.decorators.http import require_POST, require_safe

from studio.dashboard.forms.base import offer_topics
from studio.dashboard.forms.checkboxes import CheckboxesField
from studio.dashboard.forms.dialogs import Confirmation, Dialog
from studio.dashboard.forms.edits import EditForm
from studio.dashboard.forms.rules import team_field
from studio.dashboard.forms.secrets import SecretInput
from studio.dashboard.pages import Request, actor_of, page_of
from studio.notifications import destinations
from studio.notifications.kinds import TOPICS
from studio.notifications.models import Delivery, DeliveryState, Destination


class _AudienceForm(Dialog):
    only_some = forms.BooleanField(label="Only some events", required=False)
    events = CheckboxesField()

    def __init__(self, *arguments: Any, **details: Any) -> None:
        super().__init__(*arguments, **details)
        self.fields["team"] = team = team_field()
        team.label, team.empty_label = "It hears about", "The whole installation"
        offer_topics(self.fields["events"], TOPICS)

    def audience(self) -> dict[str, Any]:
        given = self.cleaned_data
        return {"team": given["team"], "events": given["events"] if given["only_some"] else None}


class AddForm(_AudienceForm):
    url = forms.CharField(
        label="URL",
        help_text="An https:// URL gets a signed webhook. For Slack, Teams, ntfy and the rest, "
        "give an Apprise URL, such as slack://TokenA/TokenB/TokenC. It is never shown again.",
        required=False,
        widget=SecretInput,
    )
    name = forms.CharField(
        max_length=60,
        required=False,
        widget=forms.TextInput({"placeholder": "Chosen from the URL", "autocomplete": "off"}),
    )


class ChangeForm(EditForm, _AudienceForm):
    pass


def _find(name: str) -> Destination:
    return get_object_or_404(Destination.objects.select_related("team").defer("private"), name=name)


def with_last_attempt() -> QuerySet[Any]:
    """Returns every destination, with the time and the problem of its latest attempt."""
    tried = Delivery.objects.filter(destination=OuterRef("pk"), tried_at__isnull=False)
    last = tried.order_by("-pk")[:1]
    return (
        Destination.objects.select_related("team")
        .defer("private")
        .annotate(
            last_tried_at=Subquery(last.values("tried_at")),
            last_problem=Subquery(last.values("problem")),
        )
    )


@require_safe
def listing(request: Request) -> HttpResponse:
    return render(request, "destinations/list.html", {"destinations": with_last_attempt()})


@sensitive_variables()
def add(request: Request) -> HttpResponse:
    lead = "It is sent notices, which never hold a secret, a prompt or arguments."
    form = AddForm(
        request, "New destination", lead, "Add destination", back=reverse("admin-destinations")
    )
    if form.is_valid():
        with form.showing_refusals():
            address = destinations.read_address(form.cleaned_data["url"])
            added = destinations.add(
                actor_of(request), address, form.cleaned_data["name"], **form.audience()
            )
            if added.is_webhook:
                return render(request, "destinations/reveal.html", {"destination": added})
            messages.success(request, f"Added {added.name}. Send it a test to see that it works.")
            return redirect(added)
    return form.response("destinations/form.html")


@require_safe
def detail(request: Request, destination_name: str) -> HttpResponse:
    destination = _find(destination_name)
    page = page_of(request, destination.deliveries.select_related("notice").order_by("-pk"))
    context = {
        "destination": destination,
        "page": page,
        "is_sending": any(each.status == DeliveryState.WAITING for each in page.rows),
    }
    return render(request, "destinations/detail.html", context)


def change(request: Request, destination_name: str) -> HttpResponse:
    found = _find(destination_name)
    stored = {
        "team": found.team_id,
        "only_some": found.events is not None,
        "events": found.events or (),
    }
    form = ChangeForm(
        request,
        f"Change {found.name}",
        "",
        "Save",
        back=found.get_absolute_url(),
        identity=found.pk,
        initial=stored,
    )
    if form.is_valid():
        with form.showing_refusals():
            destinations.change(actor_of(request), found, **form.audience())
            return form.done(f"Saved {found.name}.")
    return form.response("destinations/form.html")


@require_POST
def test(request: Request, destination_name: str) -> HttpResponse:
    destinations.send_test(actor_of(request), found := _find(destination_name))
    return redirect(found)


def remove(request: Request, destination_name: str) -> HttpResponse:
    found = _find(destination_name)
    form = Confirmation(
        request,
        f"Remove {found.name}?",
        "Its URL and its log are deleted, and it is sent nothing more.",
        "Remove destination",
        back=found.get_absolute_url(),
        facts={"Leads to": found.label},
        identity=found.pk,
    )
    if not form.is_valid():
        return form.response()
    destinations.remove(actor_of(request), found)
    messages.success(request, f"Removed {found.name}.")
    return redirect("admin-destinations")
