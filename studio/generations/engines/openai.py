"""Images, image edits and speech from any server that speaks OpenAI's API."""

import base64
import mimetypes
import socket
from typing import Any

import httpx2

from studio.core.outbound import http_client
from studio.core.public import parse_address
from studio.generations.engines import (
    Job,
    MediaModel,
    Option,
    Order,
    Refusal,
    Spec,
    choices,
    remote,
)
from studio.settings.origins import origin_of

_DEFAULT_SIZES = ("1024x1024", "1536x1024", "1024x1536")
_VOICE = Option("voice", "The name of one of the engine's voices.", default="alloy")
_OURS_TO_SET = {"model", "prompt", "input", "image", "n", "size", "stream"}


def _sizes(model: MediaModel) -> dict[str, tuple[int, int]]:
    return choices.sizes_by_ratio(model.sizes or _DEFAULT_SIZES)


class OpenAICompatible(remote.RemoteEngine):
    label = "OpenAI-compatible"
    settings = ("url", "secret", "auth", "remote_model", "needs_input", "sizes", "options")
    hints = {
        "url": "Including its /v1, like https://engine.example/v1. For Azure, the deployment's "
        "URL with its ?api-version=.",
        "remote_model": "Blank sends the id.",
        "options": "One a line, with the default first: quality = medium, low, high.",
    }
    outputs = ("image", "audio")
    probe_path = "models"

    def spec(self, model: MediaModel) -> Spec:
        options = tuple(choices.offered(name, values) for name, values in model.options.items())
        if model.output == "audio":
            voice = () if "voice" in model.options else (_VOICE,)
            return Spec("text-to-audio", "The text to speak.", 4096, options=voice + options)
        return Spec(
            "image-to-image" if model.needs_input else "text-to-image",
            "What to draw or, with an input image, how to change it.",
            32_000,
            input="required" if model.needs_input else "optional",
            aspect_ratios=tuple(_sizes(model)),
            options=options,
        )

    def check_settings(self, model: MediaModel) -> None:
        if taken := _OURS_TO_SET.intersection(model.options):
            raise Refusal(f"{min(taken)} is set for each job, not as an option.", field="options")

    def check_order(self, model: MediaModel, order: Order) -> None:
        # stable-diffusion.cpp obeys this block, which would get around the admin's options.
        if "sd_cpp_extra_args" in order.prompt.lower():
            raise Refusal("A prompt may not carry an sd_cpp_extra_args block.", field="prompt")

    def run(self, job: Job) -> None:
        model = job.model
        fields: dict[str, Any] = {"model": model.remote_model or model.pk}
        fields |= {name: choices.typed(value) for name, value in job.order.options.items()}
        with remote.plain_errors(), remote.client(model, job.seconds_left) as http:
            if model.output == "audio":
                fields["input"] = job.order.prompt
                with remote.submit(job, http, "audio/speech", json=fields) as response:
                    remote.save_body(job, response)
            else:
                _save_image(job, http, _request_image(job, http, fields))


def _request_image(job: Job, http: httpx2.Client, fields: dict[str, Any]) -> dict[str, Any]:
    # No response_format: some models refuse it, so we take whichever form comes.
    fields["prompt"] = job.order.prompt
    if ratio := job.order.aspect_ratio or (job.model.sizes and next(iter(_sizes(job.model)))):
        fields["size"] = "{}x{}".format(*_sizes(job.model)[ratio])
    if (path := job.stored_input) is None:
        with remote.submit(job, http, "images/generations", json=fields) as response:
            return remote.json_of(job, response)
    with path.open("rb") as image:
        files = {"image": (path.name, image, mimetypes.guess_type(path)[0])}
        with remote.submit(job, http, "images/edits", data=fields, files=files) as response:
            return remote.json_of(job, response)


@remote.reading_reply()
def _image_in(reply: dict[str, Any], base: httpx2.URL) -> bytes | httpx2.URL:
    """Returns the image, or where the engine left it."""
    image = reply["data"][0]
    url = image.get("url") or ""
    if encoded := image.get("b64_json") or (url.startswith("data:") and url.partition(",")[2]):
        return base64.b64decode(encoded)
    if not url:
        raise remote.JunkReply("Its reply has neither b64_json nor url.")
    return base.join(url)


def _save_image(job: Job, http: httpx2.Client, reply: dict[str, Any]) -> None:
    target = _image_in(reply, http.base_url)
    if isinstance(target, bytes):
        job.save([target])
    elif origin_of(str(target)) == origin_of(job.model.url):
        remote.fetch(job, http, str(target), remote.save_body)
    else:
        _save_from_elsewhere(job, target)


def _save_from_elsewhere(job: Job, url: httpx2.URL) -> None:
    """Without our secret, and only from the public internet: the engine chose this address."""
    try:
        found = socket.getaddrinfo(url.host, None, type=socket.SOCK_STREAM)
    except OSError:
        found = []
    addresses = [parse_address(str(entry[4][0])) for entry in found]
    if not (url.scheme == "https" and addresses and all(a and a.is_global for a in addresses)):
        raise Refusal(
            "The engine left its output at an address that is neither its own nor public. "
            "An admin can add the option response_format = b64_json."
        )
    # Connects to the address that was checked, whatever the name resolves to by now.
    with http_client(str(url), timeout=30, headers={"Accept-Encoding": "identity"}) as anonymous:
        remote.fetch(
            job,
            anonymous,
            str(url.copy_with(host=str(addresses[0]))),
            remote.save_body,
            headers={"Host": url.netloc.decode()},
            extensions={"sni_hostname": url.host},
        )
