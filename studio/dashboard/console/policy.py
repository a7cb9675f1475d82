"""The settings that hold for everyone."""

from collections.abc import Sequence

from django import forms
from django.contrib import messages
from django.forms.models import model_to_dict
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize

from studio.accounts.models import LONGEST_KEY_DAYS, Policy
from studio.dashboard.forms.actions import ActionForm
from studio.dashboard.forms.edits import EditForm
from studio.dashboard.pages import Request, actor_of
from studio.flows import policy_changes
from studio.generations import sweep

# For each retention setting, the column that it empties and the word for what is there.
_RETAINED = {
    "keep_outputs_days": ("output_file", "output"),
    "keep_inputs_days": ("input_file", "input image"),
}


def _retention(label: str) -> forms.IntegerField:
    return forms.IntegerField(
        label=label,
        min_value=1,
        max_value=36_500,
        required=False,
        widget=forms.NumberInput({"placeholder": "For good"}),
    )


class PolicyForm(EditForm, ActionForm):
    require_second_factor = forms.BooleanField(
        label="Require a second factor",
        help_text="People without an authenticator app or a passkey must add one to go on.",
        required=False,
    )
    longest_key_days = forms.IntegerField(
        label="Longest key lifetime (days)",
        help_text="Holds for keys issued or rotated from now on.",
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
    keep_inputs_days = _retention("Keep input images for (days)")
    storage_quota_mb = forms.IntegerField(
        label="Storage for each person (MiB)",
        help_text="At this much, their new work is refused. Nothing is deleted.",
        min_value=1,
        max_value=2**31 - 1,
        required=False,
        widget=forms.NumberInput({"placeholder": "No quota"}),
    )

    accept_label = "Save and delete"

    def warnings(self) -> Sequence[str]:
        found = []
        for field, (column, noun) in _RETAINED.items():
            days, before = self.cleaned_data[field], self.initial[field]
            lowered = days is not None and (before is None or days < before)
            if lowered and (count := sweep.past_retention(days, column).count()):
                found.append(
                    f"This deletes {count:,} {noun}{pluralize(count)} older than "
                    f"{days:,} day{pluralize(days)}, for good and within minutes."
                )
        return found


def settings(request: Request) -> HttpResponse:
    policy = Policy.current()
    form = PolicyForm(request, model_to_dict(policy, list(PolicyForm.base_fields)))
    if form.is_valid():
        with form.showing_refusals():
            policy_changes.change_policy(actor_of(request), policy, **form.cleaned_data)
            messages.success(request, "The settings are saved.")
            return redirect("admin-settings")
    return render(
        request, "console/settings.html", {"form": form, "default_ceiling": policy.default_ceiling}
    )
