"""Traces pixels as SVG."""

import io
import re
from itertools import accumulate
from pathlib import Path

import resvg_py
import vtracer
from PIL import Image, ImageChops, ImageOps, ImageStat

from studio.generations.media import images

# Tracing a noisy image gives megabytes of paths, and more with every pixel.
_TRACED_SIDE = 1024
# On a scale to 255. A smaller difference from the background is noise, or the paper's grain.
_FAINTEST_INK = 24


def _above(channel: Image.Image, level: int) -> Image.Image:
    return channel.point(lambda value: 255 * (value > level))


def _dividing_level(channel: Image.Image) -> int:
    """Returns the level that best splits dark from light, by Otsu's method."""
    histogram = channel.histogram()
    counts = list(accumulate(histogram))
    sums = list(accumulate(level * count for level, count in enumerate(histogram)))
    spreads = {
        level: (sums[-1] * count - sums[level] * counts[-1]) ** 2 / (count * (counts[-1] - count))
        for level, count in enumerate(counts)
        if 0 < count < counts[-1]
    }
    highest = max(spreads.values(), default=0)
    best = [level for level, spread in spreads.items() if spread == highest] or [127]
    return (best[0] + best[-1]) // 2


def _distance_from_ground(image: Image.Image) -> Image.Image | None:
    """Returns how far each pixel is from the edge's colour, or None if the edge has several."""
    edge = ImageOps.expand(Image.new("L", (image.width - 2, image.height - 2)), 1, 255)
    ground = Image.new("RGB", image.size, tuple(ImageStat.Stat(image, edge).median))
    red, green, blue = ImageChops.difference(image, ground).split()
    distance = ImageChops.lighter(ImageChops.lighter(red, green), blue)
    is_plain = ImageStat.Stat(_above(distance, _FAINTEST_INK), edge).mean[0] < 255 / 4
    return distance if is_plain else None


def _black_and_white(image: Image.Image) -> Image.Image:
    """Returns a two-tone image of whatever differs from the background, in any colour.

    That includes white on a transparent background.
    """
    flat = images.on_white(image)
    brightness = flat.convert("L")
    if image.mode == "RGBA" and image.getchannel("A").getextrema() != (255, 255):
        solid = _above(image.getchannel("A"), 127)
        if not ImageChops.darker(
            solid, _above(ImageOps.invert(brightness), _FAINTEST_INK)
        ).getbbox():
            return ImageOps.invert(solid)
    distance = _distance_from_ground(flat) if min(image.size) > 2 else None
    if not distance:
        return _above(brightness, _dividing_level(brightness))
    figure = _above(distance, min(max(_dividing_level(distance), _FAINTEST_INK), 127))
    ground = ImageOps.invert(figure)
    figure_brightness = ImageStat.Stat(brightness, figure).mean[0] if figure.getbbox() else 127
    return ground if ImageStat.Stat(brightness, ground).mean[0] >= figure_brightness else figure


def _with_clear_ground(image: Image.Image) -> Image.Image:
    """Prepares an image's transparency for the tracer.

    The tracer omits only fully transparent pixels, and only if it finds many on a few rows.
    """
    if image.mode != "RGBA" or image.getchannel("A").getextrema() == (255, 255):
        return image
    solid = images.on_white(image)
    solid.putalpha(_above(image.getchannel("A"), 64))
    return ImageOps.expand(solid, (0, 0, 0, 1), (0, 0, 0, 0))


def trace(source: str, target: str, colors: str) -> None:
    image = Image.open(source)
    width, height = image.size
    image.thumbnail((_TRACED_SIDE, _TRACED_SIDE))
    prepared = io.BytesIO()
    prepare = _black_and_white if colors == "binary" else _with_clear_ground
    prepare(image).save(prepared, "PNG", compress_level=1)
    traced = vtracer.convert_raw_image_to_svg(
        prepared.getvalue(), img_format="png", colormode=colors, path_precision=2
    )
    size = f'width="{width}" height="{height}" viewBox="0 0 {image.width} {image.height}"'
    traced = re.sub(r'width="\d+" height="\d+"', size, traced, count=1)
    Path(target).write_text(traced)
    drawn = resvg_py.svg_to_bytes(traced, width=image.width, skip_system_fonts=True)
    images.write_preview(Image.open(io.BytesIO(drawn)))
