"""The sandbox's entry points for `svg-render`."""

import io
import os
import re
import sys
from pathlib import Path

from PIL import Image

from studio.errors import Refusal
from studio.generations.media import images, placed_input
from studio.generations.media.svg import document, renderer
from studio.generations.media.svg.fonts import Fonts
from studio.generations.media.svg.values import Invalid

_WARNINGS = Path("warnings")
# After these the renderer does what a browser does. After any other, it has left something out.
_AS_IN_A_BROWSER = re.compile(
    "Error during path parsing|invalid (size|region)|zero-sized shapes|Recursive|reference itself"
    "|Unknown filter primitive reference|lines cannot be filled|path stroking failed"
)


def _rewritten(source: str, width: int | None, fonts: Fonts) -> str:
    try:
        return document.rewrite(source, width, fonts).source
    except RecursionError:
        raise Refusal("The SVG is nested too deeply.", field="prompt") from None
    except (ArithmeticError, Invalid):
        raise Refusal("A number in the SVG is too large or too small.", field="prompt") from None


def check(source: str, width: int | None, font_files: list[str], inputs: int = 0) -> None:
    """Refuses an SVG that cannot be drawn right, without drawing it or having its inputs yet."""
    for number in range(1, inputs + 1):
        Image.new("RGB", (1, 1)).save(placed_input(number), "PNG")
    _rewritten(source, width, Fonts(font_files))


def _require_nothing_left_out() -> None:
    for line in _WARNINGS.read_text(errors="replace").splitlines():
        if not _AS_IN_A_BROWSER.search(line):
            cause = line.partition("): ")[2][:200].rstrip(".")
            raise Refusal(f"Part of the SVG cannot be drawn: {cause}. Write it another way.")


def render(source: str, target: str, width: int | None, font_files: list[str]) -> None:
    # The renderer only prints its warnings.
    with _WARNINGS.open("w") as warnings:
        os.dup2(warnings.fileno(), sys.stdout.fileno())
    fonts = Fonts(font_files)
    png = renderer.png_of(_rewritten(source, width, fonts), fonts)
    _require_nothing_left_out()
    Path(target).write_bytes(png)
    images.write_preview(Image.open(io.BytesIO(png)))


def warm_up() -> None:
    """Loads the fonts and fills the libraries' caches once, for every child to share."""
    sample = '<svg viewBox="0 0 9 9"><style>text{fill:red}</style><text>Ab 1</text></svg>'
    check(sample, None, [])
    images.warm_up()
