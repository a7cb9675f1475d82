"""Draws SVG as pixels, and traces pixels as SVG."""

import io
import os
import re
import sys
from pathlib import Path

import font_roboto
import resvg_py
import vtracer
from PIL import Image

from studio.errors import Refusal
from studio.generations.media import images, svg

# Tracing a noisy image gives megabytes of paths, and more with every pixel.
_TRACED_SIDE = 1024
_FONT = "Roboto"
_WARNINGS = Path("warnings")
_NO_GLYPH = re.compile(r"No fonts with a .*/(U\+\w+) character")


def _draw(source: str, width: int | None = None) -> bytes:
    # Text vanishes unless its family is present, so every generic one maps to a font we ship.
    return resvg_py.svg_to_bytes(
        svg_string=source,
        width=width,
        dpi=svg.DPI,
        log_information=True,
        font_dirs=[str(Path(font_roboto.__file__).parent / "files")],
        font_family=_FONT,
        serif_family=_FONT,
        sans_serif_family=_FONT,
        cursive_family=_FONT,
        fantasy_family=_FONT,
        monospace_family=_FONT,
    )


def render(source: str, target: str, width: int | None) -> None:
    # The renderer only prints a warning when it draws an empty box in place of a character.
    with _WARNINGS.open("w") as warnings:
        os.dup2(warnings.fileno(), sys.stdout.fileno())
    try:
        Path(target).write_bytes(_draw(svg.checked(source, width), width))
    except ValueError as error:
        raise Refusal(f"The SVG could not be drawn: {error}.") from None
    if missing := _NO_GLYPH.search(_WARNINGS.read_text(errors="replace")):
        raise Refusal(
            f"No font on this server has the character {missing[1]}. "
            "Draw it as a path, or ask an admin to install a font for it."
        )
    images.preview(target)


def trace(source: str, target: str, colors: str) -> None:
    image = Image.open(source)
    width, height = image.size
    image.thumbnail((_TRACED_SIDE, _TRACED_SIDE))
    small = io.BytesIO()
    image.save(small, "PNG", compress_level=1)
    traced = vtracer.convert_raw_image_to_svg(
        small.getvalue(), img_format="png", colormode=colors, path_precision=2
    )
    Path(target).write_text(
        re.sub(
            r'width="\d+" height="\d+"',
            f'width="{width}" height="{height}" viewBox="0 0 {image.width} {image.height}"',
            traced,
            count=1,
        )
    )
    images.write_preview(Image.open(io.BytesIO(_draw(traced))))
