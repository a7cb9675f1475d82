"""`svg-render` draws what Chromium draws."""

import pytest
import resvg_py

from studio.generations.media import font_files, sandbox
from tests.support.browser_drawing import SCALE, BrowserDrawing, differing_pixels
from tests.support.pictures import opened
from tests.support.svg_cases import CASES

pytestmark = pytest.mark.own_set_up

# Less than the dot of an i.
TOLERATED_PIXELS = 20
NEEDS = {"emoji": "Noto Color Emoji", "right-to-left": "DejaVu Sans"}


@pytest.fixture(scope="module")
def browser(chromium, chromium_path, tmp_path_factory):
    drawing = BrowserDrawing(chromium.browser_type, chromium_path, tmp_path_factory.mktemp("fonts"))
    yield drawing
    drawing.browser.close()


@pytest.mark.parametrize("name", CASES)
def test_it_looks_as_in_chromium(browser, tmp_path, name):
    if name in NEEDS and NEEDS[name] not in {face.family for face in font_files.on_this_system()}:
        pytest.skip(f"{NEEDS[name]} is not installed")
    arguments = {
        "source": CASES[name],
        "width": 240 * SCALE,
        "font_files": [],
        "target": "ours.png",
    }
    sandbox.run("studio.generations.media.svg.render:render", arguments, tmp_path, 60)
    ours = opened((tmp_path / "ours.png").read_bytes())
    reference = browser.draw(CASES[name], ours.size)
    reference.save(tmp_path / "chromium.png")
    assert reference.getbbox(), "Chromium drew nothing"
    assert differing_pixels(ours, reference) <= TOLERATED_PIXELS, f"Both are in {tmp_path}"


@pytest.mark.parametrize(
    "name", ["variables", "units", "smil", "spans", "filter-primitives", "list"]
)
def test_the_comparison_fails_for_the_bare_renderer(browser, name):
    bare = opened(resvg_py.svg_to_bytes(CASES[name], width=240 * SCALE, dpi=96))
    assert differing_pixels(bare, browser.draw(CASES[name], bare.size)) > 10 * TOLERATED_PIXELS
