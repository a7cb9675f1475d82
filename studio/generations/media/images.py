"""Cleans, resizes and previews raster images. Paths are in the job's folder."""

import io
from pathlib import Path
from typing import Any

from PIL import Image, ImageOps, JpegImagePlugin

from studio.errors import Refusal
from studio.generations.media import PREVIEW_FILE
from studio.generations.media.decoding import decode
from studio.generations.media.limits import require_within_pixel_limit
from studio.generations.media.orientation import upright
from studio.generations.media.srgb import as_srgb

_PREVIEW_SIDE = 512
# A preview of this size is still under 100 KB as base64.
_PREVIEW_BYTES = 70_000
_LONGEST_SIDE = {"webp": 16383, "jpeg": 65500, "gif": 65535}
# In pixels. A photo up to this size is kept as PNG, which is small enough and every engine takes.
_LARGEST_ALWAYS_PNG = 512 * 512
# OpenAI refuses an image of 50 MB.
_LARGEST_PNG_BYTES = 45_000_000
_FINE_JPEG = {"quality": 92}


def on_white(image: Image.Image) -> Image.Image:
    if image.mode != "RGBA":
        return image
    flat = Image.new("RGB", image.size, "white")
    flat.paste(image, mask=image)
    return flat


def _jpeg_quality(image: Image.Image, source: str) -> dict[str, Any] | None:
    """Returns JPEG options that lose next to nothing of a photo, or None if it is not one."""
    if image.width * image.height <= _LARGEST_ALWAYS_PNG:
        return None
    if isinstance(image, JpegImagePlugin.JpegImageFile) and image.mode == "RGB":
        return {"qtables": image.quantization, "subsampling": JpegImagePlugin.get_sampling(image)}
    with Path(source).open("rb") as file:
        lossless = image.format in ("PNG", "GIF") or b"VP8L" in file.read(2**16)
    return None if lossless else _FINE_JPEG


def normalize(source: str, target: str) -> tuple[str, str, tuple[int, int]]:
    """Writes the image upright and without metadata: a photo as JPEG, and the rest as PNG.

    Returns the format that it came in, and the extension and size of what was written.
    """
    image = decode(source)
    original, quality = (image.format or "png").lower(), _jpeg_quality(image, source)
    original = {"mpo": "jpeg", "heif": "jpeg"}.get(original, original)
    image = upright(image)
    image = as_srgb(image)
    fits_jpeg = image.mode == "RGB" and max(image.size) <= _LONGEST_SIDE["jpeg"]
    if not (quality and fits_jpeg):
        image.save(target, "PNG", compress_level=1)
        if not fits_jpeg or Path(target).stat().st_size <= _LARGEST_PNG_BYTES:
            return original, "png", image.size
    image.save(target, "JPEG", **quality or _FINE_JPEG)
    return original, "jpg", image.size


def as_png(source: str, target: str) -> None:
    decode(source).save(target, "PNG", compress_level=1)


def fit_mask(source: str, image: str, target: str, transparent: bool) -> None:
    """Writes a mask at the image's size: white where it changes, and if asked transparent there.

    The source is transparent there or, if it has no transparency, light.
    """
    mask, size = decode(source).convert("RGBA"), decode(image).size
    alpha = mask.getchannel("A")
    changes = ImageOps.invert(alpha) if alpha.getextrema()[0] != 255 else mask.convert("L")
    changes = changes.resize(size)
    fitted = (
        Image.merge("RGBA", [*[changes] * 3, ImageOps.invert(changes)]) if transparent else changes
    )
    fitted.save(target, "PNG")


def write_preview(image: Image.Image, target: Path = Path(PREVIEW_FILE)) -> None:
    image = as_srgb(image)
    image.thumbnail((_PREVIEW_SIDE, _PREVIEW_SIDE))
    image.save(target, "PNG")
    for quality in (85, 60, 35, 10):
        if target.stat().st_size > _PREVIEW_BYTES:
            on_white(image).save(target, "JPEG", quality=quality)


def preview(source: str) -> None:
    """Writes a preview of an output, with no limit on the output's size.

    If memory runs out, the caller goes without a preview.
    """
    write_preview(upright(decode(source, limited=False)))


def _resized_size(
    image: Image.Image, width: int | None, height: int | None, fit: str
) -> tuple[int, int]:
    if width and height and fit != "contain":
        return width, height
    sides = zip((width, height), image.size, strict=True)
    scale = min((wanted / own for wanted, own in sides if wanted), default=1)
    return max(1, round(image.width * scale)), max(1, round(image.height * scale))


def resize(
    source: str, target: str, width: int | None, height: int | None, fit: str, format: str
) -> None:
    """Resizes an image. `fit` (contain, cover or stretch) applies only if both sides are given."""
    image = decode(source)
    size = _resized_size(image, width, height, fit)
    require_within_pixel_limit(*size)
    if max(size) > _LONGEST_SIDE.get(format, 2**16):
        raise Refusal(f"A side of {max(size)} pixels is too long for {format}.")
    if fit == "cover" and width and height:
        image = ImageOps.fit(image, size, Image.Resampling.LANCZOS)
    else:
        image = image.resize(size, Image.Resampling.LANCZOS)
    (on_white(image) if format == "jpeg" else image).save(target, format, quality=90)
    write_preview(image)


def warm_up() -> None:
    """Loads Pillow's common formats once, for every child of the sandbox to share."""
    Image.preinit()
    Image.new("RGB", (1, 1)).save(io.BytesIO(), "PNG")
