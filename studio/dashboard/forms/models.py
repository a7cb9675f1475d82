"""The form for one model. Its engine says which settings it shows."""

import copy
import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from django import forms

from studio.dashboard.forms.actions import ActionForm
from studio.dashboard.forms.base import lines, offer
from studio.dashboard.forms.bindings import binding_field
from studio.dashboard.forms.edits import EditForm
from studio.dashboard.forms.secrets import SecretInput
from studio.dashboard.pages import Request
from studio.errors import Refusal
from studio.generations import catalog
from studio.generations.engines import Engine, choices, workflow_roles, workflows
from studio.generations.engines.workflow_graph import Workflow
from studio.generations.engines.workflow_roles import ROLES, Bindings, Sample
from studio.generations.models import Authentication, MediaModel, SizeFields

_ENGINE_FIELDS = (
    *("url", "secret", "auth", "remote_model", "input_image"),
    *("most_inputs", "sizes", "size_fields", "prompt_limit", "options", "workflow"),
)
_COLUMNS = (
    *("id", "name", "description", "output", "credits", "concurrency", "time_limit", "enabled"),
    *("url", "auth", "remote_model", "input_image", "size_fields", "prompt_limit", "most_inputs"),
)
# The settings that share one field, and the choice that each adds to it.
_INPUT_CHOICES = {
    "accepts_input": ("optional", "Optional: it draws, or edits an image"),
    "needs_input": ("required", "Required: it always edits an image"),
}


def _field_of(setting: str) -> str:
    return "input_image" if setting in _INPUT_CHOICES else setting


