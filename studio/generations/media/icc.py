"""Builds ICC profiles for colour spaces that a file gives only by numbers: cICP, gAMA and cHRM."""

import math
import struct
from collections.abc import Callable, Sequence

Vector = Sequence[float]
# From a stored level to light, both from 0 to 1.
Curve = Callable[[float], float]

_D65 = (0.3127, 0.329)
# The x and y of white, red, green and blue, by their code in ITU-T H.273.
_SRGB_PRIMARIES = (*_D65, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06)
_PRIMARIES = {
    1: _SRGB_PRIMARIES,
    5: (*_D65, 0.64, 0.33, 0.29, 0.6, 0.15, 0.06),
    6: (*_D65, 0.63, 0.34, 0.31, 0.595, 0.155, 0.07),
    9: (*_D65, 0.708, 0.292, 0.17, 0.797, 0.131, 0.046),
    11: (0.314, 0.351, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06),
    12: (*_D65, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06),
}
_D50_XYZ = (0.9642, 1.0, 0.8249)
_BRADFORD = ((0.8951, 0.2664, -0.1614), (-0.7502, 1.7135, 0.0367), (0.0389, -0.0685, 1.0296))
_HDR_WHITE_NITS = 203
_KNEE = 0.75
_CURVE_POINTS = 1024
_HEADER_BYTES = 128


def _srgb(level: float) -> float:
    return level / 12.92 if level <= 0.04045 else math.pow((level + 0.055) / 1.055, 2.4)


def _tone_mapped(nits: float) -> float:
    """Converts HDR nits to SDR light. Shadows and mid-tones stay, and highlights are compressed."""
    light = nits / _HDR_WHITE_NITS
    return light if light <= _KNEE else 1 - (1 - _KNEE) ** 2 / (light + 1 - 2 * _KNEE)


def _pq(level: float) -> float:
    root = math.pow(level, 1 / 78.84375)
    ratio = max(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)
    return _tone_mapped(10_000 * math.pow(ratio, 1 / 0.1593017578125))


def _hlg(level: float) -> float:
    bright = (math.exp((level - 0.55991073) / 0.17883277) + 0.28466892) / 12
    return _tone_mapped(1000 * math.pow(level**2 / 3 if level <= 0.5 else bright, 1.2))


def _power(exponent: float) -> Curve:
    return lambda level: math.pow(level, exponent)


# Encoders label ordinary sRGB pictures with the video curves 1, 6, 14 and 15, or as unknown (2).
_CURVES: dict[int, Curve] = {
    **dict.fromkeys((1, 2, 6, 13, 14, 15), _srgb),
    4: _power(2.2),
    5: _power(2.8),
    8: _power(1),
    16: _pq,
    17: _power(2.6),
    18: _hlg,
}


def from_cicp(primaries: int, transfer: int) -> bytes | None:
    """Returns a profile for these H.273 codes: empty for sRGB, and None if one is not known."""
    if primaries not in _PRIMARIES or transfer not in _CURVES:
        return None
    return _profile(_PRIMARIES[primaries], _CURVES[transfer])


def from_gamma(gamma: Vector, chromaticities: Vector) -> bytes:
    """Returns a profile for PNG's gAMA and cHRM, either of which may be empty. Empty for sRGB."""
    # A gamma near 1/2.2 is how most programs say sRGB.
    ordinary = not gamma or not gamma[0] or math.isclose(gamma[0], 1 / 2.2, rel_tol=0.05)
    if not chromaticities or math.dist(chromaticities, _SRGB_PRIMARIES) < 0.005:
        chromaticities = _SRGB_PRIMARIES
    try:
        return _profile(chromaticities, _srgb if ordinary else _power(1 / gamma[0]))
    except (ZeroDivisionError, struct.error):
        # These primaries span no colour space.
        return b""


def _times(rows: Sequence[Vector], vector: Vector) -> list[float]:
    return [sum(a * b for a, b in zip(row, vector, strict=True)) for row in rows]


def _determinant(columns: Sequence[Vector]) -> float:
    a, b, c = columns
    return sum(a[n] * (b[n - 2] * c[n - 1] - b[n - 1] * c[n - 2]) for n in range(3))


def _weights(columns: Sequence[Vector], total: Vector) -> list[float]:
    """Returns how much of each column adds up to `total`, by Cramer's rule."""
    swapped = ([*columns[:n], total, *columns[n + 1 :]] for n in range(3))
    return [_determinant(each) / _determinant(columns) for each in swapped]


def _colorants(chromaticities: Vector) -> list[Vector]:
    """Returns the XYZ of full red, green and blue, adapted to D50 as a profile has them."""
    points = zip(chromaticities[::2], chromaticities[1::2], strict=True)
    white, *primaries = [(x / y, 1.0, (1 - x - y) / y) for x, y in points]
    cones = zip(_times(_BRADFORD, _D50_XYZ), _times(_BRADFORD, white), strict=True)
    gains = [wanted / own for wanted, own in cones]
    bradford_columns = list(zip(*_BRADFORD, strict=True))
    colorants: list[Vector] = []
    for primary, weight in zip(primaries, _weights(primaries, white), strict=True):
        response = zip(_times(_BRADFORD, primary), gains, strict=True)
        colorants.append(_weights(bradford_columns, [weight * r * gain for r, gain in response]))
    return colorants


def _fixed_point(xyz: Vector) -> bytes:
    return struct.pack(">3i", *(round(value * 2**16) for value in xyz))


def _profile(chromaticities: Vector, curve: Curve) -> bytes:
    """Returns a version 2 matrix profile, or nothing for sRGB, which needs none."""
    if chromaticities == _SRGB_PRIMARIES and curve is _srgb:
        return b""
    levels = [round(65535 * curve(n / (_CURVE_POINTS - 1))) for n in range(_CURVE_POINTS)]
    table = struct.pack(f">4s4xI{_CURVE_POINTS}H", b"curv", _CURVE_POINTS, *levels)
    points = zip(
        (b"wtpt", b"rXYZ", b"gXYZ", b"bXYZ"), [_D50_XYZ, *_colorants(chromaticities)], strict=True
    )
    tags = {name: b"XYZ \0\0\0\0" + _fixed_point(xyz) for name, xyz in points}
    tags |= dict.fromkeys((b"rTRC", b"gTRC", b"bTRC"), table)
    index, at = struct.pack(">I", len(tags)), _HEADER_BYTES + 4 + 12 * len(tags)
    for name, body in tags.items():
        index += struct.pack(">4sII", name, at, len(body))
        at += len(body)
    header = struct.pack(">I4xI12s12x4s28x", at, 0x02100000, b"mntrRGB XYZ ", b"acsp")
    header += _fixed_point(_D50_XYZ)
    return header.ljust(_HEADER_BYTES, b"\0") + index + b"".join(tags.values())
