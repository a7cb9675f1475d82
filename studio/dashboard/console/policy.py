"""The settings that hold for everyone."""

from django import forms
from django.contrib import messages
from django.forms.models import model_to_dict
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize

from studio.accounts.models import LONGEST_KEY_DAYS, Policy
from studio.dashboard.forms.base import Form
from studio.dashboard.pages import Request, actor_of, confirmation
from studio.flows import installation
from studio.generations import sweep


def _retention(label: str) -> forms.IntegerField:
    return forms.IntegerField(
        label=label,
        min_value=1,
        max_value=36_500,
        required=False,
        widget=forms.NumberInput({"placeholder": "For good"}),
    )


class PolicyForm(Form):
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


def settings(request: Request) -> HttpResponse:
    form = PolicyForm(request.POST or None, initial=model_to_dict(Policy.current()))
    if form.is_valid():
        days = form.cleaned_data["keep_outputs_days"]
        doomed = sweep.past_retention(days, "output_file").count() if days else 0
        if doomed and "confirmed" not in request.POST:
            return confirmation(
                request,
                f"Delete {doomed:,} output{pluralize(doomed)}?",
                "They are older than the retention you chose, and go for good within minutes.",
                "Save and delete",
                carried=[
                    (name, request.POST[name]) for name in form.fields if name in request.POST
                ],
            )
        installation.change_policy(actor_of(request), **form.cleaned_data)
        messages.success(request, "The settings are saved.")
        return redirect("admin-settings")
    return render(request, "console/settings.html", {"form": form})
