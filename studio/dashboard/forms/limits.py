"""The fields that set what a credential may do."""

from collections.abc import Collection
from dataclasses import asdict
from functools import cached_property
from typing import Any

from django import forms

from studio.access import registry
from studio.accounts.models import User
from studio.credentials import addresses
from studio.credentials.limits import LARGEST_BUDGET, Limits, Period
from studio.dashboard.forms.asking import ask_above_field, offer_asking
from studio.dashboard.forms.base import Form, lines, offer, offer_scopes, offer_tools, scopes_field
from studio.dashboard.forms.checkboxes import CheckboxesField
from studio.errors import Refusal
from studio.generations.models import MediaModel
from studio.scopes import BUILT_IN_SCOPES

_FINER = ("limit_tools", "limit_models", "budget", "rate_limit", "addresses")
_NOTHING = Limits()


def may_delete(scope: str) -> bool:
    return scope.endswith(":delete")


def as_fields(limits: Limits) -> dict[str, Any]:
    """Returns the values with which a `LimitsForm` shows these limits."""
    return asdict(limits) | {
        "limit_tools": limits.tools is not None,
        "limit_models": limits.models is not None,
        "ask_some": bool(limits.ask_first),
        "addresses": "\n".join(limits.addresses or ()),
    }


class AddressesField(forms.CharField):
    def clean(self, value: Any) -> tuple[str, ...] | None:
        try:
            return addresses.parse(super().clean(value))
        except Refusal as refusal:
            raise forms.ValidationError(str(refusal)) from None


class LimitsForm(Form):
    scopes = scopes_field()
    new_tools = forms.BooleanField(
        label="Also take tools that are added later",
        help_text="Otherwise a server's new tools are withheld until you add them.",
        required=False,
    )
    limit_tools = forms.BooleanField(label="Only some tools", required=False)
    tools = CheckboxesField()
    limit_models = forms.BooleanField(label="Only some models", required=False)
    models = CheckboxesField()
    ask_some = forms.BooleanField(label="Ask before some tools", required=False)
    ask_first = CheckboxesField(label="What asks first")
    ask_above = ask_above_field("Ask above a price, in credits")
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
    addresses = AddressesField(
        label="Allowed addresses",
        help_text="IPv4 or IPv6 addresses, ranges or CIDR blocks. Blank allows any.",
        max_length=20_000,
        required=False,
        widget=lines(2),
    )

    @cached_property
    def registry(self) -> registry.Registry:
        """The one snapshot from which this form's choices and its preview both come."""
        return registry.current()

    def offer_to(self, owner: User, held: Limits = _NOTHING) -> None:
        """Lists the scopes, tools and models, and disables the scopes above the owner's ceiling."""
        offer_scopes(self.fields["scopes"], self.registry)
        offer_tools(self.fields["tools"], self.registry)
        offer_asking(self.fields["ask_first"], self.registry, held.ask_first, owner.ceiling)
        ids = sorted({*MediaModel.objects.values_list("pk", flat=True), *(held.models or ())})
        offer(self.fields["models"], [(model_id, model_id) for model_id in ids])
        above = [scope for scope in self.registry.scopes if scope not in owner.ceiling]
        whom = "your team" if "scopes" in owner.rules_from_team else "an admin"
        self.disable("scopes", above, f"Not allowed by {whom}")
        self.disable("tools", self.server_tools_outside(owner.ceiling), f"Not allowed by {whom}")
        barred = [
            m for m in ids if owner.allowed_models is not None and m not in owner.allowed_models
        ]
        self.disable("models", barred, "Not allowed")
        if not any(":" in scope for scope in owner.ceiling):
            del self.fields["new_tools"]

    def server_tools_outside(self, scopes: Collection[str]) -> list[str]:
        within = {*scopes, *BUILT_IN_SCOPES}
        return [name for name, tool in self.registry.tools.items() if tool.scope not in within]

    def disable(self, field: str, values: list[str], reason: str) -> None:
        self.fields[field].widget.unavailable = dict.fromkeys(values, reason)

    def limits(self) -> Limits:
        given = self.readable()
        scopes = self.registry.known_scopes(given.get("scopes", ()))
        ask_first = given.get("ask_first", []) if given.get("ask_some") else []
        if given.get("ask_deleting"):
            ask_first = [*ask_first, *filter(may_delete, scopes)]
        return Limits(
            scopes=scopes,
            tools=tuple(given.get("tools", ())) if given.get("limit_tools") else None,
            models=tuple(given.get("models", ())) if given.get("limit_models") else None,
            budget=given.get("budget"),
            budget_period=given.get("budget_period") or Period.MONTH.value,
            rate_limit=given.get("rate_limit"),
            addresses=given.get("addresses"),
            new_tools=given.get("new_tools", False),
            ask_first=tuple(dict.fromkeys(ask_first)),
            ask_above=given.get("ask_above"),
        )

    @property
    def asks_for_more(self) -> bool:
        return self.has_any(("ask_some", "ask_above"))

    @property
    def has_finer_limits(self) -> bool:
        return self.has_any(_FINER)
