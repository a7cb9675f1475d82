"""Images, image edits and speech from any server that speaks OpenAI's API."""

import mimetypes
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import httpx2

from studio.generations.engines import (
    Input,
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
from studio.generations.specs import IMAGE, MASK, REFERENCES

_VOICE = Option("voice", "The name of one of the engine's voices.", default="alloy")
_OURS_TO_SET = {"model", "prompt", "input", "image", "mask", "n", "size", "stream"}
# The API takes these as text, even where the text is a number.
_TEXT_FIELDS = {
    *("voice", "instructions", "language", "negative_prompt", "user", "safety_identifier"),
    *("quality", "style", "background", "moderation", "response_format", "output_format"),
}


def _sizes(model: MediaModel) -> tuple[str, ...]:
    return model.sizes or openai_models.known(model).sizes


def _inputs(model: MediaModel) -> tuple[Input, ...]:
    if model.input_image == "none":
        return ()
    most = model.most_inputs or openai_models.known(model).most_inputs
    image, references = (
        replace(IMAGE, required=model.needs_input),
        replace(REFERENCES, most=most - 2),
    )
    return (image, MASK, references)[: min(most, 3)]


class OpenAICompatible(remote.RemoteEngine):
    label = "OpenAI-compatible"
    settings = (
        *("url", "secret", "auth", "remote_model", "accepts_input", "needs_input"),
        *("most_inputs", "sizes", "size_fields", "prompt_limit", "options"),
    )
    hints = {
        "url": "Including its /v1, like https://engine.example/v1. For Azure, the deployment's "
        "URL with its ?api-version=.",
        "remote_model": "Blank sends the id.",
        "accepts_input": "An image goes to images/edits, which not every server has.",
        "sizes": "The default first, like 1024x1024, 16:9=1344x768. Blank offers those of a "
        "GPT Image or DALL·E model, and none for others.",
        "options": "One a line, with the default first: quality = medium, low, high. Put a number "
        f"in double quotes to send it as text. {choices.OPEN_OPTIONS_HINT}",
    }
    outputs = ("image", "audio")

    def probe_path(self, model: MediaModel) -> str:
        return "models"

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
            inputs=_inputs(model),
            most_outputs=openai_models.known(model).most_outputs,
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
        if any(
            "sd_cpp_extra_args" in str(text).lower()
            for text in (order.prompt, *order.options.values())
        ):
            raise Refusal("A prompt may not carry an sd_cpp_extra_args block.", field="prompt")
        if order.inputs and "image" not in order.inputs:
            raise Refusal("A mask or a reference needs an image as the first input.", field="image")

    def run(self, job: Job) -> None:
        model = job.model
        fields: dict[str, Any] = {"model": model.remote_model or model.pk}
        for name, value in job.order.options.items():
            fields[name] = choices.as_sent(
                model.options.get(name, ()), value, is_text=name in _TEXT_FIELDS
            )
        with remote.plain_errors(), remote.client(model, job.seconds_left) as http:
            if model.output == "audio":
                fields["input"] = job.order.prompt
                with remote.submit(job, http, "audio/speech", json=fields) as response:
                    remote.save_body(job, response)
            else:
                reply = _request_image(job, http, fields)
                with remote.reading_reply():
                    images = [reply["data"][0], *reply["data"][1:]]
                job.deliver_each(images, partial(_save_image, job, http))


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
    if job.order.count > 1:
        fields["n"] = job.order.count
    if not job.inputs:
        with remote.submit(job, http, "images/generations", json=fields) as response:
            return remote.json_of(job, response)
    with ExitStack() as opened:
        files = [
            (
                name,
                (path.name, opened.enter_context(path.open("rb")), mimetypes.guess_type(path)[0]),
            )
            for name, path in _parts_of_edit(job)
        ]
        with remote.submit(job, http, "images/edits", data=fields, files=files) as response:
            return remote.json_of(job, response)


def _parts_of_edit(job: Job) -> list[tuple[str, Path]]:
    """Returns each file with its field. A mask applies to the first image, and both must be PNG."""
    mask = job.mask(transparent=True)
    first = job.input if mask else job.stored_input
    images = [*filter(None, [first]), *job.inputs.get("references", ())]
    field = "image[]" if len(images) > 1 else "image"
    return [*((field, path) for path in images), *([("mask", mask)] if mask else ())]


def _save_image(job: Job, http: httpx2.Client, image: Any) -> None:
    with remote.reading_reply():
        encoded, url = image.get("b64_json"), str(image.get("url") or "")
    if not (encoded or url):
        raise remote.JunkReply("Its reply has neither b64_json nor url.")
    advice = "An admin can add the option response_format = b64_json."
    remote.save_output(job, http, f"data:,{encoded}" if encoded else url, advice)
