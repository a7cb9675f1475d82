"""Chooses a font for each character of a style, and reads its measures and outlines."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from uuid import uuid4

import regex
import uharfbuzz as hb
from fontTools.misc.transform import Transform
from fontTools.pens.recordingPen import RecordingPen

from studio.errors import Refusal, quoted
from studio.generations.media import font_files
from studio.generations.media.font_files import Face, Range
from studio.generations.media.font_names import GENERIC, SHIPPED
from studio.generations.media.svg import data_urls
from studio.generations.media.svg.computed_style import Style
from studio.generations.media.svg.property_readers import families_in
from studio.generations.media.svg.values import (
    Invalid,
    Tokens,
    function_name,
    number,
    url_of,
    words,
)

_SANS, _SERIF, _MONOSPACE = (family.casefold() for family in GENERIC.values())
# The generic families, and open fonts whose letters are as wide as those of the named ones.
_ALIASES = {
    **dict.fromkeys(("sans-serif", "system-ui", "ui-sans-serif", "cursive", "fantasy"), _SANS),
    **dict.fromkeys(("serif", "ui-serif"), _SERIF),
    **dict.fromkeys(("monospace", "ui-monospace"), _MONOSPACE),
    **dict.fromkeys(("arial", "arialmt", "helvetica", "liberation sans"), "arimo"),
    **dict.fromkeys(("times", "times new roman"), "liberation serif"),
    **dict.fromkeys(("courier", "courier new"), "liberation mono"),
    "math": "stix two math",
}
# For a list that names no font of ours and no generic family.
_LOOKS = {
    _MONOSPACE: re.compile("mono(?!ton)|code|courier|consol|menlo|monaco"),
    _SANS: re.compile("sans"),
    _SERIF: re.compile("serif|times|georgia|garamond|baskerville|palatino|cambria|playfair|lora"),
}
_EMOJI = regex.compile(r"\p{Emoji_Presentation}(?!\ufe0e)|.\ufe0f|.\p{Emoji_Modifier}|.\u20e3")
_COMMANDS = {"moveTo": "m", "lineTo": "l", "qCurveTo": "q", "curveTo": "c"}
_FAKE_BOLD, _FAKE_SLANT = 0.03, 0.25

_Axes = tuple[tuple[str, float], ...]


class FaceInstance:
    """A face at one weight, width and slant. Its measures are in em."""

    def __init__(self, face: Face, axes: _Axes, italic: bool) -> None:
        self.face = face
        self.shaper = hb.Font(face.tables)
        self.shaper.set_variations(dict(axes))
        self.unit: float = 1 / face.tables.upem
        # As a browser does for a family that has no such face.
        if dict(axes)["wght"] >= 600 > face.weights[1]:
            self.shaper.synthetic_bold = (_FAKE_BOLD, _FAKE_BOLD, True)
        if italic and not face.italic:
            self.shaper.synthetic_slant = _FAKE_SLANT
        extents = hb.Font(face.tables).get_font_extents("ltr")
        self.ascent: float = extents.ascender * self.unit
        self.descent: float = -extents.descender * self.unit
        self.line_gap: float = extents.line_gap * self.unit
        x_height = self.shaper.get_metric_position_with_fallback(hb.OTMetricsTag.X_HEIGHT)
        self.x_height: float = x_height * self.unit
        self.has_small_caps = "smcp" in face.tables.get_language_feature_tags("GSUB")


_font = cache(FaceInstance)


@cache
def outline(font: FaceInstance, glyph: int, transform: Transform) -> str:
    """Returns a glyph's path data, relative to the point that the path has reached."""
    pen = RecordingPen()
    font.shaper.draw_glyph_with_pen(glyph, pen)
    data, (x, y), start = [], (0.0, 0.0), (0.0, 0.0)
    for command, raw in pen.value:
        if not (points := transform.transformPoints(raw)):
            data.append("z")
            x, y = start
            continue
        data.append(_COMMANDS[command] + " ".join(f"{a - x:.6g} {b - y:.6g}" for a, b in points))
        x, y = points[-1]
        start = (x, y) if command == "moveTo" else start
    return "".join(data)


@cache
def _draws(face: Face, character: str) -> bool:
    """Returns whether a face has a character, which may be several code points that show as one."""
    if face.code_points and not any(ord(character[0]) in span for span in face.code_points):
        return False
    buffer = hb.Buffer()
    buffer.add_codepoints([ord(part) for part in character])
    buffer.guess_segment_properties()
    hb.shape(hb.Font(face.tables), buffer)
    pieces = sum(position.x_advance > 0 for position in buffer.glyph_positions)
    is_whole = pieces < 2 or not _EMOJI.match(character)
    return is_whole and all(info.codepoint for info in buffer.glyph_infos)


