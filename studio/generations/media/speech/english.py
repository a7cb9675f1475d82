"""Rewrites the English notation that eSpeak misreads. Plain numbers stay, as it reads them well."""

import re
from collections.abc import Callable

from studio.generations.media.speech import dates, money, units

_Rule = tuple[str, str | Callable[[re.Match[str]], str]]

_NUMBER = r"\d++(?:[.,]\d++)*+"
# Not a part of a longer number, or of a code like A-12-34.
_START, _END = r"(?<![\w.,/:-])", r"(?![\w/]|[-.,:]\d)"
_DENOMINATORS = {"2": "half", "3": "third", "4": "quarter", "8": "eighth"}
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789")
_ROMAN = [
    "II",
    "III",
    "IV",
    "V",
    "VI",
    "VII",
    "VIII",
    "IX",
    "X",
    "XI",
    "XII",
    "XIII",
    "XIV",
    "XV",
    "XVI",
    "XVII",
    "XVIII",
    "XIX",
    "XX",
]
_SCALES = {"k": "thousand", "M": "million", "bn": "billion"}
_TITLES = {"Ms": "Miz", "Prof": "Professor", "Mt": "Mount"}
_WORDS = {"vs": "versus", "approx": "approximately", "i.e": "that is", "e.g": "for example"}


def _digit_by_digit(found: re.Match[str]) -> str:
    groups = (" ".join(group) for group in re.findall(r"\d+", found[0]))
    return "plus " * found[0].startswith("+") + ", ".join(groups)


def _fraction(found: re.Match[str]) -> str:
    whole, top, bottom = found.groups()
    if int(top) >= int(bottom):
        return found[0]
    words = f"{top} {_DENOMINATORS[bottom]}{'s' * (top != '1')}"
    return f"{whole} and {words}" if whole else words


def _power(exponent: str) -> str:
    return {"2": " squared", "3": " cubed"}.get(exponent, f" to the power of {exponent}")


# Before any rule can take their digits for something else.
_FIRST: list[_Rule] = [
    (r"(?<![\w+])\+\d{1,3}(?:[ .-]\(?\d{1,4}\)?){3,5}(?!\d)", _digit_by_digit),
    (rf"{_START}(?:1-)?(?:\(\d{{3}}\) ?|\d{{3}}[-.])\d{{3}}[-.]\d{{4}}{_END}", _digit_by_digit),
    (r"(?<![\w.-])[\w.+-]++@(?=\w)", lambda found: found[0].replace(".", " dot ")),
    (r"~ ?(?=[$€£¥₹]?\d)", " about "),
    (r"(?<![\w.-])(?:[-=]{1,2}>)|(?<=\w)->|[→⇒⟶➡]", " to "),
    (r"<=", " ≤ "),
    (r">=", " ≥ "),
    (r"!=(?= ?\w)", " ≠ "),
    (r"(?<= )<(?= )|<(?!3(?:[ .!]*$))(?=[$€£¥₹]?\d)", " less than "),
    (r"(?<=\d )>(?= )|>(?= ?[$€£¥₹]?\d)", " more than "),
]
_LAST: list[_Rule] = [
    # A local phone number, unless it is round or counts something, as in 512-1024 megabytes.
    (rf"{_START}(?!\d\d0-\d{{3}}0)[2-9]\d\d-\d{{4}}{_END}(?! [a-z]{{2,}}s\b)", _digit_by_digit),
    (rf"{_START}({_NUMBER}%?)-(?={_NUMBER}(?![/-]\d))", r"\1 to "),
    (r"(?<=[\d%]) ?\u2013 ?(?=\d)|(?<=[a-z])\u2013(?=\d)", " to "),
    (rf"{_START}24/7{_END}", "24 7"),
    (rf"{_START}(?:(\d++) )?([1-7])/([2348]){_END}", _fraction),
    (rf"{_START}({_NUMBER})/(5|10|100){_END}", r"\1 out of \2"),
    (r"(?<=\d) ?(?=[¼½¾⅓⅔⅛])", " and "),
    (rf"{_START}({_NUMBER}):(?={_NUMBER}{_END})", r"\1 to "),
    (rf"{_START}({_NUMBER}) ?x ?(?=\d)(?<!\b0x)", r"\1 by "),
    (rf"{_START}({_NUMBER})x\b", r"\1 times"),
    (rf"{_START}(?!401k)({_NUMBER})(k|M|bn)\b", lambda found: f"{found[1]} {_SCALES[found[2]]}"),
    (rf"{_START}(\d)' ?(\d\d?)[\"”]", r"\1 foot \2"),
    (r"(?<![\w.])\.(?=\d)", "0."),
    (r"(?<=[\w)])\^(-?\d++)", lambda found: _power(found[1])),
    # After a longer word it marks a footnote.
    (
        r"(?:(?<=\d)|(?<=\b[a-zA-Z])|(?<=\b[a-z]{2}))[⁰¹²³⁴-⁹]++",
        lambda found: _power(found[0].translate(_SUPERSCRIPTS)),
    ),
    (r"[⁰¹²³⁴-⁹]", ""),
    (r"(?:(?<!\w)#|\bNo\. ?)(?=\d++\b)", "number "),
    (r"(?<=\b[A-G])#", " sharp"),
    (r"(?<!\w)#(?=[A-Za-z])", "hashtag "),
    # eSpeak says "Roman two".
    (
        rf"\b(?!The )([A-Z][a-z]{{2,}}+) ({'|'.join(_ROMAN)})\b",
        lambda found: f"{found[1]} {_ROMAN.index(found[2]) + 2}",
    ),
    (r"\b(vs|approx|i\.e|e\.g)\b\.?", lambda found: _WORDS[found[1]]),
    (r"\bw/o\b", "without"),
    (r"\bw/(?= )", "with"),
    (r"\band/or\b", "and or"),
    # The stop would end the sentence.
    (r"\b(Mrs?|Dr|St)\.(?= [A-Z])", r"\1"),
    (r"\b(Ms|Prof|Mt)\.?(?= [A-Z])", lambda found: _TITLES[found[1]]),
]


def _apply(rules: list[_Rule], text: str) -> str:
    for pattern, replacement in rules:
        text = re.sub(pattern, replacement, text)
    return text


def in_words(text: str) -> str:
    text = _apply(_FIRST, text)
    text = units.in_english(dates.in_english(money.in_english(text)))
    return _apply(_LAST, text)
