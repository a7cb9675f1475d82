"""Models on fal, through its queue."""

import json
import re
from typing import Any
from uuid import UUID

import httpx2

from studio.core import outbound
from studio.generations.engines import (
    Job,
    MediaModel,
    Refusal,
    hosted,
    hosted_replies,
    remote,
    schemas,
)
from studio.generations.engines.failures import EngineFailure
from studio.generations.models import Authentication

_QUEUE, _SITE = "https://queue.fal.run", "https://fal.ai"
_NAME = re.compile(r"[\w-]+(/[\w-][\w.-]*)+", re.ASCII)
_LINKS = ("status_url", "response_url", "cancel_url")


class Fal(hosted.HostedEngine):
    label = "fal"
    defaults = {"url": _QUEUE, "auth": Authentication.KEY, **hosted.DEFAULTS}
    hints = {
        "remote_model": "As in its address on fal, like fal-ai/flux/schnell.",
        "options": hosted.OPTIONS_HINT,
    }
    usual_fields = {"prompt": "prompt", "image": "image_url", "count": "num_images"}

    def check_settings(self, model: MediaModel) -> None:
        _require_name(model)
        super().check_settings(model)

    def probe_path(self, model: MediaModel) -> str:
        # It has no path for the purpose, so this asks after a request that was never made.
        app = "/".join(model.remote_model.split("/")[:2])
        return f"{app}/requests/{UUID(int=0)}/status"

    def read_schema(self, model: MediaModel) -> dict[str, Any]:
        _require_name(model)
        # It is public, and on another host, so it is sent no secret.
        site = _SITE if model.url == _QUEUE else model.url
        with outbound.http_client(
            site, timeout=10, headers={"Accept-Encoding": "identity"}
        ) as http:
            address, query = (
                f"{site}/api/openapi/queue/openapi.json",
                {"endpoint_id": model.remote_model},
            )
            document = hosted_replies.read_document(http, address, params=query)
        with remote.reading_reply():
            posted = [path["post"] for path in document["paths"].values() if "post" in path]
            body = posted[0]["requestBody"]["content"]["application/json"]["schema"]
            return {"fields": schemas.fields_in(body, document)}

    def submit(self, job: Job, http: httpx2.Client, fields: dict[str, Any]) -> str:
        with remote.submit(job, http, job.model.remote_model, json=fields) as response:
            accepted = remote.json_of(job, response)
        with remote.reading_reply():
            # They are used as given, since they leave out part of the model's name.
            return json.dumps(
                {name: hosted_replies.own_url(http, accepted[name]) for name in _LINKS}
            )

    async def poll(self, http: httpx2.AsyncClient, remote_id: str) -> hosted.Poll:
        status, reply = await hosted_replies.ask(http, "GET", json.loads(remote_id)["status_url"])
        return hosted.Poll(ended=status >= 400 or reply.get("status") == "COMPLETED")

    async def request_stop(self, http: httpx2.AsyncClient, remote_id: str) -> bool:
        # Any other answer means only that a running job was signalled, and it may yet finish.
        _, reply = await hosted_replies.ask(http, "PUT", json.loads(remote_id)["cancel_url"])
        return reply.get("status") == "OK"

    def result_urls(self, job: Job, http: httpx2.Client) -> list[str] | None:
        links = {
            name: hosted_replies.own_url(http, url)
            for name, url in json.loads(job.remote_id).items()
        }
        status = remote.fetch(job, http, links["status_url"], remote.json_of)
        if status.get("status") != "COMPLETED":
            return None
        if error := status.get("error"):
            raise hosted_replies.failure_of(job.model, error)
        try:
            result = remote.fetch(job, http, links["response_url"], remote.json_of)
        except EngineFailure as failure:
            # Here a 500 is the model's own answer, and waiting will not change it.
            if failure.status == 500:
                raise EngineFailure(str(failure), failure.cause) from None
            raise
        with remote.reading_reply():
            urls = hosted_replies.urls_in(result, job.model.output)
            # In place of a flagged image it gives a black one.
            flagged = {
                n
                for n, is_flagged in enumerate(result.get("has_nsfw_concepts") or ())
                if is_flagged
            }
        if urls and not (urls := [url for n, url in enumerate(urls) if n not in flagged]):
            raise Refusal("The engine's safety check withheld the result. Try another prompt.")
        return urls


def _require_name(model: MediaModel) -> None:
    if not _NAME.fullmatch(model.remote_model):
        raise Refusal("Name the model as fal does, like fal-ai/flux/schnell.", field="remote_model")
