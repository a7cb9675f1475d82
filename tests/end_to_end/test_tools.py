"""The official client hears the progress of a wait."""

import pytest

from tests.support.assistant import official_client, run
from tests.support.pictures import picture


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_wait_sends_progress_to_a_client_that_asks(assistant, mode):
    generation_id = assistant.reserve()["generationId"]
    heard = []

    async def hear(progress, total, message):
        heard.append((progress, message))
        if len(heard) == 1:
            assistant.upload(generation_id, picture())

    async def wait():
        async with official_client(assistant.url, mode, headers=assistant.headers) as client:
            arguments = {"generationId": generation_id}
            return await client.call_tool("wait_generation", arguments, progress_callback=hear)

    assert run(wait()).structured_content["status"] == "completed"
    values = [progress for progress, _ in heard]
    assert heard[0] == (0, "reserved") and len(heard) > 1 and values == sorted(set(values))
