"""Stand-ins for fal and Replicate. `test_hosted_stand_ins` runs the makers' clients on them."""

import uuid
from dataclasses import dataclass

from tests.support.engines import SECRET, Engine, variations


@dataclass
class Work:
    fields: dict
    count: int
    cancelled: bool = False


class Hosted(Engine):
    """Its jobs run until `finish` is set."""

    def __init__(self):
        super().__init__()
        self._server.socket.listen(128)
        self.jobs = {}
        # Whether a job has left the queue, and whether a cancel stops one that has.
        self.begun, self.obeys_cancel = False, True
        self.failure, self.most_delivered = None, 8
        # The extension and the content of its outputs, if they are no pictures.
        self.makes = None

    @property
    def sent(self):
        """The fields of the latest job."""
        return list(self.jobs.values())[-1].fields

    def add_to(self, installation, model_id, secret_variable):
        where = [
            "--engine",
            self.defaults()["engine"],
            "--url",
            self.url,
            "--remote-model",
            self.name,
        ]
        about = ["--output", "image", "--credits", 1, "--secret-env", secret_variable]
        installation.json("model", "add", model_id, *where, *about)

    def accept(self, fields, count_field):
        self.jobs[job_id := uuid.uuid4().hex] = Work(fields, fields.get(count_field, 1))
        return job_id

    def output_urls(self, job):
        extension = self.makes[0] if self.makes else "png"
        count = min(job.count, self.most_delivered)
        return [f"{self.url}/outputs/{number}.{extension}" for number in range(count)]

    def answer(self, seen, reply):
        if seen.path.startswith("/outputs/"):
            number = int(seen.path.split("/")[-1].partition(".")[0])
            return reply.send(self.makes[1] if self.makes else variations(number + 1)[-1])
        public = "openapi" in seen.path
        if not public and seen.headers["Authorization"] != f"{self.scheme} {SECRET}":
            return reply.send({"detail": "Unauthenticated"}, 401)
        return reply.send(*self.route(seen, seen.path.strip("/").split("/")))


class Fal(Hosted):
    scheme, name, start_path = "Key", "acme/painter/v2", "/acme/painter/v2"

    def __init__(self):
        super().__init__()
        optional_url = {"anyOf": [{"type": "string"}, {"type": "null"}]}
        sizes = {"type": "string", "enum": ["square_hd", "landscape_16_9"]}
        self.flagged = []
        self.properties = {
            "prompt": {"type": "string"},
            "image_url": optional_url,
            "mask_url": optional_url,
            "reference_image_urls": {"type": "array", "items": {"type": "string"}, "maxItems": 3},
            "num_images": {"type": "integer", "minimum": 1, "maximum": 4, "default": 1},
            "seed": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
            "image_size": {"anyOf": [{"$ref": "#/components/schemas/Size"}, sizes]},
            "guidance_scale": {
                "type": "number",
                "minimum": 0,
                "maximum": 20,
                "default": 3.5,
                "description": "How closely it follows the <b>prompt</b>.",
            },
            "negative_prompt": {
                "type": "string",
                "default": "",
                "description": "What to leave out.",
            },
            "enhance": {"type": "boolean", "default": False},
            "output_format": {"type": "string", "enum": ["jpeg", "png"], "default": "png"},
        }

    def defaults(self):
        return {"engine": "fal", "url": self.url, "remote_model": self.name}

    def _document(self):
        body = {"application/json": {"schema": {"$ref": "#/components/schemas/Input"}}}
        given = {"type": "object", "properties": self.properties, "required": ["prompt"]}
        return {
            "paths": {self.start_path: {"post": {"requestBody": {"content": body}}}},
            "components": {"schemas": {"Input": given, "Size": {"type": "object"}}},
        }

    def route(self, seen, parts):
        if seen.query.get("endpoint_id") == self.name:
            return self._document(), 200
        if (seen.method, seen.path) == ("POST", self.start_path):
            job_id = self.accept(seen.json, "num_images")
            base = f"{self.url}/acme/painter/requests/{job_id}"
            links = {f"{name}_url": f"{base}/{name}" for name in ("status", "cancel")}
            return {"request_id": job_id, "response_url": base, **links}, 200
        if parts[:3] != ["acme", "painter", "requests"] or not (job := self.jobs.get(parts[3])):
            return {"status": "NOT_FOUND"}, 404
        ended = job.cancelled or self.finish.is_set()
        if (seen.method, parts[-1]) == ("PUT", "cancel"):
            if ended:
                return {"status": "ALREADY_COMPLETED"}, 400
            job.cancelled = self.obeys_cancel or not self.begun
            return {"status": "CANCELLATION_REQUESTED"}, 202
        if parts[-1] == "status":
            state = "COMPLETED" if ended else "IN_PROGRESS" if self.begun else "IN_QUEUE"
            return {"status": state, "queue_position": 0, "logs": None}, 200 if ended else 202
        if job.cancelled or not ended:
            return {"detail": "The request was cancelled, or has not ended."}, 400
        if self.failure:
            return {"detail": [{"loc": ["body", "prompt"], "msg": self.failure}]}, 422
        files = [{"url": url} for url in self.output_urls(job)]
        made = {"video": files[0]} if self.makes else {"images": files}
        return {"prompt": job.fields.get("prompt"), **made, "has_nsfw_concepts": self.flagged}, 200


