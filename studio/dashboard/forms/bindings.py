"""The field in which an admin ticks the inputs of a workflow that take one part of a job."""

from typing import Any

from django import forms

from studio.generations.engines import workflow_roles
from studio.generations.engines.workflow_graph import Workflow


class BindingCheckboxes(forms.CheckboxSelectMultiple):
    """Shows the ticked and the guessed inputs, and folds the many others away."""

    template_name = "forms/bindings.html"

    def __init__(self, workflow: Workflow, guessed: list[str]) -> None:
        super().__init__()
        self._workflow, self._guessed = workflow, guessed

    def get_context(self, name: str, value: Any, attrs: Any) -> dict[str, Any]:
        context = super().get_context(name, value, attrs)
        context |= {"likely": [], "others": []}
        for _, [option], _ in context["widget"]["optgroups"]:
            option["sample"] = self._workflow.excerpt(option["value"])
            likely = option["selected"] or option["value"] in self._guessed
            context["likely" if likely else "others"].append(option)
        return context


def binding_field(workflow: Workflow, role: str, guessed: list[str]) -> forms.MultipleChoiceField:
    return forms.MultipleChoiceField(
        label=f"The {role} goes to",
        choices=[
            (each, workflow.label(each)) for each in workflow_roles.candidates(workflow, role)
        ],
        widget=BindingCheckboxes(workflow, guessed),
        required=False,
    )
