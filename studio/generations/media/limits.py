"""How large an input may be."""

from studio.errors import Refusal
from studio.reasons import Reason

MAX_INPUT_BYTES = 25 * 2**20
MAX_PIXELS = 64_000_000
INPUT_FORMATS = "PNG, JPEG, WebP, GIF or AVIF"
AUDIO_FORMATS = "WAV, MP3, FLAC, Ogg, AAC or M4A"


class TooLarge(Refusal):
    def __init__(self) -> None:
        super().__init__(
            f"The file is over {MAX_INPUT_BYTES >> 20} MiB. Send a smaller one.",
            reason=Reason.TOO_LARGE,
        )


def require_within_pixel_limit(width: float, height: float) -> None:
    if width * height > MAX_PIXELS:
        raise Refusal(
            f"{width:.0f} by {height:.0f} pixels is over the limit of "
            f"{MAX_PIXELS // 10**6} megapixels."
        )
