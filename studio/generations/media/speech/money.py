"""Words sums of money in English: "$45.50" as "45 dollars and 50 cents"."""

import re
from typing import NamedTuple


class _Currency(NamedTuple):
    one: str
    many: str
    # Its hundredth, if people count in that.
    one_minor: str = ""
    many_minor: str = ""


def _with_cents(name: str) -> _Currency:
    return _Currency(name, f"{name}s", "cent", "cents")


_SPELLINGS = {
    "$": _with_cents("dollar"),
    "US$ USD": _with_cents("US dollar"),
    "C$ CA$ CAD": _with_cents("Canadian dollar"),
    "A$ AU$ AUD": _with_cents("Australian dollar"),
    "NZ$ NZD": _with_cents("New Zealand dollar"),
    "HK$ HKD": _with_cents("Hong Kong dollar"),
    "S$ SGD": _with_cents("Singapore dollar"),
    "€ EUR": _with_cents("euro"),
    "£ GBP": _Currency("pound", "pounds", "penny", "pence"),
    "¥ JPY": _Currency("yen", "yen"),
    "CN¥ CNY RMB": _Currency("yuan", "yuan"),
    "₹ INR Rs Rs.": _Currency("rupee", "rupees", "paisa", "paise"),
    "₩ KRW": _Currency("won", "won"),
    "₽ RUB": _Currency("ruble", "rubles", "kopek", "kopeks"),
    "R$ BRL": _Currency("real", "reais", "centavo", "centavos"),
    "MX$ MXN": _Currency("Mexican peso", "Mexican pesos", "centavo", "centavos"),
    "₱": _Currency("peso", "pesos", "centavo", "centavos"),
    "CHF": _Currency("Swiss franc", "Swiss francs", "centime", "centimes"),
    "SEK": _Currency("Swedish krona", "Swedish kronor"),
    "NOK": _Currency("Norwegian krone", "Norwegian kroner"),
    "DKK": _Currency("Danish krone", "Danish kroner"),
    "zł PLN": _Currency("zloty", "zlotys"),
    "₺": _Currency("lira", "lira"),
    "₴ UAH": _Currency("hryvnia", "hryvnias"),
    "₪ ILS": _Currency("shekel", "shekels"),
    "₦ NGN": _Currency("naira", "naira"),
    "₫ VND": _Currency("dong", "dong"),
    "฿ THB": _Currency("baht", "baht"),
    "ZAR": _Currency("rand", "rand", "cent", "cents"),
    "AED": _Currency("dirham", "dirhams"),
    "₿ BTC": _Currency("bitcoin", "bitcoin"),
    "¢": _Currency("cent", "cents"),
}
_CURRENCIES = {sign: each for signs, each in _SPELLINGS.items() for sign in signs.split()}
_SCALES = {"k": "thousand", "m": "million", "b": "billion", "t": "trillion"}

_SIGN = "|".join(map(re.escape, sorted(_CURRENCIES, key=len, reverse=True)))
_AMOUNT = r"(?:\d++(?:[.,]\d++)*+|\.\d++)"
_SCALE = r"(?i:[kmbt]|mm| ?[mbt]n| (?:thousand|million|billion|trillion|lakh|crore))\b"
_SUM = (
    rf"(?:(?P<low>{_AMOUNT})(?P<low_scale>{_SCALE})?"
    rf"(?:[-\u2013]|(?: [-\u2013] )(?={_SIGN}))(?:{_SIGN})?)?"
    rf"(?P<amount>{_AMOUNT})(?P<scale>{_SCALE})?"
)
_LEAD = r"(?P<article>\b[Aa]n? )?(?P<minus>(?<![^\s(])[-\u2212])?"
_SIGN_FIRST = re.compile(
    rf"{_LEAD}(?<![^\W_])(?P<sign>{_SIGN}) ?(?P<inner_minus>-)?{_SUM}"
    r"(?: (?P<code>USD|CAD|AUD|NZD|HKD|SGD|MXN|EUR|GBP|JPY|CNY|INR)\b| (?:dollar|euro|pound)s?\b)?"
)
_SIGN_LAST = re.compile(rf"{_LEAD}(?<![\w.,]){_SUM} ?(?P<sign>{_SIGN})(?<!\.)(?!\w|\.\d)")
_SYMBOL_FIRST = re.compile(rf"(?<!\w)([$€£¥₹₩₽₺₴₪₦₫₱฿]) ?({_AMOUNT})")


def in_english(text: str) -> str:
    return _SIGN_LAST.sub(_words, _SIGN_FIRST.sub(_words, text))


def with_symbol_last(text: str) -> str:
    """For other languages: eSpeak knows their word for a symbol, but reads it where it stands."""
    return _SYMBOL_FIRST.sub(r"\2 \1", text)


def _parts(amount: str, scale: str | None) -> tuple[str, str]:
    """Returns the whole number and the decimals, of 1,234.56 and of 1.234,56 alike."""
    last = max(amount.rfind("."), amount.rfind(","))
    whole, decimals = amount[:last], amount[last + 1 :]
    # Nobody writes 5.000 for five, but 3.499 may be a price a gallon, and is read as it stands.
    round_thousands = whole != "" and decimals.endswith("00") and not scale
    grouping = len(decimals) == 3 and (amount[last] in (",", *whole) or round_thousands)
    if last < 0 or (grouping and whole != "0"):
        whole, decimals = amount, ""
    return re.sub("[.,]", "", whole) or "0", decimals


def _number(amount: str, scale: str | None) -> str:
    whole, decimals = _parts(amount, scale)
    number = f"{whole}.{decimals}" if decimals.strip("0") else whole
    scale = (scale or "").strip().lower()
    return f"{number} {_SCALES[scale[0]] if 0 < len(scale) < 3 else scale}".strip()


def _words(found: re.Match[str]) -> str:
    part = found.groupdict()
    currency = _CURRENCIES[part.get("code") or part["sign"]]
    number = _number(part["amount"], part["scale"])
    whole, decimals = _parts(part["amount"], part["scale"])
    if part["article"]:
        # As in "a 5 dollar bill".
        currency = currency._replace(many=currency.one, many_minor=currency.one_minor)
    if part["low"]:
        words = f"{_number(part['low'], part['low_scale'])} to {number} {currency.many}"
    elif currency.one_minor and not part["scale"] and len(decimals) <= 2 and decimals.strip("0"):
        words = _counted(decimals.ljust(2, "0").lstrip("0"), *currency[2:])
        if whole.strip("0"):
            words = f"{_counted(whole, *currency[:2])} and {words}"
    else:
        words = _counted(number, *currency[:2])
    minus = "minus " if part["minus"] or part.get("inner_minus") else ""
    return f"{part['article'] or ''}{minus}{words}"


def _counted(number: str, one: str, many: str) -> str:
    return f"{number} {one if number == '1' else many}"
