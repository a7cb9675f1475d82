"""The sizes and limits of well-known OpenAI models. An admin's own settings override them."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import urlsplit

from studio.core.fields import Words
from studio.generations.models import MediaModel, SizeFields
from studio.generations.specs import MOST_INPUTS, MOST_OUTPUTS

_OPENAI_HOSTS = re.compile(r"api\.openai\.com|.*\.(openai|cognitiveservices)\.azure\.com")
_TOGETHER_HOSTS = re.compile(r"api\.together\.(ai|xyz)")
_GPT_IMAGE_SIZES = ("auto", "1024x1024", "1536x1024", "1024x1536")


@dataclass(frozen=True)
class Known:
    prompt_limit: int = 32_000
    sizes: Words = ()
    edits: bool = True
    # The image, a mask, and then references.
    most_inputs: int = MOST_INPUTS
    most_outputs: int = MOST_OUTPUTS
    # Whether it takes a width and height that are not among `sizes`.
    takes_other_size: Callable[[int, int], bool] = lambda width, height: False

    def takes(self, width: int, height: int) -> bool:
        return f"{width}x{height}" in self.sizes or self.takes_other_size(width, height)


def _is_custom_gpt_image_size(width: int, height: int) -> bool:
    short, long = sorted((width, height))
    on_grid = width % 16 == height % 16 == 0
    return on_grid and long <= min(3840, 3 * short) and 655_360 <= width * height <= 8_294_400


_UNKNOWN = Known(takes_other_size=lambda width, height: True)
_BY_NAME = {
    r"dall-?e-?2": Known(1000, ("auto", "1024x1024", "512x512", "256x256"), most_inputs=2),
    r"dall-?e-?3": Known(
        4000, ("auto", "1024x1024", "1792x1024", "1024x1792"), edits=False, most_outputs=1
    ),
    r"gpt-image-1\b|chatgpt-image": Known(sizes=_GPT_IMAGE_SIZES),
    r"gpt-image": Known(sizes=_GPT_IMAGE_SIZES, takes_other_size=_is_custom_gpt_image_size),
}


def known(model: MediaModel) -> Known:
    """Returns a model's known limits, by its name on the engine, which a gateway may prefix.

    An unknown model has no sizes.
    """
    if model.output == "audio":
        return Known(4096)
    name = (model.remote_model or model.pk).lower()
    return next((facts for key, facts in _BY_NAME.items() if re.search(key, name)), _UNKNOWN)


def is_at_openai(model: MediaModel) -> bool:
    """Whether the model is hosted by OpenAI or Azure.

    Elsewhere, a well-known name may be an alias for a model with other limits.
    """
    return bool(_OPENAI_HOSTS.fullmatch(urlsplit(model.url).hostname or ""))


def size_fields(model: MediaModel) -> str:
    """Returns how the server takes a size. Together ignores `size`."""
    at_together = _TOGETHER_HOSTS.fullmatch(urlsplit(model.url).hostname or "")
    return model.size_fields or (SizeFields.WIDTH_HEIGHT if at_together else SizeFields.SIZE)
