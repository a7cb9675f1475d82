"""Which models are on offer, and the admin's changes to them."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError
from django.db import transaction

from studio.accounts.permissions import Actor, Permission
from studio.activity.events import record
from studio.core import crypto
from studio.credentials.principal import Principal
from studio.errors import Outdated, Refusal, quoted
from studio.generations import engines
from studio.generations.engines import workflows
from studio.generations.models import UNFINISHED, EngineHealth, Generation, MediaModel
from studio.generations.specs import LONGEST_PROMPT, MOST_INPUTS, Spec
from studio.notifications import outages
from studio.reasons import Reason
from studio.settings.origins import origin_of

LONGEST_TIME_LIMIT = 6 * 3600
HIGHEST_PRICE = 1_000_000
# The ids of the built-in models, and the names of their engines, which run on this machine.
BUILT_IN = ("qr-code", "svg-render", "image-resize", "image-vectorize", "speech")


@dataclass
class Listing:
    model: MediaModel

    @property
    def engine(self) -> engines.Engine:
        return engines.installed()[self.model.engine]

    @property
    def engine_label(self) -> str:
        engine = engines.installed().get(self.model.engine)
        return (engine.label or "Built in") if engine else self.model.engine

    @cached_property
    def spec(self) -> Spec:
        return self.engine.spec(self.model)

    @cached_property
    def problem(self) -> str:
        if self.model.engine not in engines.installed():
            return f"The engine {self.model.engine} is not installed."
        return self.engine.problem(self.model)

    @property
    def available(self) -> bool:
        return self.model.enabled and not self.problem

    @property
    def outage(self) -> EngineHealth | None:
        """Its health while its engine is down. It is still offered, as a check may be wrong."""
        health: EngineHealth | None = getattr(self.model, "health", None)
        return health if health and health.down_since and self.available else None


def outage_subject(model: MediaModel) -> str:
    return f"engine:{model.pk}"


class NoSuchModel(Refusal):
    def __init__(self, message: str) -> None:
        super().__init__(message, field="model", reason=Reason.MODEL)


def everything() -> list[Listing]:
    return [Listing(model) for model in MediaModel.objects.select_related("health")]


def offered(principal: Principal | None = None) -> list[Listing]:
    return [
        listing
        for listing in everything()
        if listing.available and (principal is None or principal.allows_model(listing.model.pk))
    ]


def require_allowed_to_owner(model_id: str, principal: Principal) -> None:
    bounds = principal.bounds
    if bounds.models is not None and model_id not in bounds.models:
        raise NoSuchModel(bounds.forbidding("models", f"the model {quoted(model_id)}"))


def require_allowed(model_id: str, principal: Principal) -> None:
    require_allowed_to_owner(model_id, principal)
    if not principal.allows_model(model_id):
        raise NoSuchModel(f"The model {quoted(model_id)} is not on this credential's model list.")


def find(model_id: str, principal: Principal | None = None) -> Listing:
    model_id = model_id.strip().lower()
    if principal:
        require_allowed(model_id, principal)
    for listing in map(Listing, MediaModel.objects.filter(pk=model_id)):
        if listing.available:
            return listing
    raise NoSuchModel(f"No model {quoted(model_id)} is available.")


def addable_engines() -> dict[str, engines.Engine]:
    return {name: engine for name, engine in engines.installed().items() if engine.label}


def check_url(url: str) -> None:
    # Any other query could hold a key, and the address is stored in clear.
    address = re.sub(r"\?api-version=[\w.-]+\Z", "", url)
    if not origin_of(address) or re.search(r"[\s?#]", address):
        raise Refusal(
            "The address must be an http or https URL, with no query but ?api-version=.",
            field="url",
        )
    if "@" in urlsplit(address).netloc:
        raise Refusal(
            "The address may not hold a password. Give user:password as the secret, and send it "
            "by Basic authentication.",
            field="url",
        )


def _check(model: MediaModel, engine: engines.Engine) -> None:
    try:
        model.clean_fields()
    except ValidationError as error:
        field, messages = next(iter(error.message_dict.items()))
        raise Refusal(f"{field}: {messages[0]}", field=field) from None
    if "url" in engine.settings:
        check_url(model.url)
    if model.output not in engine.outputs:
        raise Refusal(f"This engine makes {' or '.join(engine.outputs)}.", field="output")
    if model.secret_env and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", model.secret_env):
        raise Refusal("Give the name of the environment variable, in capitals, not its value.")
    ranges = {
        "credits": (0, HIGHEST_PRICE),
        "time_limit": (1, LONGEST_TIME_LIMIT),
        "concurrency": (1, engine.most_jobs),
    }
    if model.prompt_limit is not None:
        ranges["prompt_limit"] = (1, LONGEST_PROMPT)
    if model.most_inputs is not None:
        ranges["most_inputs"] = (1, MOST_INPUTS)
    for field, (low, high) in ranges.items():
        if not low <= getattr(model, field) <= high:
            raise Refusal(
                f"{field.replace('_', ' ').capitalize()} must be from {low} to {high:,}.",
                field=field,
            )
    engine.check_settings(model)


def secrets_cleared(before: MediaModel, after: MediaModel, new_secret: str) -> list[str]:
    """Returns words for each secret that saving would lose, because the host changes."""
    if origin_of(before.url) == origin_of(after.url):
        return []
    cleared = []
    if (before.encrypted_secret or before.secret_env) and not new_secret:
        cleared.append("its secret")
    if after.workflow == before.workflow != workflows.without_secrets(before.workflow):
        cleared.append("the keys inside its workflow")
    return cleared


def account_of(model: MediaModel) -> MediaModel | None:
    """Returns another model of the same hosted service whose secret this one can use."""
    others = MediaModel.objects.filter(engine=model.engine).exclude(pk=model.pk)
    at_origin = (each for each in others if origin_of(each.url) == origin_of(model.url))
    return next((each for each in at_origin if each.encrypted_secret or each.secret_env), None)


def sharing_secret(model: MediaModel) -> list[str]:
    """Returns the ids of the models at its hosted service that have its secret, or lack one too."""
    same = {name: getattr(model, name) for name in ("engine", "encrypted_secret", "secret_env")}
    found = MediaModel.objects.filter(**same)
    return [each.pk for each in found if origin_of(each.url) == origin_of(model.url)]


def _set_secret(
    before: MediaModel | None, model: MediaModel, secret: str, secret_env: str | None
) -> None:
    # Or whoever can edit the address could have the secret sent to themselves.
    if before and origin_of(before.url) != origin_of(model.url):
        model.encrypted_secret = model.secret_env = ""
        if model.workflow == before.workflow:
            model.workflow = workflows.without_secrets(model.workflow)
    if secret:
        model.encrypted_secret, model.secret_env = crypto.encrypt(secret), ""
    elif secret_env is not None:
        model.encrypted_secret, model.secret_env = "", secret_env


def _share_secret(before: MediaModel | None, model: MediaModel) -> None:
    """A model with no secret gets its account's, and a new one goes to all that had the old."""
    secret = {"encrypted_secret": model.encrypted_secret, "secret_env": model.secret_env}
    if not any(secret.values()):
        if other := account_of(model):
            model.encrypted_secret, model.secret_env = other.encrypted_secret, other.secret_env
    elif before and origin_of(before.url) == origin_of(model.url):
        MediaModel.objects.filter(pk__in=sharing_secret(before)).update(**secret)


