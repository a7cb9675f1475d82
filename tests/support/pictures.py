"""Small images made on the spot."""

import io

from PIL import Image, ImageDraw

SVG = (
    '<svg xmlns="http://www.w3.org/2000/svg" width="120" height="80">'
    '<rect width="120" height="80" fill="#ff0000"/></svg>'
)


def encoded(image, file_format="PNG", **options):
    buffer = io.BytesIO()
    image.save(buffer, file_format, **options)
    return buffer.getvalue()


def picture(file_format="PNG", size=(64, 32), **options):
    """Red on the left and blue on the right."""
    image = Image.new("RGB", size, "blue")
    ImageDraw.Draw(image).rectangle((0, 0, size[0] // 2 - 1, size[1]), "red")
    return encoded(image, file_format, **options)


def opened(content):
    image = Image.open(io.BytesIO(content))
    image.load()
    return image
