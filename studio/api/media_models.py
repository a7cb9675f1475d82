"""The catalog of models. It neither takes nor shows the name of a secret's variable."""

from copy import deepcopy
from functools import partial
from typing import Any, Literal

import orjson
from django.forms.models import model_to_dict
from ninja import Query, Router
from pydantic import BaseModel, Field

from studio.accounts.permissions import Actor
from studio.api import lookups
from studio.api.authentication import Request
from studio.api.fields import Input, Names, Number, optional
from studio.api.paging import Page, Paging, page_of
from studio.api.writes import Outcome, Written, write
from studio.core import crypto
from studio.credentials.models import CredentialQuerySet
from studio.errors import Refusal
from studio.flows import impact
from studio.generations import catalog, engines, hosted_setup
from studio.generations.engines import choices, workflow_roles, workflows
from studio.generations.models import MediaModel
from studio.ops.records import Record
from studio.settings.origins import origin_of

router = Router(tags=["Models"])
_OF_EVERY_ENGINE = (
    *("engine", "name", "description", "output"),
    *("credits", "enabled", "concurrency", "time_limit"),
)
# The fields that an engine lists among its settings under other names.
_SETTINGS = {
    "input_image": ("accepts_input", "needs_input"),
    "bindings": ("workflow", "remote_schema"),
}
_Role = Literal[
    "prompt",
    "image",
    "first_frame",
    "mask",
    "references",
    "audio",
    "width",
    "height",
    "aspect_ratio",
    "count",
    "seed",
]


class ModelFacts(BaseModel):
    id: str
    engine: str
    name: str
    description: str
    output: str
    credits: int
    enabled: bool
    concurrency: int
    time_limit: int
    url: str
    auth: str
    remote_model: str
    input_image: str
    sizes: list[str]
    size_fields: str
    prompt_limit: int | None
    most_inputs: int | None
    options: dict[str, list[str]]
    bindings: dict[str, list[str]]


class Model(ModelFacts):
    has_secret: bool
    has_workflow: bool = Field(description="A workflow can hold keys, so it is never shown.")
    problem: str = Field(description="Why it cannot run here, if so.")


class ModelSaved(Written[Model]):
    cleared: list[str] = Field(description="The secrets that a change of host has cleared.")
    warning: str = Field(description="Why a hosted model's inputs could not be read, if so.")


class ModelChanges(Input):
    engine: str = optional("Needed to add it, and then fixed. Such as openai, comfyui or fal.")
    name: str = optional()
    description: str = optional("Helps an assistant choose it.")
    output: Literal["image", "audio", "video"] = optional()
    credits: Number = optional("Its price.")
    enabled: bool = optional()
    concurrency: Number = optional("Simultaneous jobs.")
    time_limit: Number = optional("In seconds.")
    url: str = optional("Another host clears its secret, unless you give one too.")
    secret: str = optional("Never shown again.", max_length=4000)
    auth: Literal["bearer", "api-key", "key", "basic"] = optional("How the secret is sent.")
    remote_model: str = optional("The engine's name for it.")
    input_image: Literal["none", "optional", "required"] = optional()
    sizes: Names = optional("Such as 1024x1024. The first is the default.")
    size_fields: Literal["", "size", "width-height"] = optional()
    prompt_limit: Number | None = optional("In characters.")
    most_inputs: Number | None = optional("Images in one edit, with the mask.")
    options: dict[str, Names] = optional("Each option's values. The first is its default.")
    workflow: dict[str, Any] = optional("A ComfyUI workflow in the API format.")
    bindings: dict[_Role, Names] = optional("Overrides the inputs that were guessed.")


def _record(model: MediaModel) -> Record:
    return {field: getattr(model, field) for field in ModelFacts.model_fields} | {
        "has_secret": bool(model.encrypted_secret or model.secret_env),
        "has_workflow": bool(model.workflow),
        "problem": catalog.Listing(model).problem,
    }


def _stored(model_id: str) -> MediaModel | None:
    return MediaModel.objects.filter(pk=model_id.strip().lower()).first()


def _able_to_generate() -> CredentialQuerySet:
    return impact.holding(["generate"])


@router.get("/models", response=Page[Model])
def list_models(request: Request, query: Query[Paging]) -> Record:
    """Lists models, by id."""
    return page_of(MediaModel.objects.all(), ("pk",), query, lambda rows: map(_record, rows))


@router.get("/models/{id}", response=Model)
def get_model(request: Request, id: str) -> Record:
    """Gives one model."""
    return _record(lookups.one_of(MediaModel.objects.filter(pk=id.lower()), "model", id))


