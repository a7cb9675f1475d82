"""Words units of measure in English: "5 km" as "5 kilometers"."""

import re

# A bar marks where the plural's "s" goes. Left out are those that are often something else after
# a number, such as "in", "s" and "A".
_UNITS = {
    "km": "kilometer|",
    "cm": "centimeter|",
    "mm": "millimeter|",
    "μm": "micrometer|",
    "nm": "nanometer|",
    "mi": "mile|",
    "yd": "yard|",
    "kg": "kilogram|",
    "g": "gram|",
    "mg": "milligram|",
    "μg mcg": "microgram|",
    "lb lbs": "pound|",
    "oz": "ounce|",
    "L": "liter|",
    "ml mL": "milliliter|",
    "gal": "gallon|",
    "tsp": "teaspoon|",
    "tbsp Tbsp": "tablespoon|",
    "h hr hrs": "hour|",
    "min mins": "minute|",
    "sec secs": "second|",
    "ms": "millisecond|",
    "μs": "microsecond|",
    "ns": "nanosecond|",
    "yr yrs": "year|",
    "mph": "mile| per hour",
    "km/h kph": "kilometer| per hour",
    "m/s": "meter| per second",
    "°C": "degree| Celsius",
    "°F": "degree| Fahrenheit",
    "kB KB": "kilobyte|",
    "MB": "megabyte|",
    "GB": "gigabyte|",
    "TB": "terabyte|",
    "kbps": "kilobit| per second",
    "Mbps": "megabit| per second",
    "Gbps": "gigabit| per second",
    "Hz": "hertz",
    "kHz": "kilohertz",
    "MHz": "megahertz",
    "GHz": "gigahertz",
    "W": "watt|",
    "kW": "kilowatt|",
    "MW": "megawatt|",
    "kWh": "kilowatt hour|",
    "mAh": "milliamp hour|",
    "V": "volt|",
    "Ω": "ohm|",
    "dB": "decibel|",
    "kcal": "kilocalorie|",
    "px": "pixel|",
    "fps": "frame| per second",
    "m": "meter|",
}
_NAMES = {
    spelling: (name.replace("|", ""), name.replace("|", "s"))
    for spellings, name in _UNITS.items()
    for spelling in spellings.split()
} | {"ft": ("foot", "feet")}
_POWERS = {"²": "square ", "sq ": "square ", "³": "cubic "}
_PERIODS = {"s": "second", "min": "minute", "h": "hour", "hr": "hour", "mo": "month", "yr": "year"}

_UNIT = "|".join(map(re.escape, sorted(_NAMES, key=len, reverse=True)))
_MEASURE = re.compile(
    r"(?P<article>\b[Aa]n? )?(?<![\w.,])(?P<number>\d++(?:[.,/]\d++)*+)"
    rf"(?P<space> ?)(?P<square>sq )?(?P<unit>{_UNIT})(?P<power>[²³])?(?![\w'&]|[-.][a-zA-Z])"
    r"(?P<range>-(?=\d))?"
)
_RATE = re.compile(
    r"(\d (?:[A-Za-z]++ ){0,2}[a-z]++|\d)/"
    rf"({'|'.join(_PERIODS)}|second|minute|hour|day|night|week|month|year|person|user|seat|kg|lb)\b"
)


def _measure(found: re.Match[str]) -> str:
    power = _POWERS.get(found["power"] or found["square"], "")
    if found["unit"] == "m" and not (found["space"] or power):
        # "5m" may be meters, minutes or millions.
        return found[0]
    one, many = _NAMES[found["unit"]]
    single = found["number"] == "1" or "/" in found["number"] or found["article"]
    name = (one if single else many) + (" to " if found["range"] else "")
    return f"{found['article'] or ''}{found['number']} {power}{name}"


def _rate(found: re.Match[str]) -> str:
    per = _PERIODS.get(found[2]) or _NAMES.get(found[2], [found[2]])[0]
    return f"{found[1]} per {per}"


def in_english(text: str) -> str:
    return _RATE.sub(_rate, _MEASURE.sub(_measure, text))
