"""The four models that need no server and no download."""

import re
import threading
from contextlib import suppress

import segno
from django.db import close_old_connections

from studio.generations import files, fonts
from studio.generations.engines import (
    Engine,
    Input,
    Job,
    MediaModel,
    Option,
    Order,
    Refusal,
    Spec,
    qr_colors,
)
from studio.generations.media import PREVIEW_FILE, placed_input, sandbox
from studio.generations.media.limits import require_within_pixel_limit
from studio.generations.specs import LONGEST_PROMPT, MOST_INPUTS

_QR_BYTES = 2953
_QR_SIDE = 512
_MEDIA = "studio.generations.media"
_SVG = f"{_MEDIA}.svg.render"
# A check occupies a thread of the web process, so its time and concurrency are limited.
_SVG_CHECK_SECONDS, _SVG_CHECK_WAIT_SECONDS = 2, 0.25
_svg_checks = threading.Semaphore(2)


def _side(name: str, description: str) -> Option:
    return Option(name, description, "integer", minimum=1, maximum=16384)


class QrCode(Engine):
    def spec(self, model: MediaModel) -> Spec:
        colors = (
            Option("color", "Of its squares: a CSS colour, like #16264a. By default black."),
            Option("background", "A lighter CSS colour, or transparent. By default white."),
        )
        prompt = "The text or URL to encode."
        return Spec("text-to-image", prompt, _QR_BYTES, aspect_ratios=("1:1",), options=colors)

    def check_order(self, model: MediaModel, order: Order) -> None:
        # Text that is not ASCII needs its encoding declared, which takes one byte of the capacity.
        limit = _QR_BYTES if order.prompt.isascii() else _QR_BYTES - 1
        if len(order.prompt.encode()) > limit:
            raise Refusal(f"A QR code holds {limit:,} bytes of this text.", field="prompt")
        qr_colors.of(order.options)

    def run(self, job: Job) -> None:
        # Its size is bounded and it parses nothing, so it needs no child process.
        text = job.order.prompt
        plain = text.isascii()
        code = segno.make_qr(text, encoding=None if plain else "utf-8", eci=not plain)
        modules = code.symbol_size()[0]
        dark, light = qr_colors.of(job.order.options)
        scale = max(4, int(_QR_SIDE // modules))
        code.save(str(job.output), kind="png", scale=scale, dark=dark, light=light)
        (job.folder / PREVIEW_FILE).hardlink_to(job.output)


class SvgRender(Engine):
    def spec(self, model: MediaModel) -> Spec:
        return Spec(
            "text-to-image",
            "Complete SVG source, starting with <svg. Files and URLs in it are not loaded, but "
            '<image href="input:1"/> places the first of its inputs, and so on. An '
            f"animation is drawn as it ends. Fonts: {', '.join(fonts.families())}.",
            LONGEST_PROMPT,
            options=(_side("width", "Width in pixels. By default, the SVG's own."),),
            inputs=(Input("pictures", "Images for the SVG to place.", most=MOST_INPUTS),),
        )

    def check_order(self, model: MediaModel, order: Order) -> None:
        """Validates the SVG in the sandbox, within a short time limit.

        If that runs out, the order is accepted. A bad SVG then fails its job, and is refunded.
        """
        for number in range(1, len(order.inputs) + 1):
            if not re.search(rf"input:{number}\b", order.prompt, re.IGNORECASE):
                words = (
                    f'The SVG does not place input {number}. Add <image href="input:{number}"/>.'
                )
                raise Refusal(words, field="prompt")
        if not _svg_checks.acquire(timeout=_SVG_CHECK_WAIT_SECONDS):
            return
        try:
            with suppress(sandbox.Exhausted), files.scratch() as folder:
                arguments = _svg_arguments(order) | {"inputs": len(order.inputs)}
                sandbox.run(f"{_SVG}:check", arguments, folder, _SVG_CHECK_SECONDS)
        finally:
            _svg_checks.release()

    def run(self, job: Job) -> None:
        for number, path in enumerate(job.inputs.get("pictures", ()), 1):
            path.rename(job.folder / placed_input(number))
        job.isolated(f"{_SVG}:render", target=job.output.name, **_svg_arguments(job.order))


def _svg_arguments(order: Order) -> dict[str, object]:
    font_files = fonts.local_files()
    # Release the pooled connection while the sandbox runs.
    close_old_connections()
    return {"source": order.prompt, "width": order.options.get("width"), "font_files": font_files}


class ImageResize(Engine):
    def spec(self, model: MediaModel) -> Spec:
        return Spec(
            "image-to-image",
            input="required",
            options=(
                _side("width", "Width in pixels. One side alone keeps the proportions."),
                _side("height", "Height in pixels."),
                Option(
                    "fit",
                    "With both sides: contain keeps the whole picture and its proportions, so one "
                    "side may come out shorter; cover crops to the exact size; stretch distorts.",
                    choices=("contain", "cover", "stretch"),
                    default="contain",
                ),
                Option(
                    "format",
                    "By default, the format of the input.",
                    choices=("png", "jpeg", "jpg", "webp", "gif", "avif"),
                ),
            ),
        )

    def check_order(self, model: MediaModel, order: Order) -> None:
        if not order.options.keys() & {"width", "height", "format"}:
            raise Refusal("Give at least one of the options width, height and format.")
        require_within_pixel_limit(order.options.get("width", 1), order.options.get("height", 1))

    def run(self, job: Job) -> None:
        options = job.order.options
        job.isolated(
            f"{_MEDIA}.images:resize",
            source=str(job.stored_input),
            target=job.output.name,
            width=options.get("width"),
            height=options.get("height"),
            fit=options.get("fit", "contain"),
            format=options.get("format", job.input_format).replace("jpg", "jpeg"),
        )


class ImageVectorize(Engine):
    def spec(self, model: MediaModel) -> Spec:
        colors = Option(
            "colors", "binary is black and white.", choices=("color", "binary"), default="color"
        )
        return Spec("image-to-image", input="required", options=(colors,))

    def run(self, job: Job) -> None:
        job.isolated(
            f"{_MEDIA}.tracing:trace",
            source=str(job.stored_input),
            target=job.output.name,
            colors=job.order.options["colors"],
        )
        job.output_type = "image/svg+xml"
