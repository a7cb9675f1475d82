"""The HTML elements that we lay out inside <foreignObject>, and a browser's styles for them."""

from xml.etree.ElementTree import Element

from studio.generations.media.svg.source import FOREIGN
from studio.generations.media.svg.stylesheet import Declaration, declarations_in
from studio.generations.media.svg.values import unsupported

_BLOCK = "display: block;"
_BOLD = "font-weight: bolder;"
_MONOSPACE = "font-family: monospace;"
_LIST = f"{_BLOCK} margin: 1em 0; padding-left: 40px;"
_HEADINGS = ((2, 0.67), (1.5, 0.83), (1.17, 1), (1, 1.33), (0.83, 1.67), (0.67, 2.33))
_GROUPS = {
    "span font label abbr time a br wbr": "",
    "div html section article header footer main nav aside": _BLOCK,
    f"style head title meta {FOREIGN}": "display: none",
    "body": f"{_BLOCK} margin: 8px",
    "p": f"{_BLOCK} margin: 1em 0",
    "blockquote": f"{_BLOCK} margin: 1em 40px",
    "center": f"{_BLOCK} text-align: center",
    "pre": f"{_BLOCK} {_MONOSPACE} margin: 1em 0; white-space: pre",
    "hr": f"{_BLOCK} margin: 0.5em 0; border: 1px solid #9a9a9a; border-bottom-color: #eee",
    "ul": f"{_LIST} list-style-type: disc",
    "ol": f"{_LIST} list-style-type: decimal",
    "li": "display: list-item",
    "b strong": _BOLD,
    "i em cite var": "font-style: italic",
    "u ins": "text-decoration: underline",
    "s del strike": "text-decoration: line-through",
    "code kbd samp tt": _MONOSPACE,
    "mark": "background: yellow; color: black",
    "small": "font-size: smaller",
    "sub": "font-size: smaller; vertical-align: sub",
    "sup": "font-size: smaller; vertical-align: super",
    **{
        f"h{level}": f"{_BLOCK} {_BOLD} font-size: {size}em; margin: {margin}em 0"
        for level, (size, margin) in enumerate(_HEADINGS, 1)
    },
}
_STYLES = {tag: style for tags, style in _GROUPS.items() for tag in tags.split()}
_ATTRIBUTES = {"color": "color", "face": "font-family", "align": "text-align", "dir": "direction"}
_FONT_SIZES = dict(zip("1234567", (10, 13, 16, 18, 24, 32, 48), strict=True))


def of(element: Element) -> list[Declaration]:
    if element.tag not in _STYLES:
        raise unsupported(
            f"<{element.tag[:40]}> in <foreignObject>",
            "Keep to text, lists and boxes there, or draw it with SVG elements.",
        )
    styles = [_STYLES[element.tag]]
    styles += [
        f"{css}: {element.get(name)}" for name, css in _ATTRIBUTES.items() if element.get(name)
    ]
    if element.tag == "a" and element.get("href"):
        styles.append("color: #00e; text-decoration: underline")
    if size := _FONT_SIZES.get(element.get("size", "")):
        styles.append(f"font-size: {size}px")
    return declarations_in(";".join(styles))
