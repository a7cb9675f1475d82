"""Reads CSS colours, in any colour space, as sRGB."""

from typing import NamedTuple

from coloraide import Color
from tinycss2.color4 import parse_color

from studio.generations.media.svg.values import (
    DEGREES,
    Invalid,
    Token,
    Tokens,
    fraction,
    function_name,
    is_numeric,
    keyword,
    number,
    only,
    significant,
    spelled,
    split,
    unsupported,
    without_commas,
)


class Rgba(NamedTuple):
    """Each from 0 to 1."""

    red: float
    green: float
    blue: float
    alpha: float = 1

    def __str__(self) -> str:
        return "#" + "".join(f"{round(255 * part):02x}" for part in self)


class Modern(Rgba):
    """A colour in a newer notation. A gradient that has one is blended in Oklab."""


BLACK, WHITE, TRANSPARENT = Rgba(0, 0, 0), Rgba(1, 1, 1), Rgba(0, 0, 0, 0)


class _Notation(NamedTuple):
    space: str
    channels: str
    # What 100% is in each channel.
    percents: tuple[float, float, float] = (1, 1, 1)
    # What CSS writes for the library's 1.
    scales: tuple[float, float, float] = (1, 1, 1)


_NOTATIONS = {
    "rgb": _Notation("srgb", "rgb", (255, 255, 255), (255, 255, 255)),
    "hsl": _Notation("hsl", "hsl", (360, 100, 100), (1, 100, 100)),
    "hwb": _Notation("hwb", "hwb", (360, 100, 100), (1, 100, 100)),
    "lab": _Notation("lab", "lab", (100, 125, 125)),
    "lch": _Notation("lch", "lch", (100, 150, 360)),
    "oklab": _Notation("oklab", "lab", (1, 0.4, 0.4)),
    "oklch": _Notation("oklch", "lch", (1, 0.4, 360)),
}
_NOTATIONS |= {"rgba": _NOTATIONS["rgb"], "hsla": _NOTATIONS["hsl"]}
_OLDER_NOTATIONS = ("", "rgb", "rgba", "hsl", "hsla", "hwb", "light-dark")
_HUE_METHODS = ("shorter", "longer", "increasing", "decreasing")


class _Reader(NamedTuple):
    current: Rgba
    dark: bool

    def read(self, token: Token) -> Color:
        name = function_name(token)
        if not name:
            return self._named(token)
        if name == "light-dark" and len(pair := split(token.arguments)) == 2:
            return self.read(only(pair[self.dark]))
        if name == "color-mix":
            return self._mix(split(token.arguments))
        if name == "color" or name in _NOTATIONS:
            return self._channels(name, without_commas(token.arguments))
        if is_numeric(token):
            raise Invalid
        remedy = "Define a <linearGradient> or <radialGradient>, and write url(#its-id)."
        raise unsupported(
            f"{spelled([token])} as a colour", remedy if "gradient" in name else "Write #rrggbb."
        )

    def _named(self, token: Token) -> Color:
        paper, ink = (Rgba(0.07, 0.07, 0.07), WHITE) if self.dark else (WHITE, BLACK)
        own = {"currentcolor": self.current, "canvas": paper, "canvastext": ink}
        if found := own.get(keyword(token)):
            return Color("srgb", found[:3], found.alpha)
        if not (parsed := parse_color(token)):
            raise Invalid
        return Color("srgb", parsed.coordinates, parsed.alpha)

    def _channels(self, name: str, tokens: list[Token]) -> Color:
        origin = None
        if len(tokens) > 2 and keyword(tokens[0]) == "from":
            origin, tokens = self.read(tokens[1]), tokens[2:]
        if name == "color" and tokens:
            space = _space(tokens.pop(0))
            notation = _Notation(space, "xyz" if space.startswith("xyz") else "rgb")
        else:
            notation = _NOTATIONS.get(name, _NOTATIONS["rgb"])
        names = {"none": 0.0, "alpha": origin.alpha() if origin else 1.0}
        if origin:
            own = origin.convert(notation.space).coords(nans=False)
            names |= {c: own[i] * notation.scales[i] for i, c in enumerate(notation.channels)}
        tokens = [token for token in tokens if token != "/"]
        if len(tokens) not in (3, 4):
            raise Invalid
        parts = [
            number(tokens[i], DEGREES, notation.percents[i], names) / notation.scales[i]
            for i in range(3)
        ]
        alpha = fraction(tokens[3], names) if tokens[3:] else names["alpha"]
        return Color(notation.space, parts, alpha)

    def _mix(self, parts: list[list[Token]]) -> Color:
        method = parts.pop(0) if parts[0] and keyword(parts[0][0]) == "in" else []
        if len(parts) != 2:
            raise unsupported("color-mix() of other than two colours", "Write #rrggbb.")
        first, second = (self.read(only([t for t in p if not is_numeric(t)])) for p in parts)
        given = [next((fraction(t) for t in part if is_numeric(t)), None) for part in parts]
        own = given[0] if given[0] is not None else 0.5 if given[1] is None else 1 - given[1]
        other = 1 - own if given[1] is None else given[1]
        if not own + other:
            raise Invalid
        mixed = first.mix(
            second,
            other / (own + other),
            space=_space(method[1]) if method[1:] else "oklab",
            hue=next((hue for hue in map(keyword, method) if hue in _HUE_METHODS), "shorter"),
        )
        return mixed.set("alpha", mixed.alpha() * min(own + other, 1))


def _space(token: Token) -> str:
    space = {"xyz": "xyz-d65"}.get(keyword(token), keyword(token))
    if space not in Color.CS_MAP:
        raise unsupported(f"the colour space {spelled([token])}", "Write #rrggbb.")
    return space


def read(tokens: Tokens, current: Rgba, dark: bool) -> Rgba:
    """`current` is what currentColor means, and `dark` chooses in light-dark()."""
    token = only(significant(tokens))
    color = _in_srgb(_Reader(current, dark).read(token))
    return color if function_name(token) in _OLDER_NOTATIONS else Modern(*color)


def _in_srgb(color: Color) -> Rgba:
    """Clips a colour that sRGB lacks, as browsers do."""
    red, green, blue = (min(max(part, 0), 1) for part in color.convert("srgb").coords(nans=False))
    return Rgba(red, green, blue, color.alpha(nans=False))


def between(
    first: Rgba, second: Rgba, space: str, shares: list[float], premultiplied: bool
) -> list[Rgba]:
    """Blends two colours in a colour space. CSS weighs each by its opacity, and SVG does not."""
    ends = [Color("srgb", color[:3], color.alpha) for color in (first, second)]
    blend = Color.interpolate(ends, space=space, premultiplied=premultiplied)
    # A clear colour takes the hue beside it, or the renderer would fade through its own.
    hues = (_in_srgb(blend(min(max(share, 0.001), 0.999))) for share in shares)
    alphas = (first.alpha + (second.alpha - first.alpha) * share for share in shares)
    return [hue._replace(alpha=alpha) for hue, alpha in zip(hues, alphas, strict=True)]
