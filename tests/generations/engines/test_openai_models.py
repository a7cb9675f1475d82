"""What an OpenAI-compatible model is offered with, by its name and its settings."""

import pytest

from studio.errors import Refusal
from studio.generations.engines import openai_models
from studio.generations.engines.openai import OpenAICompatible
from studio.generations.models import MediaModel

# Only ever compared as text. No test calls it.
AT_OPENAI = "https://api.openai.com/v1"


@pytest.mark.parametrize(
    ("settings", "ratios", "limit"),
    [
        ({"id": "gpt-image-1-mini"}, ("1:1", "3:2", "2:3"), 32_000),
        ({"remote_model": "azure/Dalle3"}, ("1:1", "7:4", "4:7"), 4000),
        ({"id": "dall-e-2"}, ("1:1", "512x512", "256x256"), 1000),
        ({"id": "dall-e-2", "sizes": ("512x512",), "prompt_limit": 50}, ("1:1",), 50),
        ({"id": "local"}, (), 32_000),
        ({"id": "tts-1", "output": "audio"}, (), 4096),
        ({"id": "local", "output": "audio", "prompt_limit": 9000}, (), 9000),
    ],
)
def test_sizes_and_prompt_limits(settings, ratios, limit):
    spec = OpenAICompatible().spec(MediaModel(**settings))
    assert (spec.aspect_ratios, spec.prompt_limit) == (ratios, limit)


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"id": "dall-e-3", "accepts_input": True}, "cannot edit"),
        ({"id": "dall-e-3", "sizes": ("1536x1024",)}, "refuses 1536x1024"),
        ({"id": "gpt-image-1.5", "sizes": ("1536x864",)}, "refuses 1536x864"),
        ({"id": "gpt-image-2", "sizes": ("1536x864", "1920x1080")}, "refuses 1920x1080"),
    ],
)
def test_what_openai_would_refuse_is_allowed_only_under_an_alias(settings, reason):
    OpenAICompatible().check_settings(MediaModel(url="http://127.0.0.1:1/v1", **settings))
    with pytest.raises(Refusal, match=reason):
        OpenAICompatible().check_settings(MediaModel(url=AT_OPENAI, **settings))


def test_together_gets_a_width_and_height_that_no_option_may_replace():
    model = MediaModel(url="https://api.together.xyz/v1", options={"width": ["512"]})
    assert openai_models.size_fields(model) == "width-height"
    OpenAICompatible().check_settings(model)
    model.sizes = ("1024x768",)
    with pytest.raises(Refusal, match="width is set for each job"):
        OpenAICompatible().check_settings(model)
