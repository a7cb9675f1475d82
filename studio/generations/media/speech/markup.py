"""Reads Markdown and HTML as the lines of text that a reader would see."""

import re
from html.parser import HTMLParser

from markdown_it import MarkdownIt

# Prose is often indented, and `[Narrator]: Hello` would be taken for a link's definition.
_MARKDOWN = MarkdownIt().enable(["table", "strikethrough"]).disable(["code", "reference"])
_BLOCKS = re.compile(
    "p|div|br|hr|h[1-6]|[oud]l|li|d[dt]|pre|blockquote|table|tr|caption|section|article|header|"
    "footer|details|summary|title|break|s"
)
# The last two are struck out.
_UNSPOKEN = ("script", "style", "del", "s")
# HTML's, and then SSML's. Any other tag is a word in angle brackets, such as <name>.
_SILENT_TAGS = re.compile(
    "[abiqu]|em|strong|span|code|kbd|mark|small|su[bp]|abbr|cite|font|center|ins|time|img|t[dh]|"
    "thead|tbody|tfoot|html|head|body|meta|link|main|nav|figure|figcaption|"
    "speak|voice|prosody|emphasis|say-as|phoneme|lang"
)
# What Markdown would misread, or does not know.
_BEFORE_PARSING = (
    (r"(?<=\d) ?\* ?(?=\d)", " \N{MULTIPLICATION SIGN} "),
    # Python's HTML parser fails on a character number of thousands of digits.
    (r"&#\d{10,};?", ""),
    (r"(?m)^>(?==?\d)", r"\\>"),
    (r"(?m)^( {0,8})[•◦▪‣] ?", r"\1- "),
    (r"\[\^\w{1,20}\]:?|(?<=[-*+] )\[[ xX]\]", ""),
    (r"\[\[[^][|\n]{1,200}\|(?=[^][|\n]{1,200}\]\])", "[["),
)
_TICKS = dict.fromkeys("✓✔✅☑", "yes") | dict.fromkeys("✗✘✖❌", "no")


class _Reader(HTMLParser):
    def __init__(self, *, english: bool) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._cell_words = _TICKS if english else {}
        # For each open list, the number of its next item, or None if it has bullets.
        self._lists: list[int | None] = []
        self._number = self._unspoken = ""
        self._preformatted = self._in_ssml = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {name: value or "" for name, value in attrs}
        # In SSML, <s> is a sentence.
        self._in_ssml |= tag == "speak"
        if tag in _UNSPOKEN and not self._in_ssml:
            self._unspoken = tag
        elif _BLOCKS.fullmatch(tag):
            self.parts.append("\n")
            self._open_block(tag, given.get("start", ""))
        elif tag in ("img", "sup"):
            self.handle_data(given.get("alt", "") if tag == "img" else "^")
        elif not _SILENT_TAGS.fullmatch(tag):
            self.handle_data((self.get_starttag_text() or "").replace("<", " ").replace(">", " "))

    def _open_block(self, tag: str, start: str) -> None:
        self._preformatted |= tag == "pre"
        if tag in ("ol", "ul"):
            first = int(start) if start.isdecimal() and len(start) < 10 else 1
            self._lists.append(first if tag == "ol" else None)
        elif tag == "li" and self._lists and (number := self._lists[-1]) is not None:
            self._number, self._lists[-1] = f"{number}: ", number + 1

    def handle_endtag(self, tag: str) -> None:
        if tag == self._unspoken:
            self._unspoken = ""
        elif tag in ("td", "th") and self.parts:
            self.parts[-1] = self._cell_words.get(self.parts[-1], self.parts[-1])
            self.parts.append(", ")
        elif _BLOCKS.fullmatch(tag):
            self.parts.append("\n")
            self._preformatted &= tag != "pre"
            if tag in ("ol", "ul") and self._lists:
                self._lists.pop()

    def handle_data(self, data: str) -> None:
        if self._unspoken:
            return
        if self._number and data.strip():
            data, self._number = self._number + data, ""
        self.parts.append(data if self._preformatted else data.replace("\n", " "))


def visible_lines(source: str, *, english: bool) -> list[str]:
    """Returns a line for each paragraph, heading, list item and table row."""
    for pattern, replacement in _BEFORE_PARSING:
        source = re.sub(pattern, replacement, source)
    # "The <script> tag" and "Dear <title>" name a tag, and must not swallow what follows.
    real = {"br", "hr", "p", "li", *re.findall(r"</(\w++)", source.lower())}
    source = re.sub(
        r"<([A-Za-z]\w*+)>", lambda tag: tag[0] if tag[1].lower() in real else f" {tag[1]} ", source
    )
    reader = _Reader(english=english)
    reader.feed(_MARKDOWN.render(source))
    reader.close()
    return "".join(reader.parts).splitlines()
