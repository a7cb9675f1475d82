"""Input images keep their look whatever their metadata, and are resized as asked."""

import struct
import zlib

import pytest
from PIL import Image, ImageCms

from studio.errors import Refusal
from studio.generations.media import PREVIEW_FILE, icc, images
from tests.support.pictures import encoded, opened, picture

RED, BLUE = (255, 0, 0), (0, 0, 255)
# Half of full light, as sRGB has it.
HALF = 188


@pytest.fixture
def normalized(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def normalize(content):
        (tmp_path / "upload").write_bytes(content)
        images.normalize("upload", "input")
        return opened((tmp_path / "input").read_bytes())

    return normalize


def chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def with_chunks(png, *chunks):
    return png[:33] + b"".join(chunks) + png[33:]


def row_png(depth, colour_type, pixels, *chunks):
    """One row of pixels, in forms that Pillow cannot write."""
    samples = [sample for pixel in pixels for sample in pixel]
    row = struct.pack(f">x{len(samples)}{'H' if depth == 16 else 'B'}", *samples)
    header = chunk(b"IHDR", struct.pack(">IIBB3x", len(pixels), 1, depth, colour_type))
    end = chunk(b"IDAT", zlib.compress(row)) + chunk(b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + header + b"".join(chunks) + end


def linear_profile(space, padding=0):
    """Levels are in proportion to light, so that 128 looks like HALF."""
    if space == "RGB":
        profile = icc.from_cicp(1, 8)
    else:
        header = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()[:128])
        header[:4], header[16:20] = struct.pack(">I", 156), b"GRAY"
        profile = bytes(header) + struct.pack(">I4sII4s8x", 1, b"kTRC", 144, 12, b"curv")
    return profile + bytes(padding)


def iccp(profile):
    return chunk(b"iCCP", b"name\0\0" + zlib.compress(profile))


@pytest.mark.parametrize(
    ("size", "width", "height", "fit", "expected"),
    [
        ((300, 200), 80, 80, "contain", (80, 53)),
        ((200, 300), 600, 600, "contain", (400, 600)),
        ((3000, 2), 80, 80, "contain", (80, 1)),
        ((3000, 2), 80, 80, "cover", (80, 80)),
        ((300, 200), 80, 80, "stretch", (80, 80)),
        ((300, 200), None, 100, "cover", (150, 100)),
        ((300, 200), 30, None, "stretch", (30, 20)),
    ],
)
def test_the_size_for_each_fit(normalized, size, width, height, fit, expected):
    normalized(picture(size=size))
    images.resize("input", "output", width, height, fit, "png")
    with Image.open("output") as output:
        assert output.size == expected


def test_fit_through_the_server(assistant):
    framed = Image.new("RGB", (300, 100), RED)
    framed.paste(BLUE, (80, 0, 220, 100))

    def resized(**fit):
        generation_id = assistant.reserve(width=60, height=60, **fit)["generationId"]
        text = chunk(b"zTXt", b"workflow\0\0" + zlib.compress(bytes(2**21)))
        assistant.upload(generation_id, with_chunks(encoded(framed), text))
        image = opened(assistant.output(generation_id))
        return image.size, image.getpixel((0, 0))

    assert resized() == ((60, 20), RED)
    assert resized(fit="cover") == ((60, 60), BLUE)
    assert resized(fit="stretch") == ((60, 60), RED)
    assert "at least one of" in assistant.error(
        "generate", modelId="image-resize", options={"fit": "cover"}
    )


def exif(*entries, order="<"):
    """Each entry is a tag, a type, a count and four bytes."""
    header = (b"II*\0" if order == "<" else b"MM\0*") + struct.pack(order + "IH", 8, len(entries))
    body = b"".join(struct.pack(order + "HHI4s", *entry) for entry in entries)
    return b"Exif\0\0" + header + body + bytes(20)


def turned_right(image):
    return image.size == (32, 64) and image.getpixel((16, 4))[0] > 200


TURN = (0x0112, 3, 1, b"\6")
# Make, XResolution, ResolutionUnit, Software, and the pointers to the EXIF and GPS directories.
TAGS = (0x010F, 0x011A, 0x0128, 0x0131, 0x8769, 0x8825)
ODD_ENTRIES = [
    (tag, kind, count, value)
    for tag in TAGS
    for kind in (0, 1, 2, 3, 5, 7, 9, 11, 12)
    for count, value in ((1, b"\x26"), (2, b"72"), (2**30, b"\xff" * 4))
]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "WEBP", "AVIF", "HEIF"])
def test_no_odd_tag_costs_the_orientation(normalized, file_format):
    if file_format == "HEIF":
        pytest.importorskip("pillow_heif").register_heif_opener()
    # An encoder may move the orientation and rewrite the rest, so the odd tag goes in afterwards.
    sound = (0x0100, 4, 1, b"mark")
    content = picture(file_format, exif=exif(sound, TURN))
    for odd in ODD_ENTRIES:
        faulty = content.replace(struct.pack("<HHI4s", *sound), struct.pack("<HHI4s", *odd))
        assert faulty != content and turned_right(normalized(faulty)), odd


