"""Text goes in over MCP, and a recogniser hears the words in what comes back."""

import array
import io
import wave

import httpx2
import pytest

from tests.support.installation import until

VOICE = "https://huggingface.co/rhasspy/piper-voices/resolve/main/en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx.json"


@pytest.fixture(autouse=True)
def piper_and_its_voice():
    pytest.importorskip("piper")
    try:
        httpx2.get(VOICE, follow_redirects=True, timeout=60).raise_for_status()
    except httpx2.HTTPError:
        pytest.skip("the voice cannot be downloaded")


def heard(sound):
    from pocketsphinx import Decoder

    with wave.open(io.BytesIO(sound)) as file:
        step, samples = (
            file.getframerate() / 16000,
            array.array("h", file.readframes(file.getnframes())),
        )
    resampled = array.array("h", (samples[int(n * step)] for n in range(int(len(samples) / step))))
    decoder = Decoder(samprate=16000)
    decoder.start_utt()
    decoder.process_raw(resampled.tobytes(), full_utt=True)
    decoder.end_utt()
    return set(decoder.hyp().hypstr.split())


def test_the_words_come_back(assistant):
    generation_id = assistant.start(
        "speech", "# Good morning\nThe **children** are playing in the [[garden]] today, for $5."
    )
    until(lambda: assistant.state(generation_id)["progress"] > 0, 100)
    words = {"good", "morning", "children", "playing", "garden", "today", "dollars"}
    assert len(words & heard(assistant.output(generation_id))) >= 5
    assert "no words" in assistant.error("generate", modelId="speech", prompt="…")
    assert "Chinese script" in assistant.error("generate", modelId="speech", prompt="你好")
    assert assistant.credits() == (99, 0)


def test_it_can_be_mp3(assistant):
    wav, mp3 = (
        assistant.start("speech", "Good morning, everyone.", options={"format": f})
        for f in ("wav", "mp3")
    )
    [plain], [small] = (assistant.wait(each)["outputs"] for each in (wav, mp3))
    assert small["contentType"] == "audio/mpeg" and 0.5 < small["seconds"] < 2 * plain["seconds"]
    assert len(assistant.output(mp3)) < len(assistant.output(wav)) / 3


def test_a_long_text_without_punctuation_fits_in_memory(assistant):
    sound = assistant.output(assistant.start("speech", "and then we walked along the river " * 45))
    with wave.open(io.BytesIO(sound)) as file:
        assert file.getnframes() / file.getframerate() > 45
