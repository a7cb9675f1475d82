"""Models on Replicate, through its predictions."""

import json
import mimetypes
import re
from pathlib import Path
from typing import Any

import httpx2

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

_NAME = re.compile(r"(?P<model>[\w-]+/[\w-][\w.-]*)(:(?P<version>\w+))?", re.ASCII)
_UNDER_WAY, _STOPPED = ("starting", "processing"), ("canceled", "aborted")
# Replicate asks that a larger file be uploaded, and not sent in the request.
_LARGEST_DATA_URL = 2**18
# Models draw a progress bar in their log, as in " 42%|####  | 21/50".
_PROGRESS_BAR = re.compile(r"(\d{1,3})%\s*\|")


def _name_of(model: MediaModel) -> re.Match[str]:
    if (name := _NAME.fullmatch(model.remote_model)) is None:
        words = "Name the model as Replicate does: owner/name, or owner/name:version."
        raise Refusal(words, field="remote_model")
    return name


def _path(model: MediaModel, rest: str) -> str:
    return rest if model.url.endswith("/v1") else f"v1/{rest}"


class Replicate(hosted.HostedEngine):
    label = "Replicate"
    defaults = {"url": "https://api.replicate.com", **hosted.DEFAULTS}
    hints = {
        "remote_model": "Like black-forest-labs/flux-schnell. Add :version to pin one.",
        "options": hosted.OPTIONS_HINT,
    }
    usual_fields = {"prompt": "prompt", "image": "image", "count": "num_outputs"}

    def check_settings(self, model: MediaModel) -> None:
        _name_of(model)
        super().check_settings(model)

    def probe_path(self, model: MediaModel) -> str:
        return _path(model, "account")

    def read_schema(self, model: MediaModel) -> dict[str, Any]:
        name = _name_of(model)
        version = f"/versions/{name['version']}" if name["version"] else ""
        with remote.client(model, 10) as http:
            found = hosted_replies.read_document(
                http, _path(model, f"models/{name['model']}{version}")
            )
        with remote.reading_reply():
            found = found if version else found["latest_version"]
            document = found["openapi_schema"]
            fields = schemas.fields_in(document["components"]["schemas"]["Input"], document)
            return {"fields": fields, "version": str(found["id"])}

    def file_value(self, job: Job, http: httpx2.Client, path: Path) -> str:
        if path.stat().st_size <= _LARGEST_DATA_URL:
            return hosted.data_url(path)
        with path.open("rb") as file:
            content = {"content": (path.name, file, mimetypes.guess_type(path)[0])}
            stored = remote.fetch(
                job, http, _path(job.model, "files"), remote.json_of, "POST", files=content
            )
        with remote.reading_reply():
            return str(stored["urls"]["get"])

    def _predict(self, job: Job, http: httpx2.Client, path: str, body: dict[str, Any]) -> str:
        with remote.submit(job, http, _path(job.model, path), json=body) as response:
            prediction = remote.json_of(job, response)
        with remote.reading_reply():
            return json.dumps(
                {n: hosted_replies.own_url(http, prediction["urls"][n]) for n in ("get", "cancel")}
            )

    def submit(self, job: Job, http: httpx2.Client, fields: dict[str, Any]) -> str:
        name = _name_of(job.model)
        version = name["version"] or job.model.remote_schema.get("version")
        if not name["version"]:
            try:
                return self._predict(
                    job, http, f"models/{name['model']}/predictions", {"input": fields}
                )
            except EngineFailure as failure:
                # Only an official model has that path. Any other runs by its version.
                if failure.status != 404 or not version:
                    raise
                job.not_submitted()
        return self._predict(job, http, "predictions", {"version": version, "input": fields})

    async def poll(self, http: httpx2.AsyncClient, remote_id: str) -> hosted.Poll:
        status, reply = await hosted_replies.ask(http, "GET", json.loads(remote_id)["get"])
        percents = _PROGRESS_BAR.findall(str(reply.get("logs"))[-2000:]) or [0]
        has_ended = status >= 400 or reply.get("status", _UNDER_WAY[0]) not in _UNDER_WAY
        return hosted.Poll(has_ended, int(percents[-1]))

    async def request_stop(self, http: httpx2.AsyncClient, remote_id: str) -> bool:
        _, reply = await hosted_replies.ask(http, "POST", json.loads(remote_id)["cancel"])
        return reply.get("status") in _STOPPED

    def result_urls(self, job: Job, http: httpx2.Client) -> list[str] | None:
        address = hosted_replies.own_url(http, json.loads(job.remote_id)["get"])
        prediction = remote.fetch(job, http, address, remote.json_of)
        if (status := prediction.get("status")) in _UNDER_WAY:
            return None
        if status in _STOPPED:
            raise Refusal("The job was stopped at the engine.")
        if status != "succeeded":
            error = prediction.get("error") or status
            raise hosted_replies.failure_of(job.model, error)
        with remote.reading_reply():
            return hosted_replies.urls_in(prediction.get("output"), job.model.output)
