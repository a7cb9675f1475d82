"""The form for one model. Its engine says which settings it shows."""

import copy
import json
from collections.abc import Sequence
from typing import Any

from django import forms

from studio.dashboard.forms.actions import ActionForm
from studio.dashboard.forms.base import lines, offer
from studio.dashboard.forms.edits import EditForm
from studio.dashboard.forms.secrets import SecretInput
from studio.dashboard.pages import Request
from studio.errors import Refusal
from studio.generations import catalog
from studio.generations.engines import Engine, choices, workflows
from studio.generations.models import Authentication, MediaModel

_ENGINE_SETTINGS = (
    "url",
    "secret",
    "auth",
    "remote_model",
    "needs_input",
    "sizes",
    "options",
    "workflow",
)
_COLUMNS = (
    *("id", "name", "description", "output", "credits", "concurrency", "time_limit", "enabled"),
    *("url", "auth", "remote_model", "needs_input"),
)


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
    needs_input = forms.BooleanField(label="It always edits an input image", required=False)
    workflow = forms.FileField(
        required=False, help_text="In ComfyUI choose Workflow, then Export (API)."
    )
    # Keeps a chosen file across a round trip, which a file input cannot.
    chosen_workflow = forms.CharField(required=False, widget=forms.HiddenInput)
    sizes = forms.CharField(
        required=False, help_text="Such as 1024x1024, 16:9=1344x768. Blank offers the usual ones."
    )
    options = forms.CharField(required=False, widget=lines(3))
    credits = forms.IntegerField(label="Price in credits", min_value=0)
    concurrency = forms.IntegerField(label="Simultaneous jobs", min_value=1)
    time_limit = forms.IntegerField(label="Time limit (seconds)", min_value=1)
    enabled = forms.BooleanField(label="Offer this model", required=False)

    outdated = "Its secret or workflow was changed after you opened this. Check it again."
    accept_label = "Save and clear"

    def __init__(self, request: Request, model: MediaModel, engine: Engine) -> None:
        initial = {name: getattr(model, name) for name in _COLUMNS}
        initial |= {
            "sizes": ", ".join(model.sizes),
            "options": choices.format_options(model.options),
        }
        initial |= {f"bind_{role}": binding for role, binding in model.bindings.items()}
        super().__init__(request, initial)
        self._model = model
        self._graph, self._workflow_error = model.workflow, ""
        for name in set(_ENGINE_SETTINGS).difference(engine.settings):
            del self.fields[name]
        for name, hint in engine.hints.items():
            self.fields[name].help_text = hint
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

    def _take_workflow(self) -> None:
        data: Any = self.draft or self.data
        try:
            if upload := self.files.get("workflow"):
                self._graph = workflows.read(upload.read(workflows.LARGEST_WORKFLOW + 1))
                data["chosen_workflow"] = json.dumps(
                    self._graph, separators=(",", ":"), ensure_ascii=False
                )
                guessed = workflows.guess_bindings(self._graph)
                for role in workflows.ROLES:
                    data[f"bind_{role}"] = guessed.get(role, "")
            elif chosen := data.get("chosen_workflow"):
                self._graph = workflows.read(chosen.encode())
        except Refusal as refusal:
            self._workflow_error = str(refusal)

    def _offer_bindings(self) -> None:
        for role, kind in workflows.ROLES.items() if self._graph else ():
            self.fields[f"bind_{role}"] = forms.ChoiceField(
                label=f"The {role} goes to",
                choices=[("", "Nowhere"), *workflows.inputs(self._graph, kind).items()],
                required=False,
            )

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
        bound = {role: given.get(f"bind_{role}") for role in workflows.ROLES}
        model.bindings = {role: binding for role, binding in bound.items() if binding}
        return model
