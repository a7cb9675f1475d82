"""The four built-in models do their work, and bad media harms nothing."""

import base64
import os
from xml.etree import ElementTree

import pytest
import zxingcpp
from PIL import Image

from studio.generations.engines import builtin
from tests.support.pictures import SVG, encoded, opened, picture

pytestmark = pytest.mark.slow


def svg(body, size='width="120" height="80"'):
    return f'<svg xmlns="http://www.w3.org/2000/svg" xmlns:x="http://www.w3.org/1999/xlink" {size}>{body}</svg>'


def resized(assistant, image, **options):
    generation_id = assistant.reserve(**options)["generationId"]
    assistant.upload(generation_id, image)
    return opened(assistant.output(generation_id))


@pytest.mark.parametrize(
    "text", ["1", "https://example.com/?a=b&c", "Grüße, 世界 🙂", "x" * 2953], ids=range(4)
)
def test_a_scanner_reads_the_qr_code(assistant, text):
    image = opened(assistant.output(assistant.start("qr-code", text)))
    [code] = zxingcpp.read_barcodes(image.convert("L"))
    assert (code.text, code.format) == (text, zxingcpp.BarcodeFormat.QRCode)


@pytest.mark.parametrize("family", ["", 'font-family="sans-serif"', 'font-family="No Such Font"'])
def test_text_is_drawn(assistant, family):
    source = svg(f'<text y="50" font-size="40" {family}>Hi</text>')
    assert opened(assistant.output(assistant.start("svg-render", source))).getbbox()


@pytest.mark.parametrize(
    "source",
    [
        '\ufeff\n<?xml version="1.0" encoding="UTF-8"?>\r\n' + SVG,
        '<!DOCTYPE svg PUBLIC "-//W3C//DTD SVG 1.1//EN" "svg11.dtd">' + SVG,
        SVG.replace(' xmlns="http://www.w3.org/2000/svg"', ""),
        svg(
            '<style>rect { fill: red }</style><a href="https://example.com"><rect width="200" height="90"/></a>'
        ),
        svg('<defs><rect id="r" width="200" height="90" fill="red"/></defs><use x:href="#r"/>'),
        svg('<rect width="100%" height="100%" fill="red"/>', 'width="31.75mm" height="60pt"'),
        svg(
            f'<image width="120" height="60" href="data:image/png;base64,{base64.b64encode(picture()).decode()}"/>'
        ),
    ],
    ids=["saved-on-windows", "doctype", "no-namespace", "style", "use", "units", "embedded"],
)
def test_svg_as_people_export_it(assistant, source):
    image = opened(assistant.output(assistant.start("svg-render", source)))
    assert (image.size, image.convert("RGB").getpixel((20, 20))) == ((120, 80), (255, 0, 0))


@pytest.fixture
def patient_checks(monkeypatch):
    """An SVG whose check runs out of time is left to its job, and a busy machine can cause that."""
    monkeypatch.setattr(builtin, "_SVG_CHECK_SECONDS", 120)


@pytest.mark.parametrize(
    "source",
    [
        svg('<image href="{path}"/>'),
        svg('<image x:href="file://{path}"/>'),
        svg('<image href="#/../../../../../../..{path}"/>'),
        svg('<filter id="f"><feImage href="{path}"/></filter><rect filter="url(#f)"/>'),
        svg("<image href=\"data:image/svg+xml,&lt;svg>&lt;image href='{path}'/>&lt;/svg>\"/>"),
        '<!DOCTYPE svg [<!ENTITY e "{path}">]>' + svg('<image href="&e;"/>'),
        '<!DOCTYPE svg [<!ENTITY e SYSTEM "file://{path}">]>' + svg("<text>&e;</text>"),
        '<!DOCTYPE svg [<!ATTLIST image href CDATA "{path}">]>' + svg("<image/>"),
    ],
    ids=range(8),
)
def test_an_svg_that_names_a_local_file_gets_nothing(patient_checks, assistant, tmp_path, source):
    (private := tmp_path / "private.png").write_bytes(picture())
    message = assistant.error("generate", modelId="svg-render", prompt=source.format(path=private))
    assert "not loaded" in message or "entities" in message
    assert assistant.credits() == (100, 0)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("a red square", "must be SVG source"),
        ("<html/>", "root element"),
        (svg("", 'width="100000" height="100000"'), "megapixels"),
        (svg("<g>" * 20_000 + "</g>" * 20_000), "nested too deeply"),
    ],
    ids=range(4),
)
def test_an_impossible_svg_is_refused_at_once(patient_checks, assistant, source, cause):
    assert cause in assistant.error("generate", modelId="svg-render", prompt=source)


def test_a_character_that_no_font_has_is_refused_before_any_credit_is_held(
    patient_checks, assistant
):
    source = svg('<text y="50">a\U000f1234</text>')
    assert "U+F1234" in assistant.error("generate", modelId="svg-render", prompt=source)
    assert assistant.call("list_generations")["generations"] == []


def test_what_the_renderer_leaves_out_fails_the_job(assistant):
    backdrop = '<filter id="f"><feOffset in="BackgroundImage"/></filter>'
    source = svg(f'{backdrop}<rect width="9" height="9" filter="url(#f)"/>')
    failed = assistant.wait(assistant.start("svg-render", source))
    assert "BackgroundImage" in failed["error"] and assistant.credits() == (100, 0)


