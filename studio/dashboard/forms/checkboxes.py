"""Checkboxes for scopes, tools and models, which stay quick and clear with hundreds of choices."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from django import forms
from django.template.loader import render_to_string


class Box(NamedTuple):
    value: str
    label: str
    note: str = ""
    checked: bool = False
    disabled: bool = False


@lru_cache(maxsize=512)
def _group_html(template: str, name: str, group: str, boxes: tuple[Box, ...]) -> str:
    ticked = sum(box.checked for box in boxes)
    return render_to_string(
        template, {"name": name, "group": group, "boxes": boxes, "ticked": ticked}
    )


class Checkboxes(forms.CheckboxSelectMultiple):
    template_name = "forms/checkboxes.html"
    # The choices that cannot be ticked, each with the reason.
    unavailable: dict[str, str] = {}
    descriptions: dict[str, str] = {}
    # The choices that let a credential spend credits.
    spending: frozenset[str] = frozenset()
    # The choices that are drawn by their server, with `group_template`, after the others.
    groups: Mapping[str, Sequence[Box]] = {}
    group_template = ""

    def create_option(self, name: str, value: Any, *args: Any, **kwargs: Any) -> dict[str, Any]:
        option = super().create_option(name, value, *args, **kwargs)
        option["description"] = self.descriptions.get(value)
        option["unavailable"] = self.unavailable.get(value)
        option["spends"] = value in self.spending
        return option

    def get_context(self, name: str, value: Any, attrs: dict[str, Any] | None) -> dict[str, Any]:
        grouped = {box.value for boxes in self.groups.values() for box in boxes}
        everything = self.choices
        self.choices = [choice for choice in everything if choice[0] not in grouped]
        context = super().get_context(name, value, attrs)
        self.choices, ticked, drawn = everything, set(value or ()), []
        for group, boxes in self.groups.items():
            states = tuple(
                Box(*box[:3], box.value in ticked, box.value in self.unavailable) for box in boxes
            )
            if not all(box.disabled for box in states):
                drawn.append(_group_html(self.group_template, name, group, states))
        return context | {"groups": drawn, "hidden_groups": len(self.groups) - len(drawn)}


class CheckboxesField(forms.MultipleChoiceField):
    widget = Checkboxes

    def __init__(self, **details: Any) -> None:
        super().__init__(required=False, **details)

    @cached_property
    def _values(self) -> set[str]:
        choices: Iterable[Any] = self.widget.choices
        return {value for value, _ in choices}

    def valid_value(self, value: Any) -> bool:
        # Django searches the choices for each value, which is slow with hundreds of both.
        return value in self._values
