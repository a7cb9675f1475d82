"""Images, image edits and speech from any server that speaks OpenAI's API."""

import base64
import mimetypes
import socket
from typing import Any

import httpx2

from studio.core.outbound import http_client
from studio.core.public_url import parse_address
from studio.generations.engines import (
    Job,
    MediaModel,
    Option,
    Order,
    Refusal,
    Spec,
    choices,
    openai_models,
    remote,
)
from studio.generations.models import SizeFields
from studio.settings.origins import origin_of

_VOICE = Option("voice", "The name of one of the engine's voices.", default="alloy")
_OURS_TO_SET = {"model", "prompt", "input", "image", "n", "size", "stream"}
# The API takes these as text, even where the text is a number.
_TEXT_FIELDS = {
    *("voice", "instructions", "language", "negative_prompt", "user", "safety_identifier"),
    *("quality", "style", "background", "moderation", "response_format", "output_format"),
}


def _sizes(model: MediaModel) -> tuple[str, ...]:
    return model.sizes or openai_models.known(model).sizes


def _as_sent(model: MediaModel, name: str, value: str) -> object:
    is_text = name in _TEXT_FIELDS or f'"{value}"' in model.options.get(name, ())
    return value if is_text else choices.typed(value)


class OpenAICompatible(remote.RemoteEngine):
    label = "OpenAI-compatible"
    settings = (
        *("url", "secret", "auth", "remote_model", "accepts_input", "needs_input"),
        *("sizes", "size_fields", "prompt_limit", "options"),
    )
    hints = {
        "url": "Including its /v1, like https://engine.example/v1. For Azure, the deployment's "
        "URL with its ?api-version=.",
        "remote_model": "Blank sends the id.",
        "accepts_input": "An image goes to images/edits, which not every server has.",
        "sizes": "The default first, like 1024x1024, 16:9=1344x768. Blank offers those of a "
        "GPT Image or DALL·E model, and none for others.",
        "options": "One a line, with the default first: quality = medium, low, high. Put a number "
        "in double quotes to send it as text.",
    }
    outputs = ("image", "audio")
    probe_path = "models"

    def spec(self, model: MediaModel) -> Spec:
        options = tuple(choices.offered(name, values) for name, values in model.options.items())
        limit = model.prompt_limit or openai_models.known(model).prompt_limit
        if model.output == "audio":
            voice = () if "voice" in model.options else (_VOICE,)
            return Spec("text-to-audio", "The text to speak.", limit, options=voice + options)
        return Spec(
            "image-to-image" if model.needs_input else "text-to-image",
            "What to draw or, with an input image, how to change it."
            if model.input_image != "none"
            else "What to draw.",
            limit,
            input=model.input_image,
            aspect_ratios=tuple(choices.sizes_by_name(_sizes(model))),
            options=options,
        )

    def check_settings(self, model: MediaModel) -> None:
        sends_sides = _sizes(model) and openai_models.size_fields(model) == SizeFields.WIDTH_HEIGHT
        ours = _OURS_TO_SET | ({"width", "height"} if sends_sides else set())
        if taken := ours.intersection(model.options):
            raise Refusal(f"{min(taken)} is set for each job, not as an option.", field="options")
        if model.output == "image" and openai_models.is_at_openai(model):
            _check_against_known(model)

    def check_order(self, model: MediaModel, order: Order) -> None:
        # stable-diffusion.cpp obeys this block, which would get around the admin's options.
        if "sd_cpp_extra_args" in order.prompt.lower():
            raise Refusal("A prompt may not carry an sd_cpp_extra_args block.", field="prompt")

    def run(self, job: Job) -> None:
        model = job.model
        fields: dict[str, Any] = {"model": model.remote_model or model.pk}
        fields |= {name: _as_sent(model, name, value) for name, value in job.order.options.items()}
        with remote.plain_errors(), remote.client(model, job.seconds_left) as http:
            if model.output == "audio":
                fields["input"] = job.order.prompt
                with remote.submit(job, http, "audio/speech", json=fields) as response:
                    remote.save_body(job, response)
            else:
                _save_image(job, http, _request_image(job, http, fields))


def _check_against_known(model: MediaModel) -> None:
    known = openai_models.known(model)
    if model.input_image != "none" and not known.edits:
        raise Refusal("This model cannot edit, so it takes no input image.", field="input_image")
    for width, height in choices.sizes_by_name(model.sizes).values():
        if not known.takes(width, height):
            raise Refusal(
                f"This model refuses {width}x{height}. It takes {', '.join(known.sizes[1:])}.",
                field="sizes",
            )


def _request_image(job: Job, http: httpx2.Client, fields: dict[str, Any]) -> dict[str, Any]:
    # No response_format: some models refuse it, so we take whichever form comes.
    fields["prompt"] = job.order.prompt
    if size := choices.size_for(_sizes(job.model), job.order.aspect_ratio):
        if openai_models.size_fields(job.model) == SizeFields.WIDTH_HEIGHT:
            fields["width"], fields["height"] = size
        else:
            fields["size"] = "{}x{}".format(*size)
    if (path := job.stored_input) is None:
        with remote.submit(job, http, "images/generations", json=fields) as response:
            return remote.json_of(job, response)
    with path.open("rb") as image:
        files = {"image": (path.name, image, mimetypes.guess_type(path)[0])}
        with remote.submit(job, http, "images/edits", data=fields, files=files) as response:
            return remote.json_of(job, response)


@remote.reading_reply()
def _image_in(reply: dict[str, Any], base: httpx2.URL) -> bytes | httpx2.URL:
    """Returns the image's bytes, or the URL from which to download it."""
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
    """Downloads an output from a URL outside the engine's origin.

    The engine chose the URL, so it must be a public address, and our secret is not sent.
    """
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
