"""The fields that choose what asks first, for a credential, a rule or one tool."""

from collections.abc import Collection, Sequence
from typing import Any

from django import forms

from studio.access.registry import Registry, memoized
from studio.access.tool_spec import CATEGORIES, Answerer
from studio.credentials.limits import LARGEST_BUDGET
from studio.credentials.models import CredentialQuerySet
from studio.dashboard.forms.actions import ActionForm
from studio.dashboard.forms.base import offer
from studio.dashboard.forms.checkboxes import Box
from studio.dashboard.forms.edits import EditForm
from studio.dashboard.forms.effects import EffectsForm
from studio.dashboard.pages import Request, actor_of
from studio.flows import tool_approvals


def ask_above_field(label: str) -> forms.IntegerField:
    return forms.IntegerField(
        label=label,
        help_text="With 0, every call that costs anything asks.",
        min_value=0,
        max_value=LARGEST_BUDGET,
        required=False,
        widget=forms.NumberInput({"placeholder": "No price"}),
    )


def lead_answers_field() -> forms.BooleanField:
    return forms.BooleanField(
        label="A lead or an admin answers, and never the owner",
        help_text="For whatever a rule or a tool requires. What only an owner chose, they answer.",
        required=False,
    )


@memoized(1)
def _groups(registry: Registry) -> dict[str, list[Box]]:
    return {
        group: [
            *(
                Box(scope, f"all of {scope}")
                for scope in (f"{group}:{c}" for c in CATEGORIES)
                if scope in registry.scopes
            ),
            *(Box(tool.name, tool.name) for tool in tools),
        ]
        for group, tools in registry.groups.items()
    }


@memoized(1)
def _choices(registry: Registry) -> dict[str, str]:
    """`generate` is both a tool and a scope, and means the scope."""
    scopes = {scope: f"all of {scope}" for scope in registry.scopes}
    return scopes | {name: name for name in registry.tools if name not in scopes}


def offer_asking(
    field: forms.Field,
    registry: Registry,
    held: Sequence[str],
    within: Collection[str] | None = None,
) -> None:
    """Offers each scope and tool, and what is `held` though it has gone.

    A server's are hidden unless their scope is `within` these, or they are held.
    """
    choices = _choices(registry)
    offer(field, [*choices.items(), *((name, name) for name in held if name not in choices)])
    widget = field.widget
    widget.groups, widget.group_template = _groups(registry), "forms/server_tools.html"
    if within is not None:
        reachable = {*within, *held}
        reachable |= {name for name, tool in registry.tools.items() if tool.scope in reachable}
        boxes = (box.value for group in widget.groups.values() for box in group)
        widget.unavailable = {name: "" for name in boxes if name not in reachable}


class ToolApprovalForm(EditForm, EffectsForm, ActionForm):
    """For any tool, a built-in one too."""

    approval = forms.ChoiceField(
        label="Ask first, for everyone",
        choices=[
            ("", "No"),
            (Answerer.OWNER.value, "Yes: the credential's owner answers"),
            (Answerer.LEAD.value, "Yes: a lead or an admin answers"),
        ],
        help_text="Each call then waits until a person has approved it.",
        required=False,
    )

    def __init__(self, request: Request, name: str, stored: dict[str, Any] | None = None) -> None:
        self.name = name
        super().__init__(
            request, {**(stored or {}), "approval": tool_approvals.required_for(name) or ""}
        )

    def touched(self) -> CredentialQuerySet:
        return tool_approvals.credentials_with(self.name)

    def save(self) -> None:
        chosen = self.cleaned_data["approval"]
        tool_approvals.require(
            actor_of(self.request), self.name, Answerer(chosen) if chosen else None
        )
