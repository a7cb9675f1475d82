"""The base of the services that take a job into a queue of their own, and are asked after it."""

import asyncio
import base64
import mimetypes
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import httpx2

from studio.core import outbound
from studio.core.public_url import is_loopback
from studio.generations import time_limits
from studio.generations.engines import (
    Input,
    Job,
    MediaModel,
    Option,
    Order,
    Refusal,
    Spec,
    choices,
    hosted_replies,
    remote,
    schemas,
)
from studio.generations.engines.failures import EngineFailure, secret_of
from studio.generations.engines.schemas import Field, Fields
from studio.generations.job import Parked
from studio.generations.specs import (
    AUDIO,
    FIRST_FRAME,
    IMAGE,
    MASK,
    MOST_INPUTS,
    MOST_OUTPUTS,
    REFERENCES,
)

_INPUTS = {each.name: each for each in (IMAGE, FIRST_FRAME, MASK, AUDIO, REFERENCES)}
_LARGEST_SEED = 2**31 - 1
_SEED = Option(
    "seed",
    "Repeats an earlier result. Random by default.",
    "integer",
    0,
    _LARGEST_SEED,
    random=True,
)
# Of every hosted model, beside its service's own.
DEFAULTS = {"concurrency": 100, "time_limit": 3600}
OPTIONS_HINT = f"One a line, with the default first. {choices.OPEN_OPTIONS_HINT}"


class Poll(NamedTuple):
    # Whether it is over in any way, so that a worker should fetch its result or its error.
    ended: bool
    progress: int = 0


def fields_of(model: MediaModel) -> Fields:
    """Returns the fields of its schema, or none if that has not been read."""
    fields: Fields = model.remote_schema.get("fields", {})
    return fields


def _bound(model: MediaModel, role: str) -> Field:
    return fields_of(model).get(model.bindings[role][0], Field())


def _takes_a_list(model: MediaModel, name: str) -> bool:
    """Without a schema it goes by the name, since a list's is plural."""
    field = fields_of(model).get(name)
    return field["type"] == "files" if field else name.endswith(("s", "_input"))


def _image_leads_references(model: MediaModel) -> bool:
    """Many models take one list of images, the first of which is the one to edit."""
    return "references" in model.bindings and not model.bindings.keys() & {"image", "first_frame"}


def _inputs(model: MediaModel) -> Iterator[Input]:
    if leads := _image_leads_references(model):
        yield replace(IMAGE, required=_bound(model, "references").get("required", False))
    for role in (role for role in _INPUTS if role in model.bindings):
        names, field = model.bindings[role], _bound(model, role)
        place = replace(_INPUTS[role], required=field.get("required", False))
        if role != "references":
            yield place
            continue
        most = field.get("most", MOST_INPUTS) if _takes_a_list(model, names[0]) else len(names)
        if most := min(most - leads, MOST_INPUTS - 2):
            yield replace(place, most=most, required=place.required and not leads)


@contextmanager
def _parking_after_a_blip(job: Job) -> Iterator[None]:
    """Work that is paid for is asked for again, for as long as its time allows."""
    try:
        with remote.plain_errors():
            yield
    except EngineFailure as failure:
        may_pass = failure.status in (408, 429) or failure.status >= 500
        is_network = isinstance(failure.__cause__, httpx2.TransportError)
        if (may_pass or is_network) and not time_limits.is_given_up(job.model, job.sent_at):
            raise Parked from None
        raise


def _save(job: Job, http: httpx2.Client, url: str) -> None:
    with _parking_after_a_blip(job):
        remote.save_output(job, http, url)


def data_url(path: Path) -> str:
    encoded = base64.b64encode(path.read_bytes()).decode()
    return f"data:{mimetypes.guess_type(path)[0]};base64,{encoded}"


