"""Prepares a prompt for a voice, as sentences with nothing in them that it would misread."""

import re
import textwrap
import unicodedata

from studio.generations.media.speech import english, markup, money, scripts

# Memory grows with the square of a sentence: 1,000 characters without a stop took 1.5 GB.
_LONGEST_PIECE = 250
_URL = re.compile(
    r"\b(?:https?://(?:www\.)?|www\.)(?P<host>[\w.:@-]*\w)(?P<path>/[^\s?#]*?)?"
    r"(?:[?#]\S*?)?(?=[.,;:!?)\"']{0,5}(?:\s|$))"
)
_PUNCTUATION = (
    # Piper and eSpeak both take what is between double square brackets for phonemes.
    (r"[][{}*_`\\]", " "),
    (r"(?<!\w)#++(?!\w)|(?<!\S)(?:[:;]-?[()DP]|<3)(?!\w)", " "),
    (r"—|(?<=\w)--(?=\w)| (?:--++|>) |[|•・]|(?<=\w)\.{3}(?=\w)", ", "),
    (r"\s++", " "),
    (r" (?=[,.:;!?](?!\w))", ""),
    (r",++", ","),
)
_SENTENCE_END = re.compile(r"(?<=[.!?]) |(?<=[。।؟])")


def spoken_sentences(prompt: str, locale: str) -> list[str]:
    """`locale` is the voice's, like en_US. Only English has its notation put into words."""
    language = locale.partition("_")[0]
    # Digits in groups, as in 1 000 000, with a space that does not break.
    prompt = re.sub(r"(?<=\d)[\xa0\u2009\u202f](?=\d{3}\b)", "", prompt)
    lines = markup.visible_lines(scripts.plain_characters(prompt), english=language == "en")
    return [
        piece
        for line in lines
        for sentence in _SENTENCE_END.split(_spoken(line, language))
        for piece in textwrap.wrap(sentence, _LONGEST_PIECE)
        if any(map(str.isalnum, piece))
    ]


def _url(found: re.Match[str]) -> str:
    """The host and the path, as a person would read them out."""
    steps = [re.sub(r"%\w\w|[-_+]", " ", step) for step in (found["path"] or "").split("/") if step]
    return " / ".join([found["host"], *steps])


def _spoken(line: str, language: str) -> str:
    # Again, for the characters that were entities.
    line = unicodedata.normalize("NFC", scripts.plain_characters(line))
    line = _URL.sub(_url, line)
    if language == "en":
        line = english.in_words(scripts.without_rare_accents(line))
    else:
        line = money.with_symbol_last(line)
    line = scripts.without_pictographs(line)
    for pattern, replacement in _PUNCTUATION:
        line = re.sub(pattern, replacement, line)
    line = line.strip(" ,")
    # A heading or a list item ends like a sentence.
    return f"{line}." if line[-1:].isalnum() else line
