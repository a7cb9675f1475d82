"""Audio with no samples fails and is refunded, in every format that we serve."""

import io
import wave

import av
import pytest

from studio.errors import Refusal
from studio.generations.media import audio
from tests.support.engines import OpenAI, recording, status

FORMATS = [
    ("wav", "pcm_s16le"),
    ("mp3", "libmp3lame"),
    ("flac", "flac"),
    ("ogg", "libopus"),
    ("adts", "aac"),
    ("ipod", "aac"),
]


def wav(samples):
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(bytes(2 * samples))
    return buffer.getvalue()


@pytest.fixture
def plays(tmp_path):
    def check(content):
        (tmp_path / "output").write_bytes(content)
        try:
            audio.require_samples(str(tmp_path / "output"))
        except Refusal:
            return False
        return True

    return check


@pytest.mark.parametrize(("container", "codec"), FORMATS)
def test_a_header_alone_is_refused(plays, container, codec):
    empty = io.BytesIO()
    with av.open(empty, "w", container) as file:
        stream = file.add_stream(codec, 48000)
        file.start_encoding()
        file.mux(stream.encode(None))
    assert not plays(empty.getvalue())
    assert plays(recording("a title", container, codec))


@pytest.mark.parametrize("length", [bytes(4), b"\xff" * 4])
def test_a_streamed_wav_is_judged_by_its_samples_and_not_its_header(plays, length):
    header = wav(0)[:-4] + length
    assert plays(header + bytes(800)) and not plays(header)


def test_tags_are_not_samples(plays):
    assert not plays(wav(0) + b"LIST\x10\0\0\0INFOISFT\4\0\0\0abc\0")
    assert not plays(b"ID3\x04\0\0\0\0\0\0" + bytes(400))


def test_a_tag_that_is_not_utf_8_is_no_fault(plays):
    assert plays(recording("cafe", "wav", "pcm_s16le").replace(b"cafe", b"caf\xe9"))


def test_empty_audio_is_refunded(assistant):
    with OpenAI() as engine:
        model = engine.add_model(output="audio")
        engine.script("/v1/audio/speech", status(200, wav(0)))
        failed = assistant.wait(assistant.start(model))
        assert "empty" in failed["error"] and assistant.credits() == (100, 0)
        assert assistant.output(assistant.start(model))
