"""Speaks text with a Piper voice."""

import wave

from piper import PiperVoice

from studio.errors import Refusal
from studio.generations.media.fork_server import report_progress
from studio.generations.media.speech.sentences import spoken_sentences

_PAUSE_SECONDS = 0.2


def speak(text: str, locale: str, voice_file: str, target: str, start_percent: int) -> None:
    pieces = spoken_sentences(text, locale)
    voice = PiperVoice.load(voice_file)
    rate = voice.config.sample_rate
    with wave.open(target, "wb") as sound:
        sound.setparams((1, 2, rate, 0, "NONE", ""))
        for done, piece in enumerate(pieces):
            report_progress(start_percent + (100 - start_percent) * done // len(pieces))
            for chunk in voice.synthesize(piece):
                sound.writeframes(chunk.audio_int16_bytes + bytes(2 * int(rate * _PAUSE_SECONDS)))
        if not sound.getnframes():
            raise Refusal("The text holds nothing that this voice can say.")
