"""Which characters a voice can read. eSpeak spells out the others: "Chinese letter", "symbol 2713".

The web process calls this, so it takes linear time and parses no Markdown.
"""

import html
import re
import unicodedata
from itertools import groupby

from studio.errors import Refusal, quoted

# Every voice also reads Latin letters. A script goes by the first word of its letters' names.
_LANGUAGES_BY_SCRIPT = {
    "Arabic": "ar fa ku ps sd ug ur",
    "Armenian": "hy",
    "Bengali": "as bn",
    "Chinese": "ja yue zh",
    "Cyrillic": "ab ba be bg cv kk ky mk mn ru sr tt uk uz",
    "Devanagari": "hi kok mr ne",
    "Ethiopic": "am ti",
    "Georgian": "ka",
    "Greek": "el",
    "Gujarati": "gu",
    "Gurmukhi": "pa",
    "Hangul": "ko",
    "Hebrew": "he",
    "Japanese": "ja",
    "Kannada": "kn",
    "Malayalam": "ml",
    "Myanmar": "my shn",
    "Oriya": "or",
    "Sinhala": "si",
    "Tamil": "ta",
    "Telugu": "te",
    "Thai": "th",
}
_SCRIPT_NAMES = {
    "Cjk": "Chinese",
    "Ideographic": "Chinese",
    "Hiragana": "Japanese",
    "Katakana": "Japanese",
}
# Their compatibility forms would change the meaning, or the spelling of Thai.
_KEPT_AS_WRITTEN = "ºª™\N{THAI CHARACTER SARA AM}"
_SPOKEN_SYMBOLS = "°©®™"
_EMOJI_MARKS = re.compile("[\ufe00-\ufe0f\u20e3\N{INFORMATION SOURCE}]")
# Latin and Greek letters beyond those of the main European alphabets.
_RARE_LETTERS = re.compile("[\u0180-\u024f\u1e00-\u1fff]+")
_MARKS = re.compile("[\u02b9-\u036f\u20d0-\u20ff]")
_LINK_TARGET = re.compile(r"\]\([^()\s]*+\)")
# `html.unescape` would pass a longer number to `int`, which refuses over 4,300 digits.
_ENTITY = re.compile(r"&#?\w{1,32};")


def _plain(character: str) -> str:
    category = unicodedata.category(character)
    if category == "Nd":
        return str(unicodedata.digit(character))
    if category == "No" and "DINGBAT" in unicodedata.name(character):
        return f"{unicodedata.numeric(character):.0f} "
    if category.startswith("C") and not character.isspace():
        # eSpeak takes U+0001 as the start of a command. Persian spells with the non-joiner.
        return character if character == "\N{ZERO WIDTH NON-JOINER}" else ""
    raised = unicodedata.decomposition(character).startswith(("<super>", "<fraction>"))
    if character in _KEPT_AS_WRITTEN or (raised and category == "No"):
        return character
    if character in "\N{ACUTE ACCENT}\N{RIGHT SINGLE QUOTATION MARK}":
        return "'"
    return unicodedata.normalize("NFKC", character)


def plain_characters(text: str) -> str:
    """Returns styled, wide and foreign forms as ordinary ones, without invisible characters."""
    text = _EMOJI_MARKS.sub("", text)
    plain = {ord(character): _plain(character) for character in set(text)}
    return text.translate(plain)


def without_pictographs(text: str) -> str:
    """Drops emoji, dingbats, arrows and box drawing, which decorate a text and are not words."""

    def decorates(character: str) -> bool:
        drawn = re.search("ARROW|ORNAMENT", unicodedata.name(character, ""))
        symbol = unicodedata.category(character) in ("So", "Sk")
        return bool(drawn) or (symbol and character not in _SPOKEN_SYMBOLS)

    return text.translate(dict.fromkeys(map(ord, filter(decorates, set(text))), " "))


def without_rare_accents(text: str) -> str:
    """For an English voice, which spells out a whole name for one letter like the ễ of Nguyễn."""
    bare = _RARE_LETTERS.sub(lambda letters: unicodedata.normalize("NFD", letters[0]), text)
    return _MARKS.sub("", bare).replace("\N{LATIN SMALL LETTER DOTLESS I}", "i")


def _script(character: str) -> str:
    """Returns the script of a letter, or "" for any other character."""
    if unicodedata.category(character) not in ("Lu", "Ll", "Lt", "Lo") or character in "ºª":
        return ""
    first_word = unicodedata.name(character, "UNKNOWN").split()[0].title()
    return _SCRIPT_NAMES.get(first_word, first_word)


def require_readable(prompt: str, locale: str) -> None:
    """Refuses a prompt that has no words, or has letters that this voice cannot read."""
    text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), _LINK_TARGET.sub("]", prompt))
    text = plain_characters(text)
    if not any(map(str.isalnum, text)):
        raise Refusal("The prompt holds no words to speak.", field="prompt")
    language = locale.partition("_")[0]
    own = [name for name, codes in _LANGUAGES_BY_SCRIPT.items() if language in codes.split()]
    scripts = {character: _script(character) for character in set(text)}
    for script, letters in groupby(text, scripts.__getitem__):
        word = "".join(letters)
        # A Greek letter or two is a symbol, which eSpeak reads by its name.
        if script in ("", "Latin", *own) or (script == "Greek" and len(word) <= 2):
            continue
        raise Refusal(
            f"This voice ({locale}) cannot read {script} script, as in {quoted(word, 20)}. "
            f"Translate that text, spell it in {(own or ['Latin'])[0]} characters, or use a model "
            "whose voice speaks its language.",
            field="prompt",
        )
