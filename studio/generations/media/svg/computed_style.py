"""An element's style once the cascade has worked it out, and the kinds of value in it."""

from typing import Any, NamedTuple

from studio.generations.media.svg import colors
from studio.generations.media.svg.values import (
    Tokens,
    Units,
)

CURRENT_COLOR = "currentcolor"


class Style(dict[str, Any]):
    """An element's computed values. While one is being read, the parent's is still in place."""

    units: Units
    # Its own style and those around it that draw a line through, over or under text.
    decorators: tuple["Style", ...] = ()
    variables: dict[str, Tokens | None]

    def color(self, tokens: Tokens) -> colors.Rgba:
        return colors.read(tokens, self["color"], self["color-scheme"] in ("dark", "only dark"))

    def resolved(self, name: str) -> Any:
        """Returns a colour or paint. currentColor is inherited as a word, so it is put in last."""
        return self["color"] if self[name] == CURRENT_COLOR else self[name]


class Reference(NamedTuple):
    """A url(), with the paint to use if it leads nowhere."""

    url: str
    fallback: Any = None


class Shadow(NamedTuple):
    color: colors.Rgba
    x: float
    y: float
    blur: float = 0
    spread: float = 0
