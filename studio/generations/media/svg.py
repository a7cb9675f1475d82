"""Checks SVG source, so that drawing it can read nothing but the source itself."""

import re
from xml.etree import ElementTree

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import ParseError, fromstring

from studio.errors import Refusal, quoted
from studio.generations.media.limits import require_within_pixel_limit

DPI = 96
_NAMESPACE = "http://www.w3.org/2000/svg"
# The renderer reads any other href as the path of a local file.
_SAFE_HREF = re.compile(r"#[\w.:-]+\Z|data:image/(png|jpe?g);base64,")
_LENGTH = re.compile(r"(\d+(?:\.\d+)?(?:e\d\d?)?) ?(px|pt|pc|mm|cm|in|)")
_PIXELS = {
    "": 1,
    "px": 1,
    "pt": DPI / 72,
    "pc": DPI / 6,
    "mm": DPI / 25.4,
    "cm": DPI / 2.54,
    "in": DPI,
}


def _refusal(message: str) -> Refusal:
    return Refusal(message, field="prompt")


def _local(name: str) -> str:
    return name.rpartition("}")[2]


def _pixels(length: str) -> float:
    match = _LENGTH.fullmatch(length.strip())
    return float(match[1]) * _PIXELS[match[2]] if match else 0


def _check_size(root: ElementTree.Element, drawn_width: int | None) -> None:
    """Refuses the plainly oversized at once. The sandbox's memory limit catches the rest."""
    box = [*root.get("viewBox", "").replace(",", " ").split(), "", "", "", ""]
    width, height = _pixels(root.get("width", box[2])), _pixels(root.get("height", box[3]))
    scale = drawn_width / width if drawn_width and width else 1
    require_within_pixel_limit(width * scale, height * scale)


def _check_references(element: ElementTree.Element) -> None:
    for name, value in element.attrib.items():
        if _local(name) == "href" and _local(element.tag) != "a" and not _SAFE_HREF.match(value):
            raise _refusal(
                f"The SVG refers to {quoted(value)}. Files and URLs are not loaded: "
                "use #id, or embed a PNG or JPEG as a base64 data URL."
            )


def checked(source: str, width: int | None) -> str:
    """The source written out again, so that the renderer sees exactly what was checked."""
    try:
        root = fromstring(source.lstrip("\ufeff \t\r\n"))
    except DefusedXmlException:
        raise _refusal("The SVG declares entities. Write their values in place.") from None
    except ParseError as error:
        raise _refusal(
            f"The prompt must be SVG source alone, but it is not XML: {error}."
        ) from None
    if root.tag not in ("svg", f"{{{_NAMESPACE}}}svg"):
        raise _refusal("The prompt must be SVG source, with <svg> as its root element.")
    _check_size(root, width)
    for element in root.iter():
        _check_references(element)
        if not element.tag.startswith("{"):
            element.tag = f"{{{_NAMESPACE}}}{element.tag}"
    try:
        return ElementTree.tostring(root, encoding="unicode")
    except RecursionError:
        raise _refusal("The SVG is nested too deeply.") from None
