"""The forms that set what a credential may do."""

from dataclasses import asdict
from datetime import datetime, timedelta
from typing import Any

from django import forms
from django.utils import timezone

from studio.accounts.models import LONGEST_KEY_DAYS, User
from studio.credentials import addresses
from studio.credentials.keys import LONGEST_OVERLAP_HOURS
from studio.credentials.limits import LARGEST_BUDGET, Limits, Period
from studio.credentials.models import LONGEST_NAME, Credential
from studio.dashboard.forms.base import Checkboxes, Form, OnceOnly, lines, offer, scopes_field
from studio.errors import Refusal
from studio.generations.models import MediaModel
from studio.scopes import ALL_SCOPES, known_scopes
from studio.tools.registry import TOOLS

_FINER = ("limit_tools", "limit_models", "budget", "rate_limit", "addresses")


class LimitsForm(Form):
    scopes = scopes_field()
    limit_tools = forms.BooleanField(label="Only some tools", required=False)
    tools = forms.MultipleChoiceField(
        choices=[(name, name) for name in TOOLS], widget=Checkboxes, required=False
    )
    limit_models = forms.BooleanField(label="Only some models", required=False)
    models = forms.MultipleChoiceField(widget=Checkboxes, required=False)
    budget = forms.IntegerField(
        label="Budget in credits",
        min_value=0,
        max_value=LARGEST_BUDGET,
        required=False,
        widget=forms.NumberInput({"placeholder": "No budget"}),
    )
    budget_period = forms.ChoiceField(
        label="Period", choices=Period.choices, initial=Period.MONTH, required=False
    )
    rate_limit = forms.IntegerField(
        label="Requests a minute",
        min_value=1,
        required=False,
        widget=forms.NumberInput({"placeholder": Limits().requests_a_minute}),
    )
    addresses = forms.CharField(
        label="Allowed addresses",
        help_text="IPv4 or IPv6 addresses, ranges or CIDR blocks. Blank allows any.",
        max_length=20_000,
        required=False,
        widget=lines(2),
    )

    def __init__(self, *args: Any, owner: User, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._offer_models(())
        self._forbid(
            "scopes", [s for s in ALL_SCOPES if s not in owner.ceiling], "Not allowed by an admin"
        )

    def _offer_models(self, also: tuple[str, ...]) -> None:
        ids = sorted({*MediaModel.objects.values_list("pk", flat=True), *also})
        offer(self.fields["models"], [(model_id, model_id) for model_id in ids])

    def _forbid(self, field: str, values: list[str], reason: str) -> None:
        self.fields[field].widget.unavailable = dict.fromkeys(values, reason)

    def clean_addresses(self) -> tuple[str, ...] | None:
        try:
            return addresses.parse(self.cleaned_data["addresses"])
        except Refusal as refusal:
            raise forms.ValidationError(str(refusal)) from None

    def limits(self) -> Limits:
        return self.limits_from(self.readable())

    @staticmethod
    def limits_from(given: dict[str, Any]) -> Limits:
        return Limits(
            scopes=known_scopes(given.get("scopes", ())),
            tools=tuple(given.get("tools", ())) if given.get("limit_tools") else None,
            models=tuple(given.get("models", ())) if given.get("limit_models") else None,
            budget=given.get("budget"),
            budget_period=given.get("budget_period") or Period.MONTH.value,
            rate_limit=given.get("rate_limit"),
            addresses=given.get("addresses"),
        )

    @property
    def has_finer_limits(self) -> bool:
        return any(self[name].value() not in (None, "", False) for name in _FINER)


class ConsentForm(LimitsForm):
    """Only what the page shows. The rest can be narrowed afterwards."""

    limit_tools = tools = limit_models = rate_limit = addresses = None  # type: ignore[assignment]


class RenameForm(Form):
    name = forms.CharField(max_length=LONGEST_NAME)


class KeyForm(LimitsForm, OnceOnly):
    name = forms.CharField(
        max_length=LONGEST_NAME,
        widget=forms.TextInput({"placeholder": "Where you will use it", "autocomplete": "off"}),
    )
    days = forms.IntegerField(label="Expires after (days)", min_value=1, max_value=LONGEST_KEY_DAYS)

    def expiry(self) -> datetime | None:
        days = self.readable().get("days")
        return timezone.now() + timedelta(days=days) if days else None

    def clean(self) -> None:
        """A key cannot be widened later, so one that allows nothing is surely a slip."""
        limits = self.limits_from(self.cleaned_data)
        for field in ("scopes", "tools", "models"):
            if getattr(limits, field) == () and field not in self.errors:
                self.add_error(field, "Tick at least one.")


class NarrowForm(LimitsForm):
    days = forms.IntegerField(
        label="Expire sooner, in (days)", min_value=1, max_value=LONGEST_KEY_DAYS, required=False
    )

    def __init__(self, *args: Any, credential: Credential) -> None:
        held = credential.limits
        super().__init__(*args, owner=credential.owner)
        self._offer_models(held.models or ())
        offered = {
            "scopes": ALL_SCOPES,
            "tools": TOOLS,
            "models": dict(self.fields["models"].widget.choices),
        }
        self.initial = asdict(held) | {
            "limit_tools": held.tools is not None,
            "limit_models": held.models is not None,
            "addresses": "\n".join(held.addresses or ()),
        }
        for field, choices in offered.items():
            kept = list(choices) if getattr(held, field) is None else list(getattr(held, field))
            self.initial[field] = kept
            self._forbid(field, [name for name in choices if name not in kept], "Not granted")


class RotateForm(OnceOnly):
    overlap_hours = forms.TypedChoiceField(
        label="The old secret stops working",
        coerce=int,
        choices=[
            (0, "Now"),
            (1, "In an hour"),
            (24, "In a day"),
            (72, "In 3 days"),
            (LONGEST_OVERLAP_HOURS, "In 7 days"),
        ],
    )
