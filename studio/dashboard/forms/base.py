"""How every form is drawn, and how a flow's refusal finds its field."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator
from django.forms.renderers import TemplatesSetting

from studio.errors import Refusal
from studio.scopes import BUILT_IN_SCOPES, MEANINGS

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

    def create_option(self, name: str, value: Any, *args: Any, **kwargs: Any) -> dict[str, Any]:
        option = super().create_option(name, value, *args, **kwargs)
        option["description"] = self.descriptions.get(value)
        option["unavailable"] = self.unavailable.get(value)
        return option


class ScopeCheckboxes(Checkboxes):
    descriptions = MEANINGS


def scopes_field(label: str = "Scopes", **details: Any) -> forms.MultipleChoiceField:
    choices = [(scope, scope) for scope in BUILT_IN_SCOPES]
    return forms.MultipleChoiceField(
        label=label, choices=choices, widget=ScopeCheckboxes, required=False, **details
    )


def lines(rows: int) -> forms.Textarea:
    return forms.Textarea({"rows": rows, "spellcheck": "false", "class": "mono"})


def offer(field: Any, choices: list[tuple[Any, str]]) -> None:
    field.choices = choices
