"""Reads the <style> elements, and finds the declarations that apply to an element."""

from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass
from functools import cache
from typing import Any
from xml.etree.ElementTree import Element

import cssselect2
import tinycss2

from studio.generations.media.svg import conditions
from studio.generations.media.svg.source import FOREIGN
from studio.generations.media.svg.values import (
    Token,
    Tokens,
    keyword,
    significant,
    spelled,
    split,
    unsupported,
)

# Nothing is fetched for @import, as in any SVG that is shown as an image.
_IGNORED_RULES = ("import", "charset", "namespace", "page", "starting-style", "view-transition")
_UNLAYERED = 10**6
_LONGEST_SELECTOR = 20_000
# These can only fail to match in a still picture, and the selector library lacks some.
_NEVER_MATCHING = ("focus", "hover", "active", "host", "selection", "-moz-", "-webkit-", "-ms-")


@dataclass(frozen=True, eq=False)
class Declaration:
    name: str
    value: Tokens
    important: bool = False


def _parsed(content: str | Tokens) -> list[Any]:
    return list(tinycss2.parse_blocks_contents(content, skip_comments=True, skip_whitespace=True))


def _declarations(parts: Iterable[Any]) -> list[Declaration]:
    return [
        Declaration(
            part.name if part.name.startswith("--") else part.lower_name,
            significant(part.value),
            part.important,
        )
        for part in parts
        if part.type == "declaration"
    ]


@cache
def declarations_in(text: str) -> list[Declaration]:
    """Reads a `style` attribute."""
    return _declarations(_parsed(text))


def _descriptors(rule: Any) -> dict[str, Tokens]:
    return {each.name: each.value for each in _declarations(_parsed(rule.content))}


def _selector_text(prelude: list[Token], parent: str) -> str:
    """Writes a nested rule's selectors out in full."""
    if not parent:
        return str(tinycss2.serialize(prelude))
    own = "".join("\0" if token == "," else token.serialize() for token in prelude).split("\0")
    joined = ",".join(part if "&" in part else f"& {part}" for part in own)
    if joined.count("&") * len(parent) > _LONGEST_SELECTOR:
        raise unsupported("a selector that is nested very deeply", "Write it out by class or id.")
    return joined.replace("&", f":is({parent})")


class Stylesheet:
    """All of a document's rules. `size` is the picture's, for @media."""

    def __init__(self, root: Element, size: tuple[float, float]) -> None:
        # Each animation's declarations, by how far into it they apply, from 0 to 100.
        self.keyframes: dict[str, dict[float, list[Declaration]]] = {}
        self.font_faces: list[dict[str, Tokens]] = []
        self.initial_variables: dict[str, Tokens] = {}
        self._size = size
        self._matcher = cssselect2.Matcher()
        self._layers: dict[str, int] = {}
        self._wrappers: dict[Element, Any] = {}
        self._instances: dict[Element, Element] = {}
        self._wrap(root)
        for style in root.iter("style"):
            media = tinycss2.parse_component_value_list(style.get("media", "all"))
            if conditions.media_matches(media, size):
                text = "".join(style.itertext())
                self._add(tinycss2.parse_stylesheet(text, True, True), "", _UNLAYERED)

    def _wrap(self, root: Element) -> None:
        tree = cssselect2.ElementWrapper.from_xml_root(root)
        self._wrappers |= {wrapper.etree_element: wrapper for wrapper in tree.iter_subtree()}

    def instance_of(self, element: Element) -> Element:
        """Returns the copy that <use> draws. Selectors see nothing around it, as in a browser."""
        if element not in self._instances:
            (holder := Element(FOREIGN)).append(deepcopy(element))
            self._wrap(holder)
            self._instances[element] = holder[0]
        return self._instances[element]

    def parent_of(self, element: Element) -> Element | None:
        parent = self._wrappers[element].parent
        return parent.etree_element if parent else None

    def declarations_for(self, element: Element) -> list[Declaration]:
        """Returns those of its rules and its `style` attribute, the weakest first."""
        matches = self._matcher.match(self._wrappers[element])
        found = []
        for _, _, pseudo_element, (_, declarations) in sorted(matches, key=lambda m: m[3][0]):
            if not pseudo_element:
                found += declarations
            elif pseudo_element in ("first-letter", "first-line"):
                raise unsupported(f"::{pseudo_element}", "Put that text in a <tspan>.")
            elif any(each.name == "content" for each in declarations):
                found.append(Declaration("content", [tinycss2.parse_one_component_value("''")]))
        return found + declarations_in(element.get("style", ""))

    def _add(self, rules: list[Any], selector: str, layer: int) -> None:
        if selector and (declarations := _declarations(rules)):
            for compiled in _compiled(selector):
                self._matcher.add_selector(compiled, (layer, declarations))
        for rule in rules:
            if rule.type == "qualified-rule":
                self._add(_parsed(rule.content), _selector_text(rule.prelude, selector), layer)
            elif rule.type == "at-rule":
                self._add_at_rule(rule, selector, layer)

    def _add_at_rule(self, rule: Any, selector: str, layer: int) -> None:
        kind, name = rule.lower_at_keyword, tinycss2.serialize(rule.prelude).strip(" \n\t\"'")
        if kind == "layer":
            for each in name.split(","):
                layer = self._layers.setdefault(each.strip(), len(self._layers))
        if rule.content is None or kind in _IGNORED_RULES:
            return
        if kind.endswith("keyframes"):
            self.keyframes[name] = _keyframes(rule)
        elif kind == "font-face":
            self.font_faces.append(_descriptors(rule))
        elif kind == "property":
            self.initial_variables[name] = _descriptors(rule).get("initial-value", [])
        elif self._applies(kind, rule.prelude):
            self._add(_parsed(rule.content), selector, layer)

    def _applies(self, kind: str, prelude: list[Token]) -> bool:
        if kind == "media":
            return conditions.media_matches(prelude, self._size)
        if kind == "supports":
            return conditions.is_supported(prelude)
        if kind != "layer":
            raise unsupported(f"the CSS rule @{kind[:40]}", "Write plain rules.")
        return True


def _compiled(selector: str) -> list[Any]:
    tokens = tinycss2.parse_component_value_list(selector)
    try:
        return list(cssselect2.compile_selector_list(tokens))
    except cssselect2.SelectorError:
        # Without a pseudo-class it is a mistake, which a browser drops as well.
        if ":" not in selector or ";" in selector or any(n in selector for n in _NEVER_MATCHING):
            return []
        raise unsupported(
            f"the selector {spelled(significant(tokens))}", "Select by class or id."
        ) from None


def _keyframes(rule: Any) -> dict[float, list[Declaration]]:
    frames: dict[float, list[Declaration]] = {}
    for frame in _parsed(rule.content):
        for stop in split(frame.prelude) if frame.type == "qualified-rule" else ():
            if stop and (stop[0].type == "percentage" or keyword(stop[0]) in ("from", "to")):
                percent = {"from": 0, "to": 100}.get(keyword(stop[0]), stop[0].value)
                frames.setdefault(percent, []).extend(_declarations(_parsed(frame.content)))
    return frames
