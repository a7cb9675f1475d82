"""The sizes and options that an admin lets people choose from."""

import math
import re
from contextlib import suppress

import orjson

from studio.core.fields import Words, split_words
from studio.errors import Refusal, quoted
from studio.generations.specs import Option

_SIZE = re.compile(r"(?:(\d{1,2}:\d{1,2})=)?([1-9]\d{0,4})x([1-9]\d{0,4})")
_OPTION_NAME = re.compile(r"[\w.:-]{1,60}")


def parse_sizes(text: str) -> Words:
    sizes = split_words(
        re.sub(r" ?([x=]) ?", r"\1", " ".join(text.lower().replace("\u00d7", "x").split()))
    )
    for size in sizes:
        if not _SIZE.fullmatch(size):
            raise Refusal(
                f"{quoted(size)} is not a size like 1024x1024 or 16:9=1344x768.", field="sizes"
            )
    return sizes


def sizes_by_ratio(sizes: Words) -> dict[str, tuple[int, int]]:
    found = {}
    for name, *sides in _SIZE.findall(" ".join(sizes)):
        width, height = map(int, sides)
        common = math.gcd(width, height)
        found[name or f"{width // common}:{height // common}"] = (width, height)
    return found


def parse_options(text: str) -> dict[str, list[str]]:
    """One option a line: `quality = medium, low, high`."""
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


def offered(name: str, values: list[str]) -> Option:
    return Option(name, "", choices=tuple(values), default=values[0])


def typed(value: str) -> object:
    """A number or a boolean where the admin wrote one, since engines check types."""
    with suppress(ValueError):
        if isinstance(parsed := orjson.loads(value), int | float):
            return parsed
    return value
