"""The CSS properties that we do not draw: harmless ones are passed over, and the rest refused."""

import re

from studio.errors import quoted
from studio.generations.media.svg.values import Tokens, spelled, unsupported, words

# No still picture depends on these, in any browser.
_HARMLESS = re.compile(
    r"""
    (-webkit-)?(animation|transition|user-|backface-|perspective|transform-style|tap-).*
    | -webkit-(font-smoothing|text-size-adjust|touch-callout|print-color-adjust)
    | -(?!webkit-).* | mso-.* | inkscape-.*
    | cursor | pointer-events | touch-action | will-change | resize | contain | speak | all
    | (scroll|overscroll|caret|accent|print|forced-color|page-break|solid|shape)-.*
    | outline-(offset|color|width)
    | z-index | enable-background | color-(profile|rendering) | buffered-rendering | kerning
    | text-(rendering|size-adjust|underline-.*|decoration-(skip.*|fill|stroke))
    | font-(display|smooth|smoothing|synthesis.*|language-override) | block-progression
    | glyph-orientation-.* | orphans | widows | hyphens | box-decoration-break | color-adjust
    # Attributes, which people also write as CSS, where they do nothing.
    | d[xy] | [xy][12] | points | offset | href | viewbox | stroke-(alignment|color) | fill-color
    """,
    re.VERBOSE,
)
# These arrange boxes, so they do nothing on an SVG element, or only place the root in a page.
_ONLY_FOR_HTML = re.compile(
    r"""
    position | top | right | bottom | left | inset.* | float | clear | order | content | clip
    | (flex|grid|align|justify|place|column|table|object|overflow|margin|padding|list)\b.*
    | border\b.* | background-.* | aspect-ratio | (inline|block)-size | tab-size | line-break
    | text-(indent|overflow|wrap.*|align-last|justify) | columns
    | backdrop-filter | -webkit-(box-.*|line-clamp|background-clip|backdrop-filter)
    """,
    re.VERBOSE,
)
# On the root, as on HTML, these change the picture.
_FOR_THE_ROOT = re.compile(r"background-(size|position.*|blend-mode)|border-(.*-radius|image.*)")
_NEUTRAL = re.compile(
    "none|normal|auto|initial|unset|inherit|static|wrap|nowrap|relative|visible|clip"
)
_REMEDIES = {"backdrop-filter": "In Figma that is Background blur. Turn it off, and export again."}


def require_harmless(name: str, tokens: Tokens, *, html: bool, root: bool) -> None:
    """Refuses a property that we do not know, unless it is sure to change nothing."""
    is_zero = all(getattr(token, "value", None) == 0 for token in tokens)
    if is_zero or _NEUTRAL.fullmatch(words(tokens)) or _HARMLESS.fullmatch(name):
        return
    if not html and _ONLY_FOR_HTML.fullmatch(name) and not (root and _FOR_THE_ROOT.fullmatch(name)):
        return
    raise unsupported(
        f"the CSS property {quoted(name)} set to {spelled(tokens)}",
        _REMEDIES.get(name, "Leave it out, or draw its effect with SVG elements."),
    )
