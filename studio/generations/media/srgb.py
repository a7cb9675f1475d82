"""Converts an image of any mode, depth and colour profile to 8-bit sRGB."""

import io
from contextlib import suppress

from PIL import Image, ImageChops, ImageCms

_LEVELS = range(2**16)


def as_srgb(image: Image.Image) -> Image.Image:
    """Returns a new RGB or RGBA image, with no metadata, that looks the same without a profile."""
    plain = _plain(image)
    if profile := image.info.get("icc_profile"):
        # Viewers ignore a profile that is damaged, or is for another kind of image.
        with suppress(ImageCms.PyCMSError, OSError):
            plain = _through(ImageCms.ImageCmsProfile(io.BytesIO(profile)), image, plain)
    plain.info = {}
    return plain


def _plain(image: Image.Image) -> Image.Image:
    """Returns a copy as RGB or RGBA, with its profile not applied."""
    if not image.mode.startswith("I"):
        return image.convert("RGBA" if image.has_transparency_data else "RGB")
    # Pillow's own conversion clips 16-bit levels where it should scale them.
    wide = image.convert("I")
    grey = wide.point([round(level / 257) for level in _LEVELS], "L")
    bands = [grey] * 3
    if (clear := image.info.get("transparency")) is not None:
        bands.append(wide.point([255 * (level != clear) for level in _LEVELS], "L"))
    return Image.merge("RGBA"[: len(bands)], bands)


def _is_grey(plain: Image.Image) -> bool:
    red, *others = plain.split()[:3]
    return not any(ImageChops.difference(red, other).getbbox() for other in others)


def _through(own: ImageCms.ImageCmsProfile, image: Image.Image, plain: Image.Image) -> Image.Image:
    """Returns `plain` with the image's own profile applied."""
    srgb, space = ImageCms.createProfile("sRGB"), own.profile.xcolor_space.strip()
    if space == "RGB" and image.mode != "CMYK":
        ImageCms.profileToProfile(plain, own, srgb, inPlace=True)
        return plain
    if image.mode == space == "CMYK":
        return ImageCms.profileToProfile(image, own, srgb, outputMode="RGB") or plain
    # Test the pixels, since a grey image may also be a palette or, at 16 bits with alpha, RGBA.
    if space == "GRAY" and _is_grey(plain):
        grey = image if image.mode == "I;16" else plain.getchannel("R")
        # LittleCMS's shortcut for grey is coarse in the shadows.
        exact = ImageCms.Flags.NOOPTIMIZE
        shown = ImageCms.profileToProfile(grey, own, srgb, outputMode="RGB", flags=exact) or plain
        if plain.mode == "RGBA":
            shown.putalpha(plain.getchannel("A"))
        return shown
    return plain
