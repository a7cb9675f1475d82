"""The cascade: works out an element's style from its attributes, its rules and its parent."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from xml.etree.ElementTree import Element

from tinycss2.ast import FunctionBlock, ParenthesesBlock

from studio.errors import Refusal
from studio.generations.media.svg import animations, html_defaults, properties, shorthands, undrawn
from studio.generations.media.svg.computed_style import Style
from studio.generations.media.svg.properties import BOX, LAYOUT, PRESENTATION, PROPERTIES
from studio.generations.media.svg.stylesheet import Declaration, Stylesheet, declarations_in
from studio.generations.media.svg.values import (
    PIXELS,
    Invalid,
    Token,
    Tokens,
    Units,
    function_name,
    significant,
    tokens_of,
    words,
)

_ORDER = {name: place for place, name in enumerate(PROPERTIES)}
_NOT_INHERITED = {name: each.initial for name, each in PROPERTIES.items() if not each.inherited}
_CLIPPING = ("svg", "symbol", "marker", "pattern", "foreignObject")
# Each variable can hold several of the one before it, and so grow without end.
_LONGEST_VALUE = 5000


def _font_units(size: float) -> Units:
    return {"em": size, "ex": size * 0.53, "ch": size * 0.56}


def initial_style(width: float, height: float) -> Style:
    """Returns what the root inherits, in a picture of that size."""
    style = Style({name: each.initial for name, each in PROPERTIES.items()})
    window = {"vw": width, "vh": height, "vmin": min(width, height), "vmax": max(width, height)}
    style.units = {**PIXELS, **_font_units(16), "rem": 16}
    style.units |= {unit: size / 100 for unit, size in window.items()}
    style.variables = {}
    return style


class _Variables:
    """Puts the values of custom properties in place of var()."""

    def __init__(self, inherited: dict[str, Tokens | None], own: Iterable[Declaration]) -> None:
        self._pending = {each.name: each.value for each in own if each.name.startswith("--")}
        self.values = dict(inherited) if self._pending else inherited
        for name in list(self._pending):
            self._value_of(name)

    def _value_of(self, name: str) -> Tokens | None:
        if name in self._pending and words(tokens := self._pending.pop(name)) != "inherit":
            # It has no value meanwhile, which ends a cycle.
            self.values[name] = None
            with suppress(Invalid):
                self.values[name] = None if words(tokens) == "initial" else self._replace(tokens)
        return self.values.get(name)

    def _replace(self, tokens: Tokens) -> list[Token]:
        result: list[Token] = []
        for token in significant(tokens):
            if function_name(token) == "var":
                result += self._look_up(significant(token.arguments))
            elif token.type == "function":
                result.append(FunctionBlock(0, 0, token.name, self._replace(token.arguments)))
            elif token.type == "() block":
                result.append(ParenthesesBlock(0, 0, self._replace(token.content)))
            else:
                result.append(token)
        return result

    def _look_up(self, arguments: Tokens) -> Tokens:
        value = self._value_of(getattr(arguments[0], "value", "")) if arguments else None
        if value is None and len(arguments) < 2:
            raise Invalid
        if value is not None and sum(len(token.serialize()) for token in value) > _LONGEST_VALUE:
            raise Refusal(f"A CSS variable in the SVG is over {_LONGEST_VALUE:,} characters long.")
        return self._replace(arguments[2:]) if value is None else value

    def applied(self, declaration: Declaration) -> Tokens:
        try:
            return self._replace(declaration.value)
        except Invalid:
            return tokens_of("unset")


@cache
def _attribute(name: str, value: str) -> Declaration:
    return Declaration(name, tokens_of(value))


def _svg_defaults(element: Element) -> list[Declaration]:
    """Returns what the browser's own rules and the element's attributes set."""
    found = list(declarations_in("overflow: hidden") if element.tag in _CLIPPING else ())
    for name, value in element.attrib.items():
        if name in PRESENTATION or name == "text-decoration":
            found.append(_attribute(name, value))
        elif name == "space":
            found.append(_attribute("white-space", "pre" if value == "preserve" else "normal"))
    return found


class Cascade:
    def __init__(self, sheet: Stylesheet, initial: Style) -> None:
        self.sheet, self._initial = sheet, initial
        initial.variables |= sheet.initial_variables
        self._in_place: dict[Element, Style] = {}
        # Many elements are styled alike. The parent is kept so that its id stays its own.
        self._known: dict[object, tuple[Style, Style]] = {}

    def in_place(self, element: Element) -> Style:
        """Returns the style that an SVG element has where it stands in the document."""
        if element not in self._in_place:
            parent = self.sheet.parent_of(element)
            inherited = self._initial if parent is None else self.in_place(parent)
            self._in_place[element] = self.style(element, inherited)
        return self._in_place[element]

    def style(self, element: Element, parent: Style, *, html: bool = False) -> Style:
        defaults = html_defaults.of(element) if html else _svg_defaults(element)
        declarations = (*defaults, *self.sheet.declarations_for(element))
        boxed = html or element.tag == "foreignObject" or parent is self._initial
        key = (id(parent), declarations, html, boxed)
        if key not in self._known:
            self._known[key] = parent, self._compute(declarations, parent, html, boxed)
        return self._known[key][1]

    def anonymous(self, parent: Style) -> Style:
        """Returns the style of a box that no element stands for, which only inherits."""
        return self._compute(declarations_in("display: block"), parent, True, True)

    def _compute(
        self, declarations: Iterable[Declaration], parent: Style, html: bool, boxed: bool
    ) -> Style:
        ordered = sorted(declarations, key=lambda each: each.important)
        variables = _Variables(parent.variables, ordered)
        plain = [(each.name, variables.applied(each)) for each in ordered]
        if frame := animations.still_frame(plain, self.sheet.keyframes):
            ordered = sorted([*ordered, *frame], key=lambda each: each.important)
            variables = _Variables(parent.variables, ordered)
            plain = [(each.name, variables.applied(each)) for each in ordered]
        style = Style(parent | _NOT_INHERITED)
        style.variables, style.units = variables.values, parent.units
        is_root = parent is self._initial
        candidates = _by_property(plain)
        for name in sorted(candidates, key=lambda name: _ORDER.get(name, len(_ORDER))):
            if name not in PROPERTIES:
                undrawn.require_harmless(name, candidates[name][-1], html=html, root=is_root)
            elif (boxed or name not in BOX) and (html or name not in LAYOUT):
                _set(name, candidates[name], style, parent)
            if name == "font-size":
                size = style["font-size"]
                style.units = {
                    **style.units,
                    **_font_units(size),
                    **({"rem": size} if is_root else {}),
                }
        style.decorators = parent.decorators + (style,) * (style["text-decoration-line"] != "none")
        return style


def _by_property(declarations: list[tuple[str, Tokens]]) -> dict[str, list[Tokens]]:
    """Returns the values declared for each property, the weakest first."""
    candidates = defaultdict(list)
    for name, tokens in declarations:
        if tokens and not name.startswith("--"):
            with suppress(Invalid):
                for longhand, value in shorthands.expand(name, tokens).items():
                    candidates[longhand].append(value)
    return candidates


def _set(name: str, candidates: list[Tokens], style: Style, parent: Style) -> None:
    """Gives a property the strongest of its values that is not a mistake."""
    for tokens in reversed(candidates):
        word = words(tokens)
        if word in ("inherit", "initial"):
            style[name] = parent[name] if word == "inherit" else PROPERTIES[name].initial
        elif word not in shorthands.GLOBAL_KEYWORDS:
            try:
                style[name] = properties.read(name, tokens, style)
            except Invalid:
                continue
        return
