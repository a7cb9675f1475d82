"""Reads a hosted model's schema for an admin, and guesses its roles from it."""

from copy import copy

from studio.accounts.permissions import Actor, Permission
from studio.core import crypto
from studio.errors import Refusal
from studio.generations import catalog, engines
from studio.generations.engines import schemas, workflow_roles
from studio.generations.engines.hosted import HostedEngine, fields_of
from studio.generations.models import MediaModel
from studio.settings.origins import origin_of


def engine_of(model: MediaModel) -> HostedEngine | None:
    engine = engines.installed().get(model.engine)
    return engine if isinstance(engine, HostedEngine) else None


def roles_of(model: MediaModel) -> tuple[str, ...]:
    return schemas.ROLES if engine_of(model) else workflow_roles.ROLES


def _with_secret(model: MediaModel, secret: str) -> MediaModel:
    """Returns a copy with the secret that saving would give it, and so none of another host's."""
    asking, before = copy(model), MediaModel.objects.filter(pk=model.pk).first()
    asking.url = model.url.strip().rstrip("/")
    catalog.check_url(asking.url)
    if before and origin_of(before.url) != origin_of(asking.url):
        asking.encrypted_secret = asking.secret_env = ""
    if secret:
        asking.encrypted_secret, asking.secret_env = crypto.encrypt(secret), ""
    elif not (asking.encrypted_secret or asking.secret_env) and (
        other := catalog.account_of(asking)
    ):
        asking.encrypted_secret, asking.secret_env = other.encrypted_secret, other.secret_env
    return asking


def lacks_schema(model: MediaModel) -> bool:
    """Returns whether it is a hosted model whose schema is unread, or is another model's."""
    return engine_of(model) is not None and model.remote_schema.get("of") != model.remote_model


def read_schema(actor: Actor, model: MediaModel, secret: str = "") -> str:
    """Gives an unsaved model its schema, and keeps or guesses each role. Returns why not, or "".

    If it has none and that cannot be read, it gets the service's usual names, and can be saved.
    """
    actor.require(Permission.MANAGE_MODELS)
    if (engine := engine_of(model)) is None:
        return ""
    asking = _with_secret(model, secret)
    try:
        model.remote_schema = engine.read_schema(asking) | {"of": model.remote_model}
    except Refusal as refusal:
        words = f"Its inputs could not be read. {refusal}"
        if model.remote_schema and lacks_schema(model):
            # Its roles and options are for the earlier model, and a typo must not lose them.
            raise Refusal(words, field="remote_model") from None
        usual = {"prompt": True, "count": model.output == "image", "image": model.accepts_input}
        guessed = {role: [engine.usual_fields[role]] for role in usual if usual[role]}
        model.bindings = model.bindings or guessed
        return words
    fields = fields_of(model)
    kept = {
        r: to for r, to in model.bindings.items() if set(to) <= set(schemas.candidates(fields, r))
    }
    taken = {*model.options, *(name for names in kept.values() for name in names)}
    free = {name: field for name, field in fields.items() if name not in taken}
    model.bindings = schemas.guess(free, model.output) | kept
    return ""
