"""The sandbox's entry points for `svg-render`."""

import io
import os
import re
import sys
from pathlib import Path

import resvg_py
from PIL import Image

from studio.errors import Refusal
from studio.generations.media import images
from studio.generations.media.svg import document
from studio.generations.media.svg.fonts import Fonts

_WARNINGS = Path("warnings")
# After these the renderer does what a browser does. After any other, it has left something out.
_AS_IN_A_BROWSER = re.compile(
    "Error during path parsing|invalid (size|region)|zero-sized shapes|Recursive|reference itself"
    "|Unknown filter primitive reference|lines cannot be filled"
)


def _rewritten(source: str, width: int | None, fonts: Fonts) -> str:
    try:
        return document.rewrite(source, width, fonts).source
    except RecursionError:
        raise Refusal("The SVG is nested too deeply.", field="prompt") from None


def check(source: str, width: int | None, font_files: list[str]) -> None:
    """Refuses an SVG that cannot be drawn right, without drawing it."""
    _rewritten(source, width, Fonts(font_files))


def _require_nothing_left_out() -> None:
    for line in _WARNINGS.read_text(errors="replace").splitlines():
        if not _AS_IN_A_BROWSER.search(line):
            cause = line.partition("): ")[2][:200].rstrip(".")
            raise Refusal(f"Part of the SVG cannot be drawn: {cause}. Write it another way.")


def render(source: str, target: str, width: int | None, font_files: list[str]) -> None:
    fonts = Fonts(font_files)
    plain = _rewritten(source, width, fonts)
    # The renderer only prints its warnings.
    with _WARNINGS.open("w") as warnings:
        os.dup2(warnings.fileno(), sys.stdout.fileno())
    try:
        png = resvg_py.svg_to_bytes(
            svg_string=plain,
            dpi=96,
            log_information=True,
            skip_system_fonts=True,
            font_files=list(map(str, fonts.colored_files)),
        )
    except ValueError as error:
        raise Refusal(f"The SVG could not be drawn: {error}.") from None
    _require_nothing_left_out()
    Path(target).write_bytes(png)
    images.write_preview(Image.open(io.BytesIO(png)))


def warm_up() -> None:
    """Loads the fonts and fills the libraries' caches once, for every child to share."""
    sample = '<svg viewBox="0 0 9 9"><style>text{fill:red}</style><text>Ab 1</text></svg>'
    check(sample, None, [])
    images.warm_up()
