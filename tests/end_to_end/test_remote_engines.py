"""A remote engine's output passes through in flat memory."""

import pytest

from tests.support.engines import ComfyUI

pytestmark = pytest.mark.usefixtures("only_the_built_in_models_remain")


@pytest.fixture
def comfy():
    with ComfyUI() as engine:
        yield engine


def test_a_500_mb_video_raises_no_process_by_100_mb(server, comfy, person, assistant):
    comfy.extension = "mp4"
    model = comfy.add_model(output="video")
    generation_id, rise = comfy.memory_rise_for_a_video(server, assistant, model, 500)
    person.web.submit(f"/generations/{generation_id}/delete/")
    assert rise < 100e6
