"""Joining and leaving: invitations, service accounts, a person's team and rules, and hand-over."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from studio.accounts.models import Policy, Team
from studio.dashboard.console.ceilings import DialogWithCeiling
from studio.dashboard.console.people import find_person, link_page, page_url
from studio.dashboard.forms.dialogs import Confirmation, Dialog
from studio.dashboard.forms.rules import MembershipForm, credits_field, team_field
from studio.dashboard.pages import Request, actor_of
from studio.dashboard.signin import confirming_identity
from studio.errors import Refusal
from studio.flows import invitations, membership, people
from studio.generations import queries


class _JoiningForm(Dialog):
    credits = credits_field("Credits", f"{people.STARTING_CREDITS}, or their allowance")

    def __init__(
        self, request: Request, *arguments: Any, initial: Any = (), **details: Any
    ) -> None:
        """A team's page links here with its team."""
        team = request.GET.get("team", "")
        initial = {"team": team if team.isascii() and team.isdigit() else None, **dict(initial)}
        super().__init__(request, *arguments, initial=initial, **details)
        if Team.objects.live().exists():
            self.fields["team"] = team_field()
        self.order_fields(["email", "name", "team", "credits"])


class InviteForm(_JoiningForm, DialogWithCeiling):
    email = forms.CharField(
        label="Email",
        help_text="One address or many, as you copy them from a mail or a spreadsheet.",
        max_length=200_000,
        widget=forms.Textarea({"rows": 2, "spellcheck": "false", "autocapitalize": "off"}),
    )
    admin = forms.BooleanField(label="Make them an admin", required=False)


class ServiceForm(_JoiningForm):
    name = forms.CharField(
        max_length=60, widget=forms.TextInput({"placeholder": "ci-bot", "autocomplete": "off"})
    )


class HandOverForm(Confirmation):
    to = forms.CharField(label="To", widget=forms.TextInput({"placeholder": "Email"}))


@confirming_identity
def invite(request: Request) -> HttpResponse:
    default = Policy.current().default_ceiling
    form = InviteForm(
        request,
        "Invite someone",
        "You get a link for each, with which they set their own password.",
        "Invite",
        back=reverse("admin-people"),
        initial={"ceiling": default},
    )
    if "team" in form.fields:
        form.fields[
            "ceiling"
        ].help_text = "Left as it is, their team's ceiling holds if it has one."
    if form.is_valid():
        given = form.cleaned_data
        given["ceiling"] = None if set(given["ceiling"]) == set(default) else given["ceiling"]
        with form.showing_refusals():
            addresses = invitations.addresses_in(given.pop("email"))
            made = invitations.invite(actor_of(request), addresses, request.get_host(), **given)
            if made.mail_failure:
                messages.warning(request, f"{made.mail_failure} Pass the link on yourself.")
            if len(addresses) == 1:
                return link_page(request, *made.links[0], bool(made.mailed))
            table = "\n".join(f"{person.email}\t{link}" for person, link in made.links)
            return render(request, "console/invited.html", {"made": made, "table": table})
    return form.response()


def add_service(request: Request) -> HttpResponse:
    form = ServiceForm(
        request,
        "Add a service account",
        "It is for a CI job or a bot, and cannot sign in. Admins and its leads issue its keys.",
        "Add",
        back=reverse("admin-people"),
    )
    if form.is_valid():
        with form.showing_refusals():
            account = people.create_service(actor_of(request), **form.cleaned_data)
            form.back = page_url(account)
            return form.done(f"Added {account.email}.")
    return form.response()


def set_rules(request: Request, person_id: int) -> HttpResponse:
    person = find_person(person_id)
    form = MembershipForm(request, person)
    if form.is_valid():
        with form.showing_refusals():
            form.save()
            messages.success(request, "Saved. It holds from their next request.")
            return redirect(page_url(person))
    return render(request, "console/membership.html", {"form": form, "person": person})


def hand_over(request: Request, person_id: int) -> HttpResponse:
    leaver = find_person(person_id)
    form = HandOverForm(
        request,
        f"Hand over the work of {leaver.email}",
        "Their generations, with prompts and files, and their balance become someone else's. "
        "Both see it in their activity. This cannot be undone.",
        "Hand over",
        back=page_url(leaver),
        facts={
            "Generations": f"{queries.owned_by(leaver.pk).count():,}",
            "Credits": f"{leaver.account.balance:,}",
        },
    )
    if form.is_valid():
        with form.showing_refusals():
            try:
                heir = people.find(form.cleaned_data["to"])
            except Refusal as refusal:
                raise Refusal(str(refusal), field="to") from None
            membership.hand_over(actor_of(request), leaver, heir)
            return form.done(f"Handed over to {heir.email}.")
    return form.response()