def new_model(engine_name: str, **columns: Any) -> MediaModel:
    """Returns an unsaved model, with its engine's defaults for the columns that are not given."""
    engine = engines.installed().get(engine_name)
    given = {name: value for name, value in columns.items() if value not in (None, "")}
    return MediaModel(engine=engine_name, **{**(engine.defaults if engine else {}), **given})


@transaction.atomic
def save(
    actor: Actor,
    model: MediaModel,
    secret: str = "",
    as_read: MediaModel | None = None,
    secret_env: str | None = None,
) -> None:
    """Adds a model, or changes one that is still `as_read`.

    It keeps its secret, unless `secret` is a new one or `secret_env` names where to find it.
    """
    actor.require(Permission.MANAGE_MODELS)
    adding = model._state.adding
    model.pk, model.url = model.pk.strip().lower(), model.url.strip().rstrip("/")
    model.name = model.name or model.pk
    before = MediaModel.objects.select_for_update().filter(pk=model.pk).first()
    if adding and before:
        raise Refusal(f"A model named {model.pk} exists already.", field="id")
    if as_read and not adding and (before is None or _changes(as_read, before)):
        raise Outdated
    engine = (addable_engines() if adding else engines.installed()).get(model.engine)
    if engine is None:
        raise Refusal(f"No engine {quoted(model.engine)}. Use {', '.join(addable_engines())}.")
    _set_secret(before, model, secret, secret_env)
    _check(model, engine)
    if "remote_schema" in engine.settings:
        _share_secret(before, model)
    model.save()
    EngineHealth.objects.get_or_create(model=model)
    if before is None:
        summary = f"Added model {model.pk} at a price of {model.credits}"
        record(actor, "model.added", model.pk, summary)
    elif changed := _changes(before, model):
        record(actor, "model.changed", model.pk, f"Changed model {model.pk}: {', '.join(changed)}")


def _changes(before: MediaModel, after: MediaModel) -> list[str]:
    return [
        f"{name} to {value}" if isinstance(value, int) else name.removeprefix("encrypted_")
        for name in (field.attname for field in MediaModel._meta.fields)
        if (value := getattr(after, name)) != getattr(before, name)
    ]


@transaction.atomic
def remove(actor: Actor, model: MediaModel) -> None:
    actor.require(Permission.MANAGE_MODELS)
    if model.pk in BUILT_IN:
        raise Refusal("A built-in model can be turned off, but not removed.")
    if Generation.objects.filter(model_id=model.pk, status__in=UNFINISHED).exists():
        raise Refusal("This model has unfinished generations. Turn it off and let them end first.")
    record(actor, "model.removed", model.pk, f"Removed model {model.pk}")
    outages.forget(outage_subject(model))
    model.delete()
