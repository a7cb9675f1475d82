"""Applies <animate> and its kin to their targets, at the moment that `animations` describes."""

import re
from xml.etree.ElementTree import Element

from studio.generations.media.svg.animations import visibility
from studio.generations.media.svg.geometry import Track
from studio.generations.media.svg.properties import PRESENTATION
from studio.generations.media.svg.values import decimal, tokens_of, unsupported

TAGS = ("animate", "set", "animateTransform", "animateMotion")
# A time, or the start or end of another animation. A click or a hover never comes.
_STARTS_BY_ITSELF = re.compile(r"\s*([+-]?[\d.]|[\w-]+\.(begin|end))")


def _is_endless(animation: Element) -> bool:
    repeats = (animation.get("repeatCount"), animation.get("repeatDur"))
    return "indefinite" in repeats and "end" not in animation.attrib


def _lasts(animation: Element) -> bool:
    """Returns whether it still has an effect once all that ends has ended."""
    starts = any(map(_STARTS_BY_ITSELF.match, animation.get("begin", "0").split(";")))
    held = animation.tag == "set" and not {"dur", "end"} & animation.attrib.keys()
    return starts and (held or _is_endless(animation) or animation.get("fill") == "freeze")


def _value(animation: Element, name: str, base: str) -> str:
    listed = [value for value in animation.get("values", "").split(";") if value.strip()]
    values = listed or [animation.get("from", base), animation.get("to", "")]
    if animation.tag == "set" or not _is_endless(animation):
        return values[-1]
    kind = animation.get("type", name)
    return max(values, key=lambda value: visibility([(kind, tokens_of(value))]))


def _motion(animation: Element, by_id: dict[str, Element]) -> str:
    linked = [by_id.get(each.get("href", "")[1:]) for each in animation.iter("mpath")]
    data = next((each.get("d") for each in linked if each is not None), animation.get("path"))
    if not data:
        return f"translate({_value(animation, 'translate', '') or 0})"
    track = Track(data)
    stops = animation.get("keyPoints", "0;1").strip("; ").split(";")
    share = re.match(r"\s*\d*\.?\d+", stops[0 if _is_endless(animation) else -1])
    x, y, angle = track.at(track.length * float(share[0] if share else 0))
    turn = animation.get("rotate", "0")
    turn = {"auto": decimal(angle), "auto-reverse": decimal(angle + 180)}.get(turn, turn)
    return f"translate({decimal(x, y)}) rotate({turn})"


def _apply(animation: Element, target: Element) -> None:
    name = animation.get("attributeName", "").removeprefix("xlink:")
    adds = animation.get("additive") == "sum"
    is_transform = animation.tag == "animateTransform"
    relative = "by" in animation.attrib or (adds and not is_transform)
    if relative and not _is_endless(animation):
        raise unsupported("an animation by a relative amount", "Write from and to.")
    value = _value(animation, name, "" if is_transform else target.get(name, ""))
    if relative or not (name and value):
        return
    if is_transform:
        value = (
            f"{target.get(name, '') if adds else ''} {animation.get('type', 'translate')}({value})"
        )
    if name in PRESENTATION:
        # As an attribute it would lose to the style sheet, which an animation does not.
        name, value = "style", f"{target.get('style', '')}; {name}: {value}"
    target.set(name, value)


def freeze(root: Element, by_id: dict[str, Element]) -> None:
    """Writes each animation's lasting effect into its target's attributes."""
    found = [(child, parent) for parent in root.iter() for child in parent if child.tag in TAGS]
    # Motion goes on top of the other transforms, wherever it is written.
    for animation, parent in sorted(found, key=lambda pair: pair[0].tag == "animateMotion"):
        target = by_id.get(animation.get("href", "")[1:], parent)
        if _lasts(animation) and animation.tag == "animateMotion":
            target.set("transform", f"{_motion(animation, by_id)} {target.get('transform', '')}")
        elif _lasts(animation):
            _apply(animation, target)