class ModelForm(EditForm, ActionForm):
    id = forms.SlugField(
        label="Id",
        max_length=60,
        help_text="What assistants pass as modelId.",
        error_messages={"invalid": "Use letters, digits, hyphens or underscores."},
    )
    name = forms.CharField(max_length=100, required=False)
    description = forms.CharField(
        max_length=500,
        required=False,
        help_text="Assistants read this when they choose a model.",
        widget=forms.Textarea({"rows": 2}),
    )
    output = forms.ChoiceField()
    url = forms.CharField(label="Address", max_length=500)
    secret = forms.CharField(
        required=False,
        max_length=4000,
        widget=SecretInput,
        help_text="It is never shown again, and a new host clears it.",
    )
    auth = forms.ChoiceField(label="Send the secret as", choices=Authentication.choices)
    remote_model = forms.CharField(label="Name on the engine", max_length=200, required=False)
    input_image = forms.ChoiceField()
    most_inputs = forms.IntegerField(
        label="Images in one edit",
        min_value=1,
        required=False,
        help_text="With 2 it takes a mask, and with more, references. Blank takes what is usual.",
    )
    workflow = forms.FileField(
        required=False, help_text="In ComfyUI choose Workflow, then Export (API)."
    )
    # Keeps the uploaded workflow when the form is shown again, which a file input cannot do.
    chosen_workflow = forms.CharField(required=False, widget=forms.HiddenInput)
    sizes = forms.CharField(
        required=False, help_text="Such as 1024x1024, 16:9=1344x768. Blank offers the usual ones."
    )
    size_fields = forms.ChoiceField(
        label="Send the size as",
        choices=[("", "What is usual at this address"), *SizeFields.choices],
        required=False,
    )
    prompt_limit = forms.IntegerField(
        label="Longest prompt",
        min_value=1,
        required=False,
        help_text="In characters. Blank takes the model's usual limit.",
    )
    options = forms.CharField(required=False, widget=lines(3))
    credits = forms.IntegerField(label="Price in credits", min_value=0)
    concurrency = forms.IntegerField(label="Simultaneous jobs", min_value=1)
    time_limit = forms.IntegerField(min_value=1, help_text="In seconds.")
    enabled = forms.BooleanField(label="Offer this model", required=False)

    outdated = "Its secret or workflow was changed after you opened this. Check it again."
    accept_label = "Save and clear"
    # Why what the model takes could not be read from its engine.
    unread = ""

    def __init__(self, request: Request, model: MediaModel, engine: Engine) -> None:
        initial = {name: getattr(model, name) for name in _COLUMNS}
        initial |= {
            "sizes": ", ".join(model.sizes),
            "options": choices.format_options(model.options),
        }
        super().__init__(request, initial | self._stored_parts(model))
        self._model = model
        self._graph, self._workflow_error = model.workflow, ""
        inputs = [choice for name, choice in _INPUT_CHOICES.items() if name in engine.settings]
        offer(self.fields["input_image"], [("none", "None"), *inputs])
        for name in set(_ENGINE_FIELDS).difference(map(_field_of, engine.settings)):
            del self.fields[name]
        for name, hint in engine.hints.items():
            self.fields[_field_of(name)].help_text = hint
        if "secret" in self.fields and (model.secret_env or model.encrypted_secret):
            held = f"It comes from {model.secret_env}" if model.secret_env else "A secret is stored"
            self.fields["secret"].help_text = f"{held}. Blank keeps that, unless the host changes."
        if not model._state.adding:
            del self.fields["id"]
        offer(self.fields["output"], [(kind, kind.capitalize()) for kind in engine.outputs])
        if len(engine.outputs) == 1:
            del self.fields["output"]
            model.output = engine.outputs[0]
        if "workflow" in self.fields:
            self._take_workflow()
            self._offer_bindings()

    def _stored_parts(self, model: MediaModel) -> dict[str, Any]:
        """Returns the values of the fields that depend on what the model takes."""
        return {f"bind_{role}": model.bindings.get(role, []) for role in ROLES}

    def _take_workflow(self) -> None:
        data: Any = self.draft or self.data
        try:
            if upload := self.files.get("workflow"):
                self._graph = workflows.read(upload.read(workflows.LARGEST_WORKFLOW + 1))
                data["chosen_workflow"] = json.dumps(
                    self._graph, separators=(",", ":"), ensure_ascii=False
                )
                guessed = workflow_roles.guess(self._workflow())
                for role in ROLES:
                    data.setlist(f"bind_{role}", guessed.get(role, []))
            elif chosen := data.get("chosen_workflow"):
                self._graph = workflows.read(chosen.encode())
        except Refusal as refusal:
            self._workflow_error = str(refusal)

    def _workflow(self) -> Workflow:
        """Returns the workflow with the output and options that are on the page."""
        output = self["output"].value() if "output" in self.fields else self._model.output
        return Workflow(self._graph, output, self._options())

    def _options(self) -> dict[str, list[str]]:
        with suppress(Refusal):
            if "options" in self.fields:
                return choices.parse_options(self["options"].value() or "")
        return {}

    def _offer_bindings(self) -> None:
        if self._graph:
            workflow = self._workflow()
            guessed = workflow_roles.guess(workflow)
            for role in ROLES:
                self.fields[f"bind_{role}"] = binding_field(workflow, role, guessed.get(role, []))

    def _bound(self) -> Bindings:
        """Returns the ticked bindings in their stored order, so that saving again is no change."""
        ticked = {field.name.removeprefix("bind_"): field.value() for field in self.bindings}
        stored = self._model.bindings
        return {
            role: stored[role] if set(inputs) == set(stored.get(role, ())) else inputs
            for role, inputs in ticked.items()
            if inputs
        }

    @property
    def samples(self) -> list[Sample]:
        return workflow_roles.samples(self._workflow(), self._bound(), self._options())

    @property
    def bindings(self) -> list[forms.BoundField]:
        return [field for field in self if field.name.startswith("bind_")]

    def clean_workflow(self) -> None:
        if self._workflow_error:
            raise forms.ValidationError(self._workflow_error)

    def shows(self) -> object:
        return [self._model.encrypted_secret, self._model.secret_env, self._model.workflow]

    def check(self) -> None:
        self.changed_model()

    def cleared(self) -> str:
        """Names the secrets that saving would clear, if any."""
        secret = self.cleaned_data.get("secret", "")
        return " and ".join(catalog.secrets_cleared(self._model, self.changed_model(), secret))

    def warnings(self) -> Sequence[str]:
        cleared = self.cleared()
        rule = "A secret goes only to the host that it was entered for."
        return [f"Changing its host clears {cleared}. {rule}"] if cleared else []

    def changed_model(self) -> MediaModel:
        given, model = self.cleaned_data, copy.deepcopy(self._model)
        for name in given.keys() & _COLUMNS:
            setattr(model, name, given[name])
        model.sizes = choices.parse_sizes(given.get("sizes", ""))
        model.options = choices.parse_options(given.get("options", ""))
        model.workflow = self._graph
        model.bindings = self._bound()
        return model
