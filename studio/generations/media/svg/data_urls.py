"""Reads what an SVG embeds. Nothing else is ever loaded."""

import base64
import binascii
from urllib.parse import unquote_to_bytes

from studio.errors import Refusal, quoted


def not_loaded(url: str) -> Refusal:
    return Refusal(
        f"The SVG refers to {quoted(url)}. Files and URLs are not loaded: "
        "use #id, or embed an image as a base64 data URL.",
        field="prompt",
    )


def is_embedded(url: str) -> bool:
    return url.strip().lower().startswith("data:")


def content_of(url: str) -> bytes:
    if not is_embedded(url):
        raise not_loaded(url)
    kind, _, data = url.partition(",")
    content = unquote_to_bytes(data)
    try:
        return base64.b64decode(content + b"==") if "base64" in kind.lower() else content
    except binascii.Error:
        raise Refusal("A data URL in the SVG is not valid base64.", field="prompt") from None