@pytest.mark.parametrize(
    "data",
    [
        exif((0x0112, 4, 1, b"\0\0\0\6"), order=">"),
        exif((0x0112, 3, 2, b"\6\0\0\0")),
        exif((0x0112, 1, 1, b"\6")),
        exif(TURN, (0x0131, 2, 4, b"abc"))[:-26],
    ],
    ids=["long", "twice", "byte", "cut short"],
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_an_orientation_that_is_itself_odd(normalized, data):
    assert turned_right(normalized(picture("JPEG", exif=data)))


@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize("data", [b"Exif\0\0junk", exif((0x0112, 3, 1, b"\x63")), exif(TURN)[:12]])
def test_exif_that_says_nothing_is_ignored(normalized, file_format, data):
    assert normalized(picture(file_format, exif=data)).size == (64, 32)


def test_an_orientation_in_a_pngs_text(normalized):
    xmp = b'<x tiff:Orientation="6">' + b" " * 2**21
    in_hex = b"\nexif\n  48\n" + exif(TURN).hex("\n", 8).encode()
    for text in (
        chunk(b"iTXt", b"XML:com.adobe.xmp\0\1\0\0\0" + zlib.compress(xmp)),
        chunk(b"iTXt", b"XML:com.adobe.xmp\0\0\0en\0\0" + xmp),
        chunk(b"zTXt", b"Raw profile type exif\0\0" + zlib.compress(in_hex)),
        chunk(b"tEXt", b"Raw profile type exif\0" + in_hex),
    ):
        assert turned_right(normalized(with_chunks(picture(), text)))


def test_an_outputs_preview_is_upright(normalized):
    normalized(picture("JPEG", exif=exif(TURN)))
    images.preview("upload")
    with Image.open(PREVIEW_FILE) as preview:
        assert turned_right(preview)


def test_no_metadata_makes_a_png_damaged(normalized):
    packed = zlib.compress(b"x" * 2**21)
    for extra in (
        chunk(b"tEXt", b"prompt\0" + b"x" * 2**21),
        chunk(b"zTXt", b"prompt\0\0" + packed) * 100,
        chunk(b"iTXt", b"prompt\0\1\0\0\0" + packed),
        chunk(b"zTXt", b"XML:com.adobe.xmp\0\7junk"),
        chunk(b"tEXt", b"Raw profile type exif\0\n\n\nnot hexadecimal \xff"),
        chunk(b"tEXt", b"transparency\0yes") + chunk(b"tEXt", b"icc_profile\0none"),
        chunk(b"tEXt", b"checksum\0wrong")[:-4] + bytes(4),
        chunk(b"pHYs", b"") + chunk(b"gAMA", bytes(4)) + chunk(b"cHRM", bytes(32)),
        iccp(b"not a profile"),
        iccp(linear_profile("GRAY")),
    ):
        image = normalized(with_chunks(picture(), extra))
        assert (image.getpixel((0, 0)), image.info) == (RED, {})
    with pytest.raises(Refusal, match="damaged"):
        normalized(picture(size=(600, 600))[:900])


@pytest.mark.parametrize("space", ["GRAY", "RGB"])
@pytest.mark.parametrize(
    ("depth", "colour_type", "pixel", "chunks", "alpha"),
    [
        (8, 0, [128], [], []),
        (8, 0, [128], [chunk(b"tRNS", b"\0\x80")], [0]),
        (8, 4, [128, 77], [], [77]),
        (16, 0, [128 * 257], [], []),
        (16, 4, [128 * 257, 77 * 257], [], [77]),
        (16, 2, [128 * 257] * 3, [], []),
        (8, 6, [128, 128, 128, 77], [], [77]),
        (8, 3, [0], [chunk(b"PLTE", b"\x80" * 3)], []),
        (8, 3, [0], [chunk(b"PLTE", b"\x80" * 3), chunk(b"tRNS", b"\x4d")], [77]),
    ],
)
def test_a_profile_is_honoured_in_every_mode(
    normalized, space, depth, colour_type, pixel, chunks, alpha
):
    profile = iccp(linear_profile(space, padding=2**21))
    image = normalized(row_png(depth, colour_type, [pixel], profile, *chunks))
    assert image.getpixel((0, 0)) == pytest.approx((HALF, HALF, HALF, *alpha), abs=1)


def test_a_grey_jpegs_profile(normalized):
    content = encoded(Image.new("L", (8, 8), 128), "JPEG", icc_profile=linear_profile("GRAY"))
    assert normalized(content).getpixel((0, 0)) == pytest.approx((HALF,) * 3, abs=1)


@pytest.mark.parametrize(("colour_type", "bands"), [(0, 1), (2, 3)])
def test_only_the_exact_16_bit_colour_is_transparent(normalized, colour_type, bands):
    pixels = [[level] * bands for level in (0x8010, 0x8011, 0x1010)]
    image = normalized(row_png(16, colour_type, pixels, chunk(b"tRNS", b"\x80\x10" * bands)))
    assert list(image.getchannel("A").tobytes()) == [0, 255, 255]
    assert list(image.getchannel("R").tobytes()) == [128, 128, 16]


LINEAR = chunk(b"gAMA", struct.pack(">I", 100_000))
P3 = chunk(b"cHRM", struct.pack(">8I", 31270, 32900, 68000, 32000, 26500, 69000, 15000, 6000))
# sRGB's (200, 100, 50), by the matrices of CSS Color 4.
IN_P3 = (187, 105, 62)


@pytest.mark.parametrize(
    ("chunks", "stored", "shown"),
    [
        ([LINEAR], (128, 0, 255), (HALF, 0, 255)),
        ([LINEAR, chunk(b"sRGB", b"\0")], (128, 0, 255), (128, 0, 255)),
        ([chunk(b"gAMA", struct.pack(">I", 45455))], (10, 20, 30), (10, 20, 30)),
        ([P3], IN_P3, (200, 100, 50)),
        ([chunk(b"cICP", b"\x0c\x0d\0\1"), iccp(linear_profile("RGB"))], IN_P3, (200, 100, 50)),
        ([chunk(b"cICP", b"\1\x0d\0\1"), LINEAR], (128, 0, 255), (128, 0, 255)),
        ([chunk(b"cICP", b"\x63\x63\0\1"), LINEAR], (128, 0, 255), (HALF, 0, 255)),
        # ITU-R BT.2408 puts an 18% grey card at 38% of both PQ and HLG, and at 26 of 203 nits.
        ([chunk(b"cICP", b"\x09\x10\0\1")], (97, 97, 97), (100, 100, 100)),
        ([chunk(b"cICP", b"\x09\x12\0\1")], (97, 97, 97), (100, 100, 100)),
    ],
)
def test_a_colour_space_given_by_numbers(normalized, chunks, stored, shown):
    image = normalized(row_png(8, 2, [stored], *chunks))
    assert image.getpixel((0, 0)) == pytest.approx(shown, abs=2)


@pytest.mark.parametrize("file_format", ["AVIF", "HEIF"])
def test_colour_codes_in_avif_and_heic(normalized, file_format):
    if file_format == "HEIF":
        pytest.importorskip("pillow_heif").register_heif_opener()
    content = encoded(Image.new("RGB", (64, 64), IN_P3), file_format, quality=100)
    in_p3 = content.replace(b"nclx\0\1\0\x0d", b"nclx\0\x0c\0\x0d")
    assert normalized(content).getpixel((0, 0)) == pytest.approx(IN_P3, abs=2)
    assert normalized(in_p3).getpixel((0, 0)) == pytest.approx((200, 100, 50), abs=3)
