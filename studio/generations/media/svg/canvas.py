"""What all parts of one drawing share."""

from dataclasses import dataclass, field
from urllib.parse import unquote
from xml.etree.ElementTree import Element, SubElement

from studio.generations.media.svg import data_urls
from studio.generations.media.svg.cascade import Cascade
from studio.generations.media.svg.fonts import Fonts
from studio.generations.media.svg.geometry import group


@dataclass
class Canvas:
    cascade: Cascade
    fonts: Fonts
    by_id: dict[str, Element]
    defs: Element = field(default_factory=lambda: Element("defs"))

    def find(self, url: str) -> Element | None:
        """Returns the source element that #id names. Any other URL is refused."""
        url = url.strip()
        if url and not url.startswith("#"):
            raise data_urls.not_loaded(url)
        return self.by_id.get(url[1:], self.by_id.get(unquote(url[1:])))

    def define(self, element: Element) -> str:
        """Adds a gradient, a filter or the like to the output, and returns its url()."""
        element.set("id", f"d{len(self.defs)}")
        self.defs.append(element)
        return f"url(#{element.get('id')})"

    def clipped(self, content: Element, outline: str) -> Element:
        clip = Element("clipPath")
        SubElement(clip, "path", {"d": outline, "clip-rule": "evenodd"})
        wrapper = group(content)
        wrapper.set("clip-path", self.define(clip))
        return wrapper
