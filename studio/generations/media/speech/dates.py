"""Words dates and times in English."""

import re

_MONTHS = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
]
_DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
_FULL_NAMES = {name[:3]: name for name in _MONTHS + _DAYS}
_MONTH = "|".join(_MONTHS)
_SHORT_MONTH = "Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec"
_SHORT_DAY = "Mon|Tues?|Wed|Thu(?:rs)?|Fri|Sat|Sun"
_NAME = "|".join([*_MONTHS, *_DAYS, _SHORT_MONTH, _SHORT_DAY])
_DAY = r"(?:3[01]|[12]\d|0?[1-9])"
# Not a part of a longer number.
_START, _END = r"(?<!\w)(?<!\d[.,:/])", r"(?!\w|[.,:/]\d)"
_HALF_DAY = r" ?(?P<half>[AaPp])(?:[Mm]\b|\.[Mm]\b(?:\.(?! [A-Z]|$))?)"


def _ordinal(day: str) -> str:
    number = int(day)
    ending = {1: "st", 2: "nd", 3: "rd"}.get(0 if 11 <= number <= 13 else number % 10, "th")
    return f"{number}{ending}"


def _date(year: str, month: str, day: str) -> str:
    return f"{_MONTHS[int(month) - 1]} {_ordinal(day)}, {year}"


def _numeric_date(found: re.Match[str]) -> str:
    """Leaves 03/04/2026 as three numbers, since either of the first two could be the month."""
    first, _, second, year = found.groups()
    month, day = sorted((first, second), key=int)
    if int(month) <= 12 and (int(day) > 12 or int(day) == int(month)):
        return _date(year, month, day)
    return f"{int(first)}, {int(second)}, {year}"


def _time(found: re.Match[str]) -> str:
    hour, minutes, seconds = int(found["hour"]), int(found["minutes"]), int(found["seconds"] or 0)
    half = f" {found['half'].upper()}M" if found["half"] else ""
    if minutes:
        words = f"{hour} {'oh ' * (minutes < 10)}{minutes}"
    elif half:
        words = str(hour)
    else:
        words = f"{hour} o'clock" if 1 <= hour <= 12 else f"{hour} hundred"
    return words + half + (f" and {seconds} second{'s' * (seconds > 1)}" if seconds else "")


def _full_name(found: re.Match[str]) -> str:
    return _FULL_NAMES[found[1][:3]]


def _named_range(found: re.Match[str]) -> str:
    return f"{_FULL_NAMES[found[1][:3]]} to {_FULL_NAMES[found[2][:3]]}"


def in_english(text: str) -> str:
    text = re.sub(r"(\b\d{4}-\d\d-\d\d)T(\d\d:\d\d(?::\d\d)?)(?:\.\d+)?", r"\1 at \2", text)
    text = re.sub(r"(?<=\d:\d\d)Z\b", " UTC", text)
    text = re.sub(r"(\b\d{4}-\d\d-\d\d) ?[-\u2013] ?(?=\d{4}-)", r"\1 to ", text)
    text = re.sub(
        rf"{_START}(\d{{4}})([-/])(1[0-2]|0?[1-9])\2({_DAY}){_END}",
        lambda found: _date(found[1], found[3], found[4]),
        text,
    )
    text = re.sub(rf"{_START}({_DAY})([-/.])({_DAY})\2(\d{{4}}){_END}", _numeric_date, text)
    text = re.sub(rf"\b({_NAME}) ?[-\u2013] ?({_NAME})\b", _named_range, text)
    # Only beside a number or a month, since Jan and Sun are also words.
    text = re.sub(rf"\b({_SHORT_MONTH})\.?(?= \d)", _full_name, text)
    text = re.sub(rf"(?<=\d )({_SHORT_MONTH})\b", _full_name, text)
    text = re.sub(rf"\b({_SHORT_DAY})\.?(?=, (?:{_MONTH}|{_DAY} (?:{_MONTH})))", _full_name, text)
    text = re.sub(
        rf"\b({_MONTH}) ({_DAY})(?:[-\u2013]({_DAY}))?{_END}",
        lambda found: f"{found[1]} {' to '.join(map(_ordinal, filter(None, found.groups()[1:])))}",
        text,
    )
    return _times(text)


def _times(text: str) -> str:
    text = re.sub(r"(\d:\d\d|\d ?[AaPp]\.?[Mm]\.?) ?[-\u2013] ?(?=\d)", r"\1 to ", text)
    clock = r"(?P<hour>2[0-4]|[01]?\d):(?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d))?"
    text = re.sub(rf"{_START}{clock}(?:{_HALF_DAY}|{_END})", _time, text)
    return re.sub(rf"(?<=\d){_HALF_DAY}", lambda found: f" {found['half'].upper()}M", text)
