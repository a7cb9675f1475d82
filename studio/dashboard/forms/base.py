"""How every form is drawn, and how a flow's refusal finds its field."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator
from django.forms.renderers import TemplatesSetting

from studio.access.registry import Registry
from studio.errors import Refusal

PLAUSIBLE_TIME = (
    MinValueValidator(datetime(2000, 1, 1, tzinfo=UTC)),
    MaxValueValidator(datetime(3000, 1, 1, tzinfo=UTC)),
)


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


class Checkboxes(forms.CheckboxSelectMultiple):
    template_name = "forms/checkboxes.html"
    # The choices that cannot be ticked, each with the reason.
    unavailable: dict[str, str] = {}
    descriptions: dict[str, str] = {}
    # The choices that let a credential spend credits.
    spending: frozenset[str] = frozenset()

    def create_option(self, name: str, value: Any, *args: Any, **kwargs: Any) -> dict[str, Any]:
        option = super().create_option(name, value, *args, **kwargs)
        option["description"] = self.descriptions.get(value)
        option["unavailable"] = self.unavailable.get(value)
        option["spends"] = value in self.spending
        return option


def scopes_field(label: str = "Scopes", **details: Any) -> forms.MultipleChoiceField:
    """Returns a field without choices. Its form gives them with `offer_scopes`."""
    return forms.MultipleChoiceField(label=label, widget=Checkboxes, required=False, **details)


def offer_scopes(field: forms.Field, registry: Registry) -> None:
    offer(field, [(name, name) for name in registry.scopes])
    field.widget.descriptions = {name: scope.meaning for name, scope in registry.scopes.items()}
    field.widget.spending = frozenset(tool.scope for tool in registry.spending_tools)


def lines(rows: int) -> forms.Textarea:
    return forms.Textarea({"rows": rows, "spellcheck": "false", "class": "mono"})


def offer(field: Any, choices: list[tuple[Any, str]]) -> None:
    field.choices = choices
