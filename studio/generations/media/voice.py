"""Speaks text with a Piper voice."""

import re
import textwrap
import wave

from piper import PiperVoice

from studio.errors import Refusal
from studio.generations.media.child import report_progress

# Memory grows with the square of a sentence: 1,000 characters without a stop took 1.5 GB.
_LONGEST_PIECE = 250
_PAUSE_SECONDS = 0.2


def speak(text: str, voice_file: str, target: str, start_percent: int) -> None:
    sentences = re.split(r"(?<=[.!?])\s+|\n\s*\n", text)
    pieces = [piece for sentence in sentences for piece in textwrap.wrap(sentence, _LONGEST_PIECE)]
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