def _engine_for(before: MediaModel | None, body: ModelChanges) -> engines.Engine:
    """Returns the model's engine, and refuses a field that it would ignore."""
    if before and body.engine not in (None, before.engine):
        raise Refusal("A model's engine never changes. Remove it, or add another.", field="engine")
    usable = engines.installed() if before else catalog.addable_engines()
    if (engine := usable.get(before.engine if before else body.engine)) is None:
        raise Refusal(f"An engine is one of {', '.join(usable)}.", field="engine")
    for field in sorted(body.model_fields_set.difference(_OF_EVERY_ENGINE)):
        if not set(_SETTINGS.get(field, (field,))).intersection(engine.settings):
            raise Refusal(f"This model's engine has no setting {field}.", field=field)
    return engine


def _apply(body: ModelChanges, model: MediaModel) -> None:
    given, earlier_workflow = body.given(), model.workflow
    given.pop("bindings", None)
    given.pop("secret", None)
    if "sizes" in given:
        given["sizes"] = choices.parse_sizes(" ".join(body.sizes))
    if "options" in given:
        given["options"] = choices.parse_options(choices.format_options(body.options))
    if "workflow" in given:
        given["workflow"] = workflows.read(orjson.dumps(body.workflow))
    for column, value in given.items():
        setattr(model, column, value)
    if model.workflow != earlier_workflow:
        model.bindings = workflow_roles.guess(workflows.of(model))
    model.url = model.url.strip()


def _new_secret(before: MediaModel | None, model: MediaModel, secret: str) -> str:
    """Returns "" for the secret that it has and keeps, which encrypted anew would be a change."""
    kept = before and origin_of(before.url) == origin_of(model.url) and before.encrypted_secret
    return "" if kept and crypto.decrypt(kept) == secret else secret


def _before_and_after(model_id: str, body: ModelChanges) -> tuple[MediaModel | None, MediaModel]:
    before = _stored(model_id)
    engine = _engine_for(before, body)
    model = (
        deepcopy(before)
        if before
        else catalog.new_model(body.engine, id=model_id, output=engine.outputs[0])
    )
    _apply(body, model)
    return before, model


def _save(actor: Actor, model_id: str, body: ModelChanges, read: MediaModel | None) -> Record:
    """`read` is the same model, if its schema has just been read."""
    before, model = _before_and_after(model_id, body)
    if read:
        model.remote_schema, model.bindings = read.remote_schema, read.bindings
    bindings = model.bindings | body.given().get("bindings", {})
    if strange := bindings.keys() - hosted_setup.roles_of(model):
        raise Refusal(f"This model's engine has no role {min(strange)}.", field="bindings")
    model.bindings = {role: to for role, to in bindings.items() if to}
    secret = _new_secret(before, model, (body.secret or "").strip())
    workflow = model.workflow
    # A workflow that is sent keeps its keys, so only one that is not can lose them.
    moved = MediaModel(url=model.url, workflow={} if body.workflow else workflow)
    cleared = catalog.secrets_cleared(before, moved, secret) if before else []
    catalog.save(actor, model, secret, before)
    if body.workflow and model.workflow != workflow:
        # Saving under a new host took them out, since the workflow equals the stored one.
        model.workflow = workflow
        catalog.save(actor, model)
    changed = before is None or model_to_dict(before) != model_to_dict(model)
    return {"changed": changed, "result": _record(model), "cleared": cleared}


@router.put("/models/{id}", response=ModelSaved)
def put_model(request: Request, id: str, body: ModelChanges, dry_run: bool = False) -> Record:
    """Adds or changes a model, and reads a hosted one's inputs. A field that is left out stays."""
    # Before the write, whose lock a slow service must not hold.
    draft, unread = _before_and_after(id, body)[1], ""
    if read := hosted_setup.lacks_schema(draft) and draft:
        unread = hosted_setup.read_schema(request.actor, draft, (body.secret or "").strip())
    saving = partial(_save, request.actor, id, body, read or None)
    return write(saving, dry_run, _able_to_generate()) | {"warning": unread}


@router.delete("/models/{id}", response=Outcome)
def delete_model(request: Request, id: str, dry_run: bool = False) -> Record:
    """Removes a model, with its settings and secret. What it generated stays."""

    def change() -> Record:
        if model := _stored(id):
            catalog.remove(request.actor, model)
        return {"changed": model is not None}

    return write(change, dry_run, _able_to_generate())
