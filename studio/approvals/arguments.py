"""Reads a call's arguments exactly, so that what a person sees is what any server would read."""

import json
from typing import Any, NamedTuple

import orjson
from django.utils.crypto import salted_hmac

from studio.errors import Refusal, quoted
from studio.reasons import Reason

LARGEST = 2**20
_DEEPEST_INDENTED = 8


class Exact(NamedTuple):
    text: bytes
    # The same for two calls of a tool that differ only in spacing, escapes or the order of keys.
    digest: str


class Shown(NamedTuple):
    name: str
    is_text: bool
    # The text itself, or any other value as JSON.
    value: str


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, value in pairs:
        # Parsers disagree on which of the two counts.
        if name in found:
            raise Refusal(f"The request gives {quoted(name)} twice in one object. Give it once.")
        found[name] = value
    return found


def _parse(text: bytes | str) -> Any:
    """Keeps each number as it was written, since a float would round it."""
    as_written = orjson.Fragment
    return json.loads(
        text, parse_int=as_written, parse_float=as_written, object_pairs_hook=_without_repeats
    )


def of_request(tool_name: str, body: bytes) -> Exact:
    try:
        arguments = _parse(body)["params"].get("arguments") or {}
        text = orjson.dumps(arguments)
    except (RecursionError, orjson.JSONEncodeError):
        raise Refusal("The arguments are nested too deeply to show to a person.") from None
    if len(text) > LARGEST:
        raise Refusal(
            f"{tool_name} asks first, and a person is shown at most {LARGEST >> 20} MiB of "
            "arguments. Nothing ran. Send less in each call.",
            reason=Reason.TOO_LARGE,
        )
    call = tool_name.encode() + orjson.dumps(arguments, option=orjson.OPT_SORT_KEYS)
    return Exact(text, salted_hmac("approval", call, algorithm="sha256").hexdigest())


def _as_json(value: object) -> str:
    """Indents it, unless it is so deeply nested that this would multiply its size."""
    level, depth = [value], 0
    while level := [
        c
        for v in level
        if isinstance(v, list | dict)
        for c in (v.values() if isinstance(v, dict) else v)
    ]:
        depth += 1
    return orjson.dumps(
        value, option=orjson.OPT_INDENT_2 if depth <= _DEEPEST_INDENTED else 0
    ).decode()


def for_display(text: str) -> list[Shown]:
    return [
        Shown(name, True, value) if isinstance(value, str) else Shown(name, False, _as_json(value))
        for name, value in _parse(text).items()
    ]