def test_an_svg_that_exhausts_memory_fails_alone(assistant):
    layers = '<g opacity=".9">' * 40 + '<rect width="7000" height="7000"/>' + "</g>" * 40
    huge = svg(layers, 'width="7000" height="7000"')
    failed = assistant.wait(assistant.start("svg-render", huge))
    assert failed["status"] == "failed" and "memory" in failed["error"]
    assert assistant.output(assistant.start("svg-render", SVG))
    assert assistant.credits() == (99, 0)


@pytest.mark.parametrize(
    ("options", "size", "file_format"),
    [
        ({"width": 32}, (32, 16), "PNG"),
        ({"height": 64, "format": "JPG"}, (128, 64), "JPEG"),
        ({"width": 10, "height": 10, "format": "webp"}, (10, 5), "WEBP"),
        ({"format": "avif"}, (64, 32), "AVIF"),
    ],
)
def test_resize(assistant, options, size, file_format):
    image = resized(assistant, picture(), **options)
    assert (image.size, image.format) == (size, file_format)


@pytest.mark.parametrize("file_format", ["JPEG", "WEBP", "GIF", "AVIF", "HEIF"])
def test_every_input_format(assistant, file_format):
    if file_format == "HEIF":
        pytest.importorskip("pillow_heif").register_heif_opener()
    red, green, blue = resized(assistant, picture(file_format), format="png").getpixel((4, 4))[:3]
    assert red > 200 and green < 60 and blue < 60


def test_a_photo_is_turned_upright_and_loses_its_metadata(assistant):
    exif = Image.Exif()
    exif[0x0112], exif[0x010F] = 6, "A camera maker"
    image = resized(assistant, picture("JPEG", exif=exif), width=32)
    assert (image.size, image.format, dict(image.getexif())) == ((32, 64), "JPEG", {})
    assert image.getpixel((16, 4))[0] > 200


@pytest.mark.parametrize(
    ("image", "expected"),
    [
        (encoded(Image.new("I;16", (8, 8), 128 * 257)), (128, 128, 128)),
        (encoded(Image.new("CMYK", (8, 8), (0, 0, 0, 255)), "JPEG"), (0, 0, 0)),
        (encoded(Image.new("RGBA", (8, 8), (0, 0, 0, 0))), (255, 255, 255)),
        (encoded(Image.new("P", (8, 8), 0), transparency=0), (255, 255, 255)),
    ],
    ids=["16-bit", "cmyk", "transparent", "palette"],
)
def test_unusual_pixels_keep_their_look(assistant, image, expected):
    assert resized(assistant, image, format="jpeg").getpixel((4, 4)) == pytest.approx(
        expected, abs=2
    )


def test_vectorize_an_earlier_output(assistant):
    source = assistant.start("svg-render", SVG, wait=True)
    traced = assistant.start("image-vectorize", "", inputGenerationId=source)
    root = ElementTree.fromstring(assistant.output(traced))
    assert root.get("viewBox") == "0 0 120 80"
    assert [path.get("fill") for path in root] == ["#FF0000"]
    assert assistant.result("download_output", generationId=traced)["content"][1]["type"] == "image"
    assert "raster" in assistant.error(
        "generate", modelId="image-vectorize", inputGenerationId=traced
    )
    assert "no input" in assistant.error(
        "generate", modelId="qr-code", prompt="x", inputGenerationId=source
    )


def test_the_preview_of_noise_is_under_100_kb(assistant):
    generation_id = assistant.reserve(format="png")["generationId"]
    noise = Image.frombytes("RGB", (512, 512), os.urandom(512 * 512 * 3))
    assistant.upload(generation_id, encoded(noise), wait=True)
    preview = assistant.result("download_output", generationId=generation_id)["content"][1]
    assert len(preview["data"]) < 100_000
    assert Image.MIME[opened(base64.b64decode(preview["data"])).format] == preview["mimeType"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (base64.b64encode(b"not an image").decode(), "not an image"),
        (base64.b64encode(SVG.encode()).decode(), "not an image"),
        (base64.b64encode(picture("BMP")).decode(), "not an image"),
        (base64.b64encode(picture(size=(600, 600))[:900]).decode(), "damaged"),
        ("*** ***", "not valid base64"),
        ("/home/me/cat.png", "uploadUrl"),
        ("C:\\Pictures\\cat", "uploadUrl"),
        ("https://example.com/cat", "uploadUrl"),
    ],
    ids=range(8),
)
def test_a_false_image_leaves_the_reservation_open(assistant, text, cause):
    which = {"generationId": assistant.reserve()["generationId"]}
    assert cause in assistant.error(
        "upload_input", imageBase64=text, contentType="image/png", **which
    )
    assert assistant.state(which["generationId"])["status"] == "reserved"


@pytest.mark.parametrize(
    "spell",
    [
        lambda image: "data:image/png;base64," + base64.b64encode(image).decode(),
        lambda image: base64.encodebytes(image).decode().replace("\n", "\r\n"),
        lambda image: base64.urlsafe_b64encode(image).decode().rstrip("="),
    ],
    ids=["data-url", "wrapped", "url-safe"],
)
def test_base64_in_its_usual_spellings(assistant, spell):
    which = {"generationId": assistant.reserve()["generationId"]}
    done = assistant.call("upload_input", imageBase64=spell(picture("JPEG")), wait=True, **which)
    assert done["status"] == "completed"


def test_the_pixel_limit_is_on_the_size_that_is_drawn(assistant):
    source = svg('<rect width="9" height="9"/>', 'viewBox="0 0 10000 10000"')
    assert opened(
        assistant.output(assistant.start("svg-render", source, options={"width": 64}))
    ).size == (64, 64)
