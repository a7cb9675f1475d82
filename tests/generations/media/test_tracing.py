"""`image-vectorize` keeps the figure, whatever its colour and its ground."""

import pytest
import resvg_py
from PIL import Image, ImageDraw

from studio.generations.media import tracing
from tests.support.pictures import opened

pytestmark = pytest.mark.own_set_up
CLEAR, BLACK = (0, 0, 0, 0), (0, 0, 0, 255)


@pytest.fixture
def traced(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def trace(image, colors):
        image.save("input.png")
        tracing.trace("input.png", "output.svg", colors)
        return opened(resvg_py.svg_to_bytes(svg_path="output.svg")).convert("RGBA")

    return trace


def logo(figure, ground, second=None):
    image = Image.new("RGBA", (200, 100), ground)
    ImageDraw.Draw(image).ellipse((20, 20, 80, 80), figure)
    ImageDraw.Draw(image).ellipse((120, 20, 180, 80), second or figure)
    return image if ground == CLEAR else image.convert("RGB")


@pytest.mark.parametrize(
    "image",
    [
        *(logo(figure, CLEAR) for figure in ("black", "white", "yellow")),
        *(logo(figure, "white") for figure in ("black", "red", "yellow", "#ddd")),
        logo("black", "white", "yellow"),
        logo("black", "yellow"),
    ],
)
def test_a_figure_is_black_and_its_ground_is_clear(traced, image):
    result = traced(image, "binary")
    assert [result.getpixel((x, 50)) for x in (50, 100, 150)] == [BLACK, CLEAR, BLACK]


def test_a_light_figure_on_a_dark_ground_stays_so(traced):
    result = traced(logo("white", "navy"), "binary")
    assert [result.getpixel((x, 50)) for x in (50, 100)] == [CLEAR, BLACK]


def test_a_picture_without_a_ground_is_split_by_brightness(traced):
    result = traced(Image.linear_gradient("L").convert("RGB"), "binary")
    assert [result.getpixel((99, y)) for y in (100, 160)] == [BLACK, CLEAR]


@pytest.mark.parametrize(("color", "expected"), [("white", CLEAR), ("black", BLACK)])
def test_one_colour_alone(traced, color, expected):
    assert traced(Image.new("RGB", (40, 40), color), "binary").getpixel((20, 20)) == expected


def test_small_clear_corners_stay_clear_in_colour(traced):
    icon = Image.new("RGBA", (400, 400), CLEAR)
    ImageDraw.Draw(icon).rounded_rectangle((0, 0, 399, 399), 30, "red")
    result = traced(icon, "color")
    assert [result.getpixel((at, at)) for at in (2, 200)] == [CLEAR, (255, 0, 0, 255)]
    assert result.size == icon.size
