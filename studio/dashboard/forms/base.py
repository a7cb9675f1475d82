"""How every form is drawn, and how a flow's refusal finds its field."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, date, datetime
from typing import Any

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator
from django.forms.renderers import TemplatesSetting
from django.template.defaultfilters import pluralize

from studio.access.registry import Registry, memoized
from studio.dashboard.forms.checkboxes import Box, Checkboxes, CheckboxesField
from studio.errors import Refusal
from studio.notifications.kinds import TOPICS

PLAUSIBLE_TIME = (
    MinValueValidator(datetime(2000, 1, 1, tzinfo=UTC)),
    MaxValueValidator(datetime(3000, 1, 1, tzinfo=UTC)),
)
_PLAUSIBLE_DAY = (MinValueValidator(date(2000, 1, 1)), MaxValueValidator(date(3000, 1, 1)))


class Renderer(TemplatesSetting):
    form_template_name = "forms/form.html"
    field_template_name = "forms/field.html"


class Form(forms.Form):
    @contextmanager
    def showing_refusals(self) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            field = self.fields.get(refusal.field or "")
            visible = field is not None and not field.widget.is_hidden
            self.add_error(refusal.field if visible else None, str(refusal))

    def has_any(self, names: Iterable[str]) -> bool:
        """Returns whether any of these fields is filled in. A zero counts."""
        values = (self[name].value() for name in names)
        return any(value is not False and value not in (None, "", (), []) for value in values)

    def readable(self) -> dict[str, Any]:
        """Returns the valid values among those on the page, whether or not it has been sent."""
        values = {}
        for bound in self:
            value = bound.value()
            if not self.is_bound and isinstance(widget := bound.field.widget, Checkboxes):
                value = [each for each in value or () if each not in widget.unavailable]
            with suppress(forms.ValidationError):
                values[bound.name] = bound.field.clean(value)
        return values


def scopes_field(label: str = "Scopes", **details: Any) -> CheckboxesField:
    """Returns a field without choices. Its form gives them with `offer_scopes`."""
    return CheckboxesField(label=label, **details)


@memoized(1)
def _scope_groups(registry: Registry) -> dict[str, list[Box]]:
    counts = Counter(tool.scope for tool in registry.tools.values())
    spending = {tool.scope for tool in registry.spending_tools}
    groups: dict[str, list[Box]] = {}
    for scope in registry.scopes:
        server, colon, category = scope.partition(":")
        note = f"{counts[scope]} tool{pluralize(counts[scope])}" + ", priced" * (scope in spending)
        if colon:
            groups.setdefault(server, []).append(Box(scope, category, note))
    return groups


def offer_scopes(field: forms.Field, registry: Registry) -> None:
    offer(field, [(name, name) for name in registry.scopes])
    widget = field.widget
    widget.descriptions = {name: scope.meaning for name, scope in registry.scopes.items()}
    widget.spending = frozenset(tool.scope for tool in registry.spending_tools)
    widget.groups, widget.group_template = _scope_groups(registry), "forms/server_scopes.html"


@memoized(1)
def _tool_groups(registry: Registry) -> dict[str, list[Box]]:
    return {
        group: [Box(tool.name, tool.name) for tool in tools]
        for group, tools in registry.groups.items()
    }


def offer_tools(field: forms.Field, registry: Registry) -> None:
    offer(field, [(name, name) for name in registry.tools])
    widget = field.widget
    widget.groups, widget.group_template = _tool_groups(registry), "forms/server_tools.html"


def offer_topics(field: forms.Field, topics: Iterable[str]) -> None:
    offer(field, [(topic, TOPICS[topic]) for topic in topics])
    field.widget.template_name = "forms/topics.html"


def day_field(label: str, *, required: bool = True) -> forms.DateField:
    widget = forms.DateInput({"type": "date"}, "%Y-%m-%d")
    return forms.DateField(label=label, required=required, validators=_PLAUSIBLE_DAY, widget=widget)


def lines(rows: int) -> forms.Textarea:
    return forms.Textarea({"rows": rows, "spellcheck": "false", "class": "mono"})


def offer(field: Any, choices: list[tuple[Any, str]]) -> None:
    field.choices = choices
