"""Parses a prompt as an SVG file or, if it is not XML, as a browser parses SVG in a page."""

import re
from xml.etree.ElementTree import Element, ParseError

from defusedxml.ElementTree import fromstring

from studio.errors import Refusal

_DEEPEST = 200
_NAMESPACES = ("", "{http://www.w3.org/2000/svg", "{http://www.w3.org/1999/xhtml")
_XLINK_HREF = "{http://www.w3.org/1999/xlink}href"
_XML = "{http://www.w3.org/XML/1998/namespace}"
# What an editor keeps for itself, in a namespace of its own.
FOREIGN = "foreign"
_START = re.compile(r"<(\?xml|!DOCTYPE\s+svg|(\w+:)?svg[\s/>])", re.IGNORECASE)
_END = re.compile(r"</(\w+:)?svg\s*>", re.IGNORECASE)
_MENTION = re.compile(r"<svg>\s*[^\s<]", re.IGNORECASE)
# Illustrator names its namespaces like this. Any other entity could read a file or multiply.
_OTHER_ENTITY = re.compile(r"""<!ENTITY(?!\s+[\w.-]+\s+("[^"&<%]{0,200}"|'[^'&<%]{0,200}')\s*>)""")


def _refusal(message: str) -> Refusal:
    return Refusal(message, field="prompt")


def _markup_in(prompt: str) -> str:
    """Drops what surrounds the SVG, such as a code fence, a comment or a sentence about it."""
    text = prompt.lstrip("\ufeff \t\r\n")
    if not text.startswith("<"):
        text = next((fenced for fenced in text.split("```")[1::2] if _START.search(fenced)), text)
    # A sentence may mention <svg>, but the real one has attributes or content.
    starts = (found for found in _START.finditer(text) if not _MENTION.match(text, found.start()))
    if not (start := next(starts, None)):
        raise _refusal("The prompt must be SVG source, with <svg> as its root element.")
    if ends := list(_END.finditer(text, start.start())):
        return text[start.start() : ends[-1].end()]
    # With no end tag it is whole only if it is one empty element.
    head, empty, rest = text[start.start() :].rpartition("/>")
    if not empty or "<" in rest:
        raise _cut_short()
    return head + empty


def _cut_short() -> Refusal:
    return _refusal("The SVG is cut short: it has no </svg>. Send all of it.")


def _parse_as_in_a_page(markup: str, error: ParseError) -> Element:
    if markup.lower().count("</svg") < len(re.findall(r"(?i)<svg\b[^<>]*(?<!/)>", markup)):
        raise _cut_short()
    # Imported late, since few prompts need it and the fork server would keep it for good.
    import tinyhtml5

    page = tinyhtml5.parse(markup, namespace_html_elements=False)
    body = [element for element in page.iterfind("body/*") if isinstance(element.tag, str)]
    # An HTML tag such as <br> in <text> ends the SVG there, and all that follows would be lost.
    if len(body) > 1 and body[0].tag.endswith("}svg"):
        if body[1].tag == body[0].tag:
            raise _refusal("The prompt holds more than one SVG. Order each by itself.")
        raise _refusal(
            "The SVG has an HTML tag, such as <br> or <b>, outside <foreignObject>. "
            "In <text>, write <tspan>."
        )
    if not body or "<!ENTITY" in markup:
        raise _refusal(f"The SVG could not be read: {error}.")
    root: Element = body[0]
    return root


def _drop_namespaces(element: Element, depth: int = 0) -> None:
    if depth > _DEEPEST:
        raise _refusal(f"The SVG is nested too deeply: over {_DEEPEST} levels.")
    namespace, _, name = element.tag.rpartition("}")
    drawn = namespace in _NAMESPACES or "MathML" in namespace
    element.tag = name if drawn and ":" not in name else FOREIGN
    if _XLINK_HREF in element.attrib:
        element.attrib.setdefault("href", element.attrib[_XLINK_HREF])
    for attribute in ("space", "lang"):
        if _XML + attribute in element.attrib:
            element.set(attribute, element.attrib[_XML + attribute])
    for child in element:
        # The HTML parser keeps comments, as elements whose tag is a function.
        if not isinstance(child.tag, str):
            child.tag, child.text = FOREIGN, ""
        _drop_namespaces(child, depth + 1)


def parse(prompt: str) -> Element:
    """Returns the root element, with no namespace in any tag."""
    markup = _markup_in(prompt)
    if _OTHER_ENTITY.search(markup):
        raise _refusal("The SVG declares entities. Write their values in place.")
    try:
        root = fromstring(markup, forbid_entities=False)
    except ParseError as error:
        root = _parse_as_in_a_page(markup, error)
    _drop_namespaces(root)
    if root.tag != "svg":
        raise _refusal("The root element must be <svg>, with xmlns http://www.w3.org/2000/svg.")
    return root
