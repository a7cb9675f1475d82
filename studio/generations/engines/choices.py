"""The sizes and options that an admin lets people choose from."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import orjson

from studio.core.fields import Words, split_words
from studio.errors import Refusal, quoted
from studio.generations.specs import Option

# If this is the first size, an order that names no size gets the engine's default.
AUTO = "auto"
_SIZE = re.compile(r"(?:(\d{1,2}:\d{1,2})=)?([1-9]\d{0,4})x([1-9]\d{0,4})")
_NUMBER = r"-?\d{1,15}(?:\.\d{1,9})?"
_KIND = re.compile(
    rf"<(text|boolean|integer|number|(?P<low>{_NUMBER}) ?\.\. ?(?P<high>{_NUMBER}))>"
)
_LARGEST = 2**53
LONGEST_TEXT = 2000
OPEN_OPTIONS_HINT = (
    "For any value, end with <text>, <boolean>, or a range like <1..50> or <0.0..1.0>."
)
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
    """Parses options, one on each line: `quality = medium, low, high` or `steps = 20, <1..50>`."""
    options = {}
    for line in filter(str.strip, text.splitlines()):
        name, _, listed = (part.strip() for part in line.partition("="))
        options[name] = values = [value.strip() for value in listed.split(",") if value.strip()]
        if not (_OPTION_NAME.fullmatch(name) and values):
            raise Refusal(
                f"{quoted(line)} is not a line like: quality = medium, high", field="options"
            )
        is_open = _KIND.fullmatch(values[-1]) and len(values) <= 2
        if any(re.fullmatch("<.*>", value) for value in values[: -1 if is_open else None]):
            raise Refusal(
                f"{quoted(line)} may have a default and then one of <text>, <boolean>, <integer>, "
                "<number>, or a range like <1..50> or <0.0..1.0>.",
                field="options",
            )
        try:
            offered(name, values)
        except Refusal as refusal:
            raise Refusal(str(refusal), field="options") from None
    return options


def format_options(options: dict[str, list[str]]) -> str:
    return "\n".join(f"{name} = {', '.join(values)}" for name, values in options.items())


def unquoted(value: str) -> str:
    """Strips the double quotes with which an admin marks a value as text."""
    return value[1:-1] if re.fullmatch(r'".+"', value) else value


def _of_kind(name: str, description: str, kind: re.Match[str]) -> Option:
    word, low, high = kind[1], kind["low"], kind["high"]
    if word == "text":
        return Option(name, description, longest=LONGEST_TEXT)
    if word == "boolean":
        return Option(name, description, "boolean")
    if word == "number" or (low and "." in low + high):
        return Option(name, description, "number", float(low or -_LARGEST), float(high or _LARGEST))
    return Option(name, description, "integer", int(low or -_LARGEST), int(high or _LARGEST))


def offered(name: str, values: list[str], description: str = "") -> Option:
    """Returns the option for an admin's line. An open one with no default may be left out."""
    texts = tuple(map(unquoted, values))
    if (kind := _KIND.fullmatch(values[-1])) is None:
        return Option(name, description, choices=texts, default=texts[0])
    option = _of_kind(name, description, kind)
    if (option.minimum or 0) > (option.maximum or 0):
        raise Refusal(f"The range of {name} must give its lower end first.")
    return replace(option, default=option.clean(texts[0])) if len(values) > 1 else option


def typed(value: str) -> object:
    """Converts a value to a number or a boolean if it reads as one, since engines check types."""
    with suppress(ValueError):
        if isinstance(parsed := orjson.loads(value.lower()), int | float):
            return parsed
    return value


def as_sent(values: Sequence[str], chosen: object, *, is_text: bool) -> object:
    """Returns an order's value for an option with these values, in the type that is sent."""
    is_choice = isinstance(chosen, str) and not any(map(_KIND.fullmatch, values))
    if is_text or f'"{chosen}"' in values:
        return chosen if isinstance(chosen, str) else orjson.dumps(chosen).decode()
    return typed(str(chosen)) if is_choice else chosen
