"""Reads a QR code's colours, and refuses a pair that scanners could not tell apart."""

from collections.abc import Mapping
from typing import Any

from studio.errors import Refusal, quoted

# As WCAG measures it, with which a phone still reads a code in poor light.
_LEAST_CONTRAST = 3


def of(options: Mapping[str, Any]) -> tuple[str, str | None]:
    """Returns the squares' colour and the background's in hex. None is transparent."""
    if not options:
        return "#000", "#fff"
    # Imported late, since most codes are black on white.
    from coloraide import Color

    def read(name: str, default: str) -> Color:
        text = options.get(name, default)
        for spelling in (text, f"#{text}"):
            if found := Color.match(spelling, fullmatch=True):
                return found.color.convert("srgb").fit()
        words = f"The option {name} must be a CSS colour, like #16264a, not {quoted(text)}."
        raise Refusal(words, field=f"option_{name}")

    dark, light = read("color", "black"), read("background", "white")
    if dark.alpha() < 1 or 0 < light.alpha() < 1:
        raise Refusal(
            "A QR code's colours must be opaque, though its background may be transparent."
        )
    if not light.alpha():
        return dark.to_string(hex=True), None
    if dark.luminance() > light.luminance() or dark.contrast(light) < _LEAST_CONTRAST:
        raise Refusal(
            "Scanners could not read that. The color must be much darker than the background.",
            field="option_color",
        )
    return dark.to_string(hex=True), light.to_string(hex=True)
