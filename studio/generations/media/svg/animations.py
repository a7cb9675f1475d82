"""Chooses the moment of a CSS animation that a still picture shows.

One that ends is shown as it is afterwards. One that repeats for ever is shown at its most
visible keyframe, and at the first if they are alike in that.
"""

from collections.abc import Iterable
from contextlib import suppress

from studio.generations.media.svg.stylesheet import Declaration
from studio.generations.media.svg.values import (
    PIXELS,
    Invalid,
    Token,
    Tokens,
    function_name,
    keyword,
    number,
    split,
    unsupported,
    without_commas,
    words,
)

_Keyframes = dict[float, list[Declaration]]
_KEYWORDS = {
    "iteration-count": ("infinite",),
    "direction": ("normal", "reverse", "alternate", "alternate-reverse"),
    "fill-mode": ("none", "forwards", "backwards", "both"),
    "play-state": ("running", "paused"),
}


def visibility(values: Iterable[tuple[str, Tokens]]) -> tuple[float, ...]:
    """Ranks a set of properties and attributes by how much of their element they let show."""
    last = dict(values)

    def amount(name: str, default: float) -> float:
        with suppress(Invalid, LookupError):
            return number(last[name][0], PIXELS, 1)
        return default

    sizes = [amount(name, 1) for name in ("scale", "r", "width", "height")]
    for token in last.get("transform", ()):
        if function_name(token).startswith("scale"):
            sizes += [getattr(part, "value", 1) for part in without_commas(token.arguments)]
    hidden = words(last.get("visibility", ())) == "hidden" or 0 in sizes
    opacity = amount("opacity", 1) * max(amount("fill-opacity", 1), 0.01)
    return (not hidden, opacity * amount("stroke-opacity", 1), -abs(amount("stroke-dashoffset", 0)))


def _part_of(token: Token, keyframes: dict[str, _Keyframes]) -> str:
    if token.type in ("ident", "string") and token.value in keyframes:
        return "name"
    if token.type == "number":
        return "iteration-count"
    return next((part for part, known in _KEYWORDS.items() if keyword(token) in known), "")


def _animations(
    declarations: list[tuple[str, Tokens]], keyframes: dict[str, _Keyframes]
) -> list[dict[str, Token]]:
    """Returns the settings of each animation, by the names of their properties."""
    lists: dict[str, list[Token]] = {}
    for name, tokens in declarations:
        family, _, part = name.removeprefix("-webkit-").partition("-")
        if family == "animation" and part:
            lists[part] = without_commas(tokens)
        elif family == "animation":
            layers = [{_part_of(t, keyframes): t for t in layer} for layer in split(tokens)]
            lists = {part: [each.get(part) for each in layers] for part in ("name", *_KEYWORDS)}
    return [
        {part: token for part, all_ in lists.items() if all_ and (token := all_[i % len(all_)])}
        for i in range(len(lists.get("name", ())))
    ]


def _frame(
    settings: dict[str, str | float], frames: _Keyframes, base: list[tuple[str, Tokens]]
) -> list[Declaration]:
    count, direction = settings.get("iteration-count", 1), str(settings.get("direction", ""))
    backwards = direction.endswith("reverse")
    if settings.get("play-state") == "paused":
        return frames.get(100 if backwards else 0, [])
    if isinstance(count, str):
        stops = [frames.get(stop, []) for stop in sorted({0, 100, *frames}, reverse=backwards)]
        return max(stops, key=lambda stop: visibility([*base, *((d.name, d.value) for d in stop)]))
    if settings.get("fill-mode") not in ("forwards", "both"):
        return []
    if count % 1:
        raise unsupported("an animation that stops part of the way", "Write its final values.")
    backwards ^= direction.startswith("alternate") and count % 2 == 0
    return frames.get(0 if backwards else 100, [])


def still_frame(
    declarations: list[tuple[str, Tokens]], keyframes: dict[str, _Keyframes]
) -> list[Declaration]:
    """Returns the declarations that an element's animations add to its own."""
    added: list[Declaration] = []
    for animation in _animations(declarations, keyframes) if keyframes else ():
        settings = {part: getattr(token, "value", 1) for part, token in animation.items()}
        if frames := keyframes.get(str(settings.get("name"))):
            added += _frame(settings, frames, declarations)
    return added
