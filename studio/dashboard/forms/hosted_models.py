"""The form for a hosted model, whose roles and options come from its own input schema."""

from copy import deepcopy
from typing import Any

from django import forms
from django.core import signing

from studio.dashboard.forms.models import ModelForm
from studio.dashboard.pages import Request, actor_of
from studio.dashboard.submit_once import wants_preview
from studio.errors import Refusal
from studio.generations import catalog, hosted_setup
from studio.generations.engines import Engine, choices, schemas
from studio.generations.engines.hosted import fields_of
from studio.generations.engines.workflow_roles import Bindings
from studio.generations.models import MediaModel

_SALT = "remote schema"


def _parts_of(model: MediaModel) -> dict[str, Any]:
    """Returns the value of each role's field, and of each option's two."""
    parts: dict[str, Any] = {f"role_{r}": model.bindings.get(r, [""])[0] for r in schemas.ROLES}
    for name, field in fields_of(model).items():
        if values := model.options.get(name) or schemas.option_values(field):
            parts |= {f"offer_{name}": name in model.options, f"values_{name}": ", ".join(values)}
    return parts


class HostedModelForm(ModelForm):
    # Keeps a schema that was read for this page, and is not saved yet.
    chosen_schema = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, request: Request, model: MediaModel, engine: Engine) -> None:
        super().__init__(request, model, engine)
        self.fields["remote_model"].required = True
        if model._state.adding and catalog.account_of(model):
            self.fields[
                "secret"
            ].help_text = f"Blank uses that of your other {engine.label} models."
        elif others := ", ".join(
            each for each in catalog.sharing_secret(model) if each != model.pk
        ):
            self.fields["secret"].help_text += f" A new one is for {others} too."
        self._described = deepcopy(model)
        if data := self.draft or self.data:
            self._take_schema(data)
        self._offer_parts()

    def _stored_parts(self, model: MediaModel) -> dict[str, Any]:
        return _parts_of(model)

    def _take_schema(self, data: Any) -> None:
        """Reads it when the admin asks, and when the form is sent without it."""
        model = self._described
        for name in ("url", "remote_model", "output"):
            setattr(model, name, data.get(name, "").strip())
        if chosen := data.get("chosen_schema"):
            try:
                model.remote_schema = signing.loads(chosen, salt=_SALT)
            except signing.BadSignature:
                model.remote_schema = {}
        asked = wants_preview(self.request) or hosted_setup.lacks_schema(model)
        if not (asked and self.is_bound and model.remote_model):
            return
        was_shown = not hosted_setup.lacks_schema(model)
        try:
            self.unread = hosted_setup.read_schema(
                actor_of(self.request), model, self["secret"].value() or ""
            )
        except Refusal as refusal:
            self.unread = str(refusal)
            return
        data["chosen_schema"] = signing.dumps(model.remote_schema, salt=_SALT, compress=True)
        for name, value in _parts_of(model).items():
            # What was chosen on the page stays, unless it was for another model.
            if not was_shown or (name not in data and not name.startswith("offer_")):
                data[name] = "" if value is False else value

    def _offer_parts(self) -> None:
        if not (fields := fields_of(self._described)):
            return
        del self.fields["options"]
        for role in schemas.ROLES:
            if names := schemas.candidates(fields, role):
                self.fields[f"role_{role}"] = forms.ChoiceField(
                    label=role.replace("_", " ").capitalize(),
                    choices=[("", "Nowhere"), *zip(names, names, strict=True)],
                    required=False,
                )
        parts = _parts_of(self._described)
        for name, field in fields.items():
            if f"values_{name}" in parts:
                self.fields[f"offer_{name}"] = forms.BooleanField(
                    label=name, help_text=field["description"], required=False
                )
                self.fields[f"values_{name}"] = forms.CharField(
                    label=f"Values of {name}",
                    required=False,
                    widget=forms.TextInput({"class": "mono"}),
                )

    @property
    def roles(self) -> list[forms.BoundField]:
        return [field for field in self if field.name.startswith("role_")]

    @property
    def offers(self) -> list[tuple[forms.BoundField, forms.BoundField]]:
        """For each input that could be an option and has no role, its box and its values."""
        names = (name.removeprefix("offer_") for name in self.fields if name.startswith("offer_"))
        taken = {field.value() for field in self.roles}
        return [
            (self[f"offer_{name}"], self[f"values_{name}"])
            for name in names
            if name not in taken or self[f"offer_{name}"].value()
        ]

    def _bound(self) -> Bindings:
        if not self.roles:
            return dict(self._described.bindings)
        chosen = {field.name.removeprefix("role_"): field.value() for field in self.roles}
        # The command line can give a role several inputs, of which the page shows the first.
        stored = {(role, names[0]): names for role, names in self._model.bindings.items()}
        return {role: stored.get((role, name), [name]) for role, name in chosen.items() if name}

    def changed_model(self) -> MediaModel:
        model = super().changed_model()
        model.remote_schema = self._described.remote_schema
        if model.remote_schema and hosted_setup.lacks_schema(model):
            raise Refusal(self.unread, field="remote_model")
        for box, values in self.offers:
            try:
                model.options |= choices.parse_options(
                    f"{box.label} = {values.value() or ''}" * box.value()
                )
            except Refusal as refusal:
                raise Refusal(str(refusal), field=values.name) from None
        return model