class Replicate(Hosted):
    scheme, name, start_path, version = "Bearer", "acme/painter", "/predictions", "5c7d5dc6"

    def __init__(self):
        super().__init__()
        # Only an official model can be run by its name alone.
        self.official, self.uploads = True, []
        file = {"type": "string", "format": "uri"}
        self.properties = {
            "prompt": {"type": "string"},
            "image": file,
            "mask": file,
            "reference_images": {"type": "array", "items": file},
            "num_outputs": {"type": "integer", "minimum": 1, "maximum": 4, "default": 1},
            "seed": {"type": "integer"},
            "aspect_ratio": {"allOf": [{"$ref": "#/components/schemas/ratio"}], "default": "1:1"},
            "guidance_scale": {"type": "number", "minimum": 0, "maximum": 20, "default": 3.5},
            "negative_prompt": {"type": "string", "default": ""},
            "enhance": {"type": "boolean", "default": False},
        }

    def defaults(self):
        return {"engine": "replicate", "url": self.url, "remote_model": self.name}

    def _version(self):
        schemas = {
            "Input": {"type": "object", "properties": self.properties, "required": ["prompt"]},
            "ratio": {"type": "string", "enum": ["1:1", "16:9", "custom"]},
        }
        about = {"created_at": "2026-01-01T00:00:00Z", "cog_version": "0.16.0"}
        return {"id": self.version, "openapi_schema": {"components": {"schemas": schemas}}, **about}

    def _prediction(self, job_id):
        job, link = self.jobs[job_id], f"{self.url}/v1/predictions/{job_id}"
        state = "processing" if self.begun else "starting"
        if job.cancelled or self.finish.is_set():
            state = "canceled" if job.cancelled else "failed" if self.failure else "succeeded"
        urls = self.output_urls(job) if state == "succeeded" else None
        return {
            **{"id": job_id, "model": self.name, "version": self.version, "input": job.fields},
            "status": state,
            "output": urls[0] if urls and self.makes else urls,
            "logs": " 40%|####      | 8/20" * self.begun,
            "error": self.failure if state == "failed" else None,
            "urls": {"get": link, "cancel": f"{link}/cancel"},
        }

    def _file(self, seen):
        self.uploads.append(content := seen.parts["content"])
        about = {"id": "f1", "name": "file", "content_type": "image/png", "size": len(content)}
        more = {"etag": "", "checksums": {}, "metadata": {}, "created_at": "", "expires_at": None}
        return about | more | {"urls": {"get": f"{self.url}/v1/files/{len(self.uploads)}"}}

    def route(self, seen, parts):
        match seen.method, *parts[1:]:
            case "GET", "account":
                return {"type": "organization", "username": "acme", "name": "Acme"}, 200
            case "GET", "models", "acme", "painter":
                about = {"url": self.url, "owner": "acme", "name": "painter", "run_count": 0}
                return about | {"visibility": "public", "latest_version": self._version()}, 200
            case "GET", "models", "acme", "painter", "versions", self.version:
                return self._version(), 200
            case "POST", "files":
                return self._file(seen), 201
            case "POST", "models", "acme", "painter", "predictions" if self.official:
                return self._prediction(self.accept(seen.json["input"], "num_outputs")), 201
            case "POST", "predictions" if seen.json["version"] == self.version:
                return self._prediction(self.accept(seen.json["input"], "num_outputs")), 201
            case "GET", "predictions", job_id if job_id in self.jobs:
                return self._prediction(job_id), 200
            case "POST", "predictions", job_id, "cancel":
                self.jobs[job_id].cancelled = self.obeys_cancel and not self.finish.is_set()
                return self._prediction(job_id), 200
        return {"detail": "The requested resource could not be found.", "status": 404}, 404
