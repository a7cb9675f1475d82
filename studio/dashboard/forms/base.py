"""How every form is drawn, and how a flow's refusal finds its field."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from uuid import uuid4

from django import forms
from django.forms.renderers import TemplatesSetting

from studio.errors import Refusal
from studio.scopes import ALL_SCOPES, MEANINGS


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
        """The fields that are valid so far, for filters and live previews."""
        self.is_valid()
        return getattr(self, "cleaned_data", {})


class OnceOnly(Form):
    """Carries an id, so that sending it twice acts once."""

    form_id = forms.UUIDField(widget=forms.HiddenInput, initial=uuid4)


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
    choices = [(scope, scope) for scope in ALL_SCOPES]
    return forms.MultipleChoiceField(
        label=label, choices=choices, widget=ScopeCheckboxes, required=False, **details
    )


def lines(rows: int) -> forms.Textarea:
    return forms.Textarea({"rows": rows, "spellcheck": "false", "class": "mono"})


def offer(field: Any, choices: list[tuple[Any, str]]) -> None:
    field.choices = choices
