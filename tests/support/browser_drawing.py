"""Draws an SVG in Chromium with the fonts that we ship, and compares two pictures."""

import base64
import os

from PIL import Image, ImageChops, ImageFilter

from studio.generations.media import font_files
from studio.generations.media.font_names import GENERIC, SHIPPED
from tests.support.pictures import opened

# Twice the size, so that the two ways of smoothing edges matter little.
SCALE = 2
_STILL = """async () => {
    await document.querySelector("img")?.decode();
    await document.fonts.ready;
    for (const animation of document.getAnimations()) {
        const endless = animation.effect.getComputedTiming().endTime === Infinity;
        endless ? (animation.pause(), animation.currentTime = 0) : animation.finish();
    }
    const svg = document.querySelector("svg");
    svg?.pauseAnimations();
    svg?.setCurrentTime(60);
}"""


class BrowserDrawing:
    def __init__(self, browser_type, executable, folder):
        faces = [
            *font_files.shipped(),
            *(f for f in font_files.on_this_system() if f.colored or f.family == "DejaVu Sans"),
        ]
        folders = "".join(f"<dir>{path}</dir>" for path in {face.path.parent for face in faces})
        order = "".join(f"<string>{family}</string>" for family in SHIPPED)
        (config := folder / "fonts.conf").write_text(
            f"<fontconfig>{folders}<cachedir>{folder}</cachedir>"
            f'<match><edit name="family" mode="append">{order}</edit></match></fontconfig>'
        )
        self.browser = browser_type.launch(
            executable_path=executable,
            args=["--font-render-hinting=none", "--disable-lcd-text"],
            env=os.environ | {"FONTCONFIG_FILE": str(config)},
        )
        self.tab = self.browser.new_page(device_scale_factor=SCALE, offline=True)
        sans, serif, fixed = GENERIC.values()
        families = {"standard": sans, "sansSerif": sans, "serif": serif, "fixed": fixed}
        self.session = self.tab.context.new_cdp_session(self.tab)
        self.session.send("Page.setFontFamilies", {"fontFamilies": families})

    def draw(self, source, size):
        """A file, which starts with <?xml, is shown as an image. Anything else is part of the page."""
        width, height = (side // SCALE for side in size)
        if source.startswith("<?xml"):
            source = f'<img src="data:image/svg+xml;base64,{base64.b64encode(source.encode()).decode()}">'
        self.tab.set_viewport_size({"width": width, "height": height})
        self.tab.set_content(
            "<!doctype html><style>html>body{margin:0;overflow:hidden}"
            f"body>*{{display:block;box-sizing:border-box}}</style>{source}"
        )
        self.tab.evaluate(_STILL)
        return opened(self.tab.screenshot(omit_background=True))


def on_grey(image):
    """Neither white nor black then passes for a clear pixel."""
    ground = Image.new("RGBA", image.size, "#b0b8c0")
    return Image.alpha_composite(ground, image.convert("RGBA")).convert("RGB")


def differences(first, second):
    """Returns a mask of the pixels whose colour the other picture has nowhere within one of the SVG's pixels."""
    first, second = on_grey(first), on_grey(second)

    def beyond(image, other):
        lighter = ImageChops.subtract(image, other.filter(ImageFilter.MaxFilter(5)))
        darker = ImageChops.subtract(other.filter(ImageFilter.MinFilter(5)), image)
        return ImageChops.lighter(lighter, darker)

    softer = [image.filter(ImageFilter.GaussianBlur(1)) for image in (first, second)]
    red, green, blue = ImageChops.lighter(beyond(*softer), beyond(*softer[::-1])).split()
    worst = ImageChops.lighter(ImageChops.lighter(red, green), blue)
    # An edge may be off by more than a flat area may.
    areas = worst.point(lambda value: 255 * (value > 5)).filter(ImageFilter.MinFilter(9))
    return ImageChops.lighter(areas, worst.point(lambda value: 255 * (value > 48)))


def differing_pixels(first, second):
    return differences(first, second).histogram()[255]
