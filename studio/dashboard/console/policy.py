"""The settings that hold for everyone."""

from collections.abc import Sequence

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize

from studio.access import registry
from studio.accounts.models import LONGEST_KEY_DAYS, Policy
from studio.core.fields import Words, split_words
from studio.credentials.models import Credential, CredentialQuerySet
from studio.dashboard.forms.actions import ActionForm
from studio.dashboard.forms.asking import ask_above_field, lead_answers_field, offer_asking
from studio.dashboard.forms.checkboxes import CheckboxesField
from studio.dashboard.forms.edits import EditForm
from studio.dashboard.forms.effects import EffectsForm
from studio.dashboard.forms.rules import ModelsField, credits_field
from studio.dashboard.pages import Request, actor_of
from studio.flows import policy_changes
from studio.generations import sweep
from studio.generations.models import Role

_RETAINED = {"keep_outputs_days": Role.OUTPUT, "keep_inputs_days": Role.INPUT}
_ASKING = ("default_ask_first", "default_ask_above", "lead_answers")


def _retention(label: str) -> forms.IntegerField:
    return forms.IntegerField(
        label=label,
        min_value=1,
        max_value=36_500,
        required=False,
        widget=forms.NumberInput({"placeholder": "For good"}),
    )


class PolicyForm(EditForm, EffectsForm, ActionForm):
    require_second_factor = forms.BooleanField(
        label="Require a second factor",
        help_text="People without an authenticator app or a passkey must add one to go on.",
        required=False,
    )
    longest_key_days = forms.IntegerField(
        label="Longest key lifetime (days)",
        help_text="Unless a person or their team has another. Longer keys are cut short, for good.",
        min_value=1,
        max_value=LONGEST_KEY_DAYS,
    )
    open_registration = forms.BooleanField(
        label="Let clients register themselves",
        help_text="Most assistants need this. A client gets nothing until a person approves it.",
        required=False,
    )
    fetch_documents = forms.BooleanField(
        label="Fetch client metadata documents",
        help_text="Turn this off if the server cannot reach the internet.",
        required=False,
    )
    keep_outputs_days = _retention("Keep outputs for (days)")
    keep_inputs_days = _retention("Keep inputs for (days)")
    input_hosts = forms.CharField(
        label="Hosts from which an input may be fetched",
        help_text="Such as cdn.example.com or *.example.com. With none, no URL is fetched.",
        required=False,
    )
    storage_quota_mb = forms.IntegerField(
        label="Storage for each person (MiB)",
        help_text="At this much, their new work is refused. Nothing is deleted.",
        min_value=1,
        max_value=2**31 - 1,
        required=False,
        widget=forms.NumberInput({"placeholder": "No quota"}),
    )

    default_models = ModelsField(label="Models")
    default_allowance = credits_field(
        "Monthly allowance", "No allowance", "Each balance is topped up to this, on the first."
    )
    own_keys = forms.BooleanField(label="People may issue their own keys", required=False)
    default_ask_first = CheckboxesField(label="Ask first for")
    default_ask_above = ask_above_field("Ask first above a price, in credits")
    lead_answers = lead_answers_field()
    credit_value = forms.DecimalField(
        label="Value of a credit",
        min_value=0,
        decimal_places=6,
        required=False,
        widget=forms.NumberInput({"placeholder": "None"}),
    )
    currency = forms.CharField(max_length=3)

    def __init__(self, request: Request) -> None:
        self.policy = policy = Policy.current()
        stored = {name: getattr(policy, name) for name in self.base_fields}
        stored["default_models"] = ModelsField.shown(policy.default_models)
        stored["input_hosts"] = ", ".join(policy.input_hosts)
        stored["credit_value"] = (
            None if policy.credit_value is None else f"{policy.credit_value.normalize():f}"
        )
        super().__init__(request, stored)
        self.fields["default_models"].offer_models(policy.default_models)  # type: ignore[attr-defined]
        offer_asking(self.fields["default_ask_first"], registry.current(), policy.default_ask_first)

    @property
    def accept_label(self) -> str:  # type: ignore[override]
        return "Save and delete" if self.other_warnings() else super().accept_label

    @property
    def has_more_rules(self) -> bool:
        policy, names = self.policy, ("default_models", "default_allowance")
        changed = policy.default_models is not None or policy.default_allowance is not None
        return changed or not policy.own_keys or any(self[name].errors for name in names)

    @property
    def has_asking_rules(self) -> bool:
        return self.has_any(_ASKING)

    def clean_input_hosts(self) -> Words:
        return split_words(self.cleaned_data["input_hosts"])

    def touched(self) -> CredentialQuerySet:
        ruled = {"default_models", "longest_key_days", *_ASKING}.intersection(self.changed_data)
        return Credential.objects.live() if ruled else Credential.objects.none()

    def save(self) -> None:
        policy_changes.change_policy(actor_of(self.request), self.policy, **self.cleaned_data)

    def other_warnings(self) -> Sequence[str]:
        found = []
        for field, role in _RETAINED.items():
            days, before = self.cleaned_data[field], self.initial[field]
            lowered = days is not None and (before is None or days < before)
            if lowered and (count := sweep.past_retention(days, role).count()):
                found.append(
                    f"This deletes {count:,} {role}{pluralize(count)} older than "
                    f"{days:,} day{pluralize(days)}, for good and within minutes."
                )
        return found


def settings(request: Request) -> HttpResponse:
    form = PolicyForm(request)
    if form.is_valid():
        with form.showing_refusals():
            form.save()
            messages.success(request, "The settings are saved.")
            return redirect("admin-settings")
    return render(request, "console/settings.html", {"form": form})
