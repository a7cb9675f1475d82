"""Decodes, cleans, resizes and previews raster images. Paths are in the job's folder."""

import io
from contextlib import suppress
from pathlib import Path
from typing import Any

import filetype
from PIL import Image, ImageCms, ImageOps, JpegImagePlugin, UnidentifiedImageError

from studio.errors import Refusal
from studio.generations.media import PREVIEW_FILE
from studio.generations.media.limits import INPUT_FORMATS, require_within_pixel_limit

_PREVIEW_SIDE = 512
# Still under 100 KB as base64.
_PREVIEW_BYTES = 70_000
_FORMATS = ["PNG", "JPEG", "WEBP", "GIF", "AVIF"]
_LONGEST_SIDE = {"webp": 16383, "jpeg": 65500, "gif": 65535}
# In pixels. So small a photo costs little as PNG, which every engine takes.
_LARGEST_ALWAYS_PNG = 512 * 512
# OpenAI refuses an image of 50 MB.
_LARGEST_PNG_BYTES = 45_000_000
_FINE_JPEG = {"quality": 92}

# `_open` applies our own limit, with a better message.
Image.MAX_IMAGE_PIXELS = None


def _formats_for(path: str) -> list[str]:
    if filetype.guess_mime(path) != "image/heic":
        return _FORMATS
    try:
        import pillow_heif
    except ImportError:
        raise Refusal(
            f"This server lacks the heic extra, so it cannot read HEIC. Send {INPUT_FORMATS}."
        ) from None
    pillow_heif.register_heif_opener()
    return ["HEIF"]


def _open(path: str, *, limited: bool = True) -> Image.Image:
    try:
        image = Image.open(path, formats=_formats_for(path))
        if limited:
            require_within_pixel_limit(*image.size)
        image.load()
    except UnidentifiedImageError:
        raise Refusal(f"That is not an image we can read. Send {INPUT_FORMATS}.") from None
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError):
        raise Refusal("The image is damaged or cut short.") from None
    return image


def _as_srgb(image: Image.Image) -> Image.Image:
    """Plain 8-bit pixels that look the same once the colour profile is gone."""
    profile = image.info.get("icc_profile")
    if image.mode.startswith("I"):
        image = image.point(lambda value: value / 257).convert("L")
    mode = "RGBA" if image.has_transparency_data else "RGB"
    if profile and image.mode in ("RGB", "RGBA", "CMYK"):
        with suppress(ImageCms.PyCMSError):
            own, srgb = ImageCms.getOpenProfile(io.BytesIO(profile)), ImageCms.createProfile("sRGB")
            output = image.mode.replace("CMYK", "RGB")
            image = ImageCms.profileToProfile(image, own, srgb, outputMode=output) or image
    # A copy even if the mode is right, since an opened file's reader relies on its `info`.
    plain = image.convert(mode)
    plain.info = {}
    return plain


def _on_white(image: Image.Image) -> Image.Image:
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


def normalize(source: str, target: str) -> tuple[str, str]:
    """Writes the image upright and without metadata: a photo as JPEG, and the rest as PNG.

    Returns the format that it came in, and the extension of what was written.
    """
    image = _open(source)
    original, quality = (image.format or "png").lower(), _jpeg_quality(image, source)
    original = {"mpo": "jpeg", "heif": "jpeg"}.get(original, original)
    ImageOps.exif_transpose(image, in_place=True)
    image = _as_srgb(image)
    fits_jpeg = image.mode == "RGB" and max(image.size) <= _LONGEST_SIDE["jpeg"]
    if not (quality and fits_jpeg):
        image.save(target, "PNG", compress_level=1)
        if not fits_jpeg or Path(target).stat().st_size <= _LARGEST_PNG_BYTES:
            return original, "png"
    image.save(target, "JPEG", **quality or _FINE_JPEG)
    return original, "jpg"


def as_png(source: str, target: str) -> None:
    _open(source).save(target, "PNG", compress_level=1)


def write_preview(image: Image.Image, target: Path = Path(PREVIEW_FILE)) -> None:
    image = _as_srgb(image)
    image.thumbnail((_PREVIEW_SIDE, _PREVIEW_SIDE))
    image.save(target, "PNG")
    for quality in (85, 60, 35, 10):
        if target.stat().st_size > _PREVIEW_BYTES:
            _on_white(image).save(target, "JPEG", quality=quality)


def preview(source: str) -> None:
    """An output may have any size. If memory runs out, the caller does without a preview."""
    write_preview(_open(source, limited=False))


def resize(source: str, target: str, width: int | None, height: int | None, format: str) -> None:
    image = _open(source)
    scale = width / image.width if width else (height or image.height) / image.height
    size = (
        width or max(1, round(image.width * scale)),
        height or max(1, round(image.height * scale)),
    )
    require_within_pixel_limit(*size)
    if max(size) > _LONGEST_SIDE.get(format, 2**16):
        raise Refusal(f"A side of {max(size)} pixels is too long for {format}.")
    image = image.resize(size, Image.Resampling.LANCZOS)
    (_on_white(image) if format == "jpeg" else image).save(target, format, quality=90)
    write_preview(image)