def _distance(wanted: float, offered: Range, prefer_more: bool) -> tuple[bool, float]:
    nearest = min(max(wanted, offered[0]), offered[1])
    return (nearest < wanted if prefer_more else nearest > wanted), abs(nearest - wanted)


def _missing(character: str) -> Refusal:
    code_points = " ".join(f"U+{ord(part):04X}" for part in character[:12])
    what, font = f"character {quoted(character)}", "a font that has it"
    if _EMOJI.match(character):
        what, font = f"emoji {character[:12]}", "an emoji font, such as a recent Noto Color Emoji"
    return Refusal(
        f"No font on this server has the {what} ({code_points}). "
        f"Draw it as shapes, or ask an admin to add {font}.",
        field="prompt",
    )


def _range(tokens: Tokens, own: Range) -> Range:
    with suppress(Invalid, IndexError):
        values = [number(token, {}, 100, {"normal": 400, "bold": 700}) for token in tokens]
        return values[0], values[-1]
    return own


class Fonts:
    """The fonts that one drawing can use: its own, the admins', ours, and then the system's."""

    def __init__(self, added: Iterable[str]) -> None:
        self._families: dict[str, list[Face]] = {}
        own = [face for path in added for face in font_files.faces_in(Path(path))]
        for faces in (font_files.on_this_system(), font_files.shipped(), own):
            self._replace_families(faces)
        rest = (face.family for face in (*own, *font_files.on_this_system()))
        self._fallbacks = list(dict.fromkeys(name.casefold() for name in (*SHIPPED, *rest)))
        self._chosen: dict[object, FaceInstance] = {}
        # The renderer draws these itself, so it must be given their files.
        self.colored_files: set[Path] = set()

    def _replace_families(self, faces: list[Face]) -> None:
        families: dict[str, list[Face]] = {}
        for face in faces:
            for name in face.names:
                families.setdefault(name, []).append(face)
        self._families |= families

    def embed(self, rules: list[dict[str, Tokens]]) -> None:
        """Adds the fonts of @font-face rules. One that names only a URL is passed over."""
        faces = [
            replace(
                face,
                names=frozenset(families_in(rule.get("font-family", ()))),
                weights=_range(rule.get("font-weight", ()), face.weights),
                italic=face.italic or "italic" in words(rule.get("font-style", ())),
                code_points=tuple(
                    range(token.start, token.end + 1)
                    for token in rule.get("unicode-range", ())
                    if token.type == "unicode-range"
                ),
            )
            # Of two rules for one face, the later wins.
            for rule in reversed(rules)
            for face in self._sourced(rule.get("src", ()))
        ]
        self._replace_families(faces)

    def _sourced(self, sources: Tokens) -> list[Face]:
        for source in sources:
            if data_urls.is_embedded(url := url_of(source) or ""):
                target = Path(f"{uuid4().hex}.font").absolute()
                if faces := font_files.unpack(data_urls.content_of(url), target):
                    return faces
                raise Refusal("A font in the SVG's @font-face is damaged or cut short.")
            local = families_in(source.arguments)[0] if function_name(source) == "local" else ""
            if local in self._families:
                return self._families[local]
        return []

    def _faces(self, style: Style) -> Iterator[Face]:
        named = [n if n in self._families else _ALIASES.get(n, n) for n in style["font-family"]]
        listed = " ".join(style["font-family"])
        alike = [family for family, names in _LOOKS.items() if names.search(listed)]
        weight, width = style["font-weight"], style["font-stretch"]
        for family in (*named, *alike[:1], *self._fallbacks):
            yield from sorted(
                self._families.get(family, ()),
                key=lambda face: (
                    _distance(width, face.widths, width > 100),
                    face.italic != style["font-style"],
                    _distance(weight, face.weights, weight > 500),
                ),
            )

    def choose(self, style: Style, character: str = " ") -> FaceInstance:
        """Returns the best font that has the character. A space gives the style's main font."""
        axes: _Axes = (("wght", style["font-weight"]), ("wdth", style["font-stretch"]))
        axes += (("opsz", style["font-size"]),) * (style["font-optical-sizing"] == "auto")
        axes += style["font-variation-settings"]
        key = (style["font-family"], style["font-style"], axes, character)
        if key not in self._chosen:
            faces: Iterable[Face] = self._faces(style)
            if _EMOJI.match(character):
                faces = sorted(faces, key=lambda face: not face.colored)
            if not (face := next((face for face in faces if _draws(face, character)), None)):
                raise _missing(character)
            self._chosen[key] = _font(face, axes, style["font-style"])
        return self._chosen[key]