class HostedEngine(remote.RemoteEngine):
    """Its jobs are parked while they wait, and resumed by their id."""

    settings = ("url", "secret", "remote_model", "remote_schema", "prompt_limit", "options")
    outputs = ("image", "audio", "video")
    most_threads, most_jobs = 8, 10_000
    # The names of a model's fields, when its schema has not been read.
    usual_fields: Mapping[str, str] = {}

    @abstractmethod
    def read_schema(self, model: MediaModel) -> dict[str, Any]:
        """Asks the service what the model takes, and returns that for `remote_schema`."""

    @abstractmethod
    def submit(self, job: Job, http: httpx2.Client, fields: dict[str, Any]) -> str:
        """Starts the work, and returns what to ask after it by."""

    @abstractmethod
    def result_urls(self, job: Job, http: httpx2.Client) -> list[str] | None:
        """Returns where its outputs are, or None if it has not ended. It raises its failure."""

    @abstractmethod
    async def poll(self, http: httpx2.AsyncClient, remote_id: str) -> Poll: ...

    @abstractmethod
    async def request_stop(self, http: httpx2.AsyncClient, remote_id: str) -> bool:
        """Asks the service to stop it. Returns True only if it certainly has."""

    def file_value(self, job: Job, http: httpx2.Client, path: Path) -> str:
        return data_url(path)

    def spec(self, model: MediaModel) -> Spec:
        roles, fields, inputs = model.bindings, fields_of(model), tuple(_inputs(model))
        options = tuple(
            choices.offered(name, values, fields.get(name, Field()).get("description", ""))
            for name, values in model.options.items()
        )
        source = next((each.media for each in inputs if each.required), "text")
        most = _bound(model, "count").get("maximum", MOST_OUTPUTS) if "count" in roles else 1
        return Spec(
            f"{source}-to-{model.output}",
            "What to generate." if "prompt" in roles else "",
            model.prompt_limit or 10_000,
            aspect_ratios=tuple(schemas.ratios_of(_bound(model, "aspect_ratio")))
            if "aspect_ratio" in roles
            else (),
            options=((_SEED,) if "seed" in roles else ()) + options,
            inputs=inputs,
            most_outputs=min(int(most), MOST_OUTPUTS),
        )

    def problem(self, model: MediaModel) -> str:
        if not (model.secret_env or secret_of(model)):
            return f"It has no secret. Give your {self.label} account's key."
        taken = {*model.options, *(name for names in model.bindings.values() for name in names)}
        if lacking := [
            n for n, field in fields_of(model).items() if field.get("required") and n not in taken
        ]:
            return f"It needs {lacking[0]}. Give that a role, or make it an option."
        return super().problem(model)

    def check_settings(self, model: MediaModel) -> None:
        fields, taken = fields_of(model), dict.fromkeys(model.options, "an option")
        if fields and (unknown := model.options.keys() - fields.keys()):
            raise Refusal(f"The model has no input {min(unknown)}.", field="options")
        for role, name in (
            (role, name) for role, names in model.bindings.items() for name in names
        ):
            if role not in schemas.ROLES or (
                fields and name not in schemas.candidates(fields, role)
            ):
                raise Refusal(
                    f"The model has no input {name} for the {role}.", field=f"bind_{role}"
                )
            if taken.setdefault(name, f"the {role}") != f"the {role}":
                raise Refusal(
                    f"{name} cannot be {taken[name]} and the {role}.", field=f"bind_{role}"
                )
        if "seed" in model.bindings and "seed" in model.options:
            raise Refusal("Two options would have the same name.", field="options")
        if not model.bindings.keys() & {"prompt", *schemas.FILE_ROLES}:
            raise Refusal(
                "None of the model's inputs takes the prompt or a file.", field="bind_prompt"
            )

    def check_order(self, model: MediaModel, order: Order) -> None:
        for name in model.options.keys() - order.options.keys():
            if fields_of(model).get(name, Field()).get("required"):
                raise Refusal(f"This model needs the option {name}.", field=f"option_{name}")
        if "mask" in order.inputs and order.inputs[0] not in ("image", "first_frame"):
            raise Refusal("A mask needs an image to go with it.", field="mask")

    def _files(self, job: Job, http: httpx2.Client) -> dict[str, Any]:
        sent: dict[str, Any] = {}
        by_role = dict(job.inputs)
        if "image" in by_role and _image_leads_references(job.model):
            by_role["references"] = by_role.pop("image") + by_role.get("references", [])
        for role, paths in by_role.items():
            if not (names := job.model.bindings.get(role)):
                raise Refusal("The model has lost an input since this was ordered. Order it again.")
            mask = job.mask(transparent=False) if role == "mask" else None
            values = [self.file_value(job, http, path) for path in ([mask] if mask else paths)]
            if role != "references":
                sent |= dict.fromkeys(names, values[0])
            elif _takes_a_list(job.model, names[0]):
                sent[names[0]] = values
            else:
                sent |= dict(zip(names, values, strict=False))
        return sent

    def _fields(self, job: Job, http: httpx2.Client) -> dict[str, Any]:
        model, order, sent = job.model, job.order, self._files(job, http)
        by_role = {"prompt": order.prompt, "seed": order.options.get("seed"), "count": order.count}
        if order.aspect_ratio and "aspect_ratio" in model.bindings:
            by_role["aspect_ratio"] = schemas.ratios_of(_bound(model, "aspect_ratio")).get(
                order.aspect_ratio
            )
        for role, value in by_role.items():
            # A field that is only guessed at is left out, unless the order needs it.
            if value is not None and (role != "count" or order.count > 1 or fields_of(model)):
                sent |= dict.fromkeys(model.bindings.get(role, ()), value)
        for name in model.options.keys() & order.options.keys():
            is_text = fields_of(model).get(name, Field()).get("type") == "string"
            sent[name] = choices.as_sent(model.options[name], order.options[name], is_text=is_text)
        return sent

    def run(self, job: Job) -> None:
        job.may_request_cancel = True
        with remote.plain_errors(), remote.client(job.model, min(120, job.seconds_left)) as http:
            if not job.remote_id:
                job.submitting(self.submit(job, http, self._fields(job, http)))
                raise Parked
            with _parking_after_a_blip(job):
                urls = self.result_urls(job, http)
            if urls is None:
                raise Parked
            job.deliver_each(urls, partial(_save, job, http))

    def async_client(self, model: MediaModel) -> httpx2.AsyncClient:
        return httpx2.AsyncClient(
            base_url=model.url,
            headers={"Accept-Encoding": "identity", **remote.auth_headers(model)},
            verify=outbound.tls_context(),
            trust_env=not is_loopback(model.url),
            timeout=hosted_replies.POLL_SECONDS,
        )

    def stop(self, model: MediaModel, remote_id: str) -> None:
        async def ask() -> None:
            async with self.async_client(model) as http:
                await self.request_stop(http, remote_id)

        asyncio.run(ask())
