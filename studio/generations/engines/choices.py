"""The sizes and options that an admin lets people choose from."""

import math
import re
from contextlib import suppress

import orjson

from studio.core.fields import Words, split_words
from studio.errors import Refusal, quoted
from studio.generations.specs import Option

# If this is the first size, an order that names no size gets the engine's default.
AUTO = "auto"
_SIZE = re.compile(r"(?:(\d{1,2}:\d{1,2})=)?([1-9]\d{0,4})x([1-9]\d{0,4})")
_OPTION_NAME = re.compile(r"[\w.:-]{1,60}")


def parse_sizes(text: str) -> Words:
    sizes = split_words(
        re.sub(r" ?([x=]) ?", r"\1", " ".join(text.lower().replace("\u00d7", "x").split()))
    )
    for size in sizes[1:] if sizes[:1] == (AUTO,) else sizes:
        if not _SIZE.fullmatch(size):
            raise Refusal(
                f"{quoted(size)} is not a size like 1024x1024 or 16:9=1344x768.", field="sizes"
            )
    return sizes


def sizes_by_name(sizes: Words) -> dict[str, tuple[int, int]]:
    """Names each size by its ratio or, if an earlier size has that ratio, as WIDTHxHEIGHT."""
    found: dict[str, tuple[int, int]] = {}
    for given, *sides in _SIZE.findall(" ".join(sizes)):
        width, height = map(int, sides)
        common = math.gcd(width, height)
        ratio = given or f"{width // common}:{height // common}"
        if found.setdefault(ratio, (width, height)) != (width, height):
            found[f"{width}x{height}"] = (width, height)
    return found


def size_for(sizes: Words, name: str) -> tuple[int, int] | None:
    """Returns the size that an order names, or else the first. None leaves it to the engine."""
    named = sizes_by_name(sizes)
    if not name:
        return None if AUTO in sizes else next(iter(named.values()), None)
    if name not in named:
        raise Refusal(f"This model no longer has the aspectRatio {name}. Order it again.")
    return named[name]


def parse_options(text: str) -> dict[str, list[str]]:
    """Parses options, one on each line: `quality = medium, low, high`."""
    options = {}
    for line in filter(str.strip, text.splitlines()):
        name, _, listed = (part.strip() for part in line.partition("="))
        options[name] = [value.strip() for value in listed.split(",") if value.strip()]
        if not (_OPTION_NAME.fullmatch(name) and options[name]):
            raise Refusal(
                f"{quoted(line)} is not a line like: quality = medium, high", field="options"
            )
    return options


def format_options(options: dict[str, list[str]]) -> str:
    return "\n".join(f"{name} = {', '.join(values)}" for name, values in options.items())


def unquoted(value: str) -> str:
    """Strips the double quotes with which an admin marks a value as text."""
    return value[1:-1] if re.fullmatch(r'".+"', value) else value


def offered(name: str, values: list[str]) -> Option:
    texts = tuple(map(unquoted, values))
    return Option(name, "", choices=texts, default=texts[0])


def typed(value: str) -> object:
    """Converts a value to a number or a boolean if it reads as one, since engines check types."""
    with suppress(ValueError):
        if isinstance(parsed := orjson.loads(value.lower()), int | float):
            return parsed
    return value
