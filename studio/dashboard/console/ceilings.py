"""The default scope ceiling, and a person's own."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse

from studio.access import registry
from studio.accounts.models import Policy, User
from studio.credentials.models import CredentialQuerySet
from studio.dashboard.forms.base import offer_scopes, scopes_field
from studio.dashboard.forms.dialogs import Dialog
from studio.dashboard.forms.edits import EditForm
from studio.dashboard.forms.effects import EffectsForm
from studio.dashboard.pages import Request, actor_of
from studio.flows import ceilings, impact
from studio.flows.policy_changes import change_policy


class DialogWithCeiling(Dialog):
    ceiling = scopes_field(
        "Scope ceiling", help_text="No credential of theirs can exceed this, from its next request."
    )

    def __init__(self, *arguments: Any, **details: Any) -> None:
        super().__init__(*arguments, **details)
        self.registry = registry.current()
        offer_scopes(self.fields["ceiling"], self.registry)


class _CeilingForm(EditForm, EffectsForm, DialogWithCeiling):
    def touched(self) -> CredentialQuerySet:
        return impact.holding({*self.initial["ceiling"]} ^ {*self.cleaned_data["ceiling"]})

    def respond(self) -> HttpResponse:
        if self.is_valid():
            with self.showing_refusals():
                self.save()
                return self.done("The ceiling is saved.")
        return self.response()


class OwnCeilingForm(_CeilingForm):
    def __init__(self, request: Request, person: User) -> None:
        self.person, back = person, reverse("admin-person", args=[person.pk])
        title, stored = f"The ceiling of {person.email}", {"ceiling": person.ceiling}
        super().__init__(request, title, "", "Save the ceiling", back=back, initial=stored)

    def touched(self) -> CredentialQuerySet:
        return super().touched().filter(owner=self.person)

    def save(self) -> None:
        ceilings.set_own(actor_of(self.request), self.person, self.cleaned_data["ceiling"])


class DefaultCeilingForm(_CeilingForm):
    def __init__(self, request: Request) -> None:
        self.policy = Policy.current()
        super().__init__(
            request,
            "The default ceiling",
            "It holds for everyone who has no ceiling of their own or from their team.",
            "Save the ceiling",
            back=reverse("admin-settings"),
            initial={"ceiling": self.policy.default_ceiling},
        )

    def save(self) -> None:
        ceiling = self.cleaned_data["ceiling"]
        change_policy(actor_of(self.request), self.policy, default_ceiling=ceiling)


def set_own(request: Request, person_id: int) -> HttpResponse:
    return OwnCeilingForm(request, get_object_or_404(User, pk=person_id)).respond()


def set_default(request: Request) -> HttpResponse:
    return DefaultCeilingForm(request).respond()
