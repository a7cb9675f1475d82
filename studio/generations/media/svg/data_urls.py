"""Reads what an SVG embeds, and the inputs that it places. Nothing else is ever loaded."""

import base64
import binascii
import re
from pathlib import Path
from urllib.parse import unquote_to_bytes

from studio.errors import Refusal, quoted
from studio.generations.media import placed_input


def not_loaded(url: str) -> Refusal:
    return Refusal(
        f"The SVG refers to {quoted(url)}. Files and URLs are not loaded: "
        "use #id, input:1 for one of its inputs, or a base64 data URL.",
        field="prompt",
    )


def is_embedded(url: str) -> bool:
    return url.strip().lower().startswith(("data:", "input:"))


def _input(url: str) -> bytes:
    number = url.partition(":")[2].strip()
    if not (
        re.fullmatch("[0-9]{1,2}", number) and (path := Path(placed_input(int(number)))).exists()
    ):
        raise Refusal(
            f"The SVG places {quoted(url)}, but inputs has no such entry.", field="prompt"
        )
    return path.read_bytes()


def content_of(url: str) -> bytes:
    if not is_embedded(url):
        raise not_loaded(url)
    if url.strip().lower().startswith("input:"):
        return _input(url)
    kind, _, data = url.partition(",")
    content = unquote_to_bytes(data)
    try:
        return base64.b64decode(content + b"==") if "base64" in kind.lower() else content
    except binascii.Error:
        raise Refusal("A data URL in the SVG is not valid base64.", field="prompt") from None
