"""The shape of a key or API token: a prefix, 256 random bits, and a checksum for scanners."""

import re
import secrets
import string
import zlib

PREFIX = "stk_"
API_TOKEN_PREFIX = "stm_"  # noqa: S105
PATTERN = re.compile(r"st[km]_[0-9A-Za-z]{49}")
_DIGITS = string.digits + string.ascii_uppercase + string.ascii_lowercase
_CHECKSUM_LENGTH = 6
_SHOWN = 4


def _base62(number: int, length: int) -> str:
    return "".join(_DIGITS[number // 62**place % 62] for place in reversed(range(length)))


def _with_checksum(body: str) -> str:
    return body + _base62(zlib.crc32(body.encode()), _CHECKSUM_LENGTH)


def new_key(prefix: str = PREFIX) -> str:
    return _with_checksum(prefix + _base62(secrets.randbits(256), 43))


def is_well_formed(key: str) -> bool:
    return bool(PATTERN.fullmatch(key)) and _with_checksum(key[:-_CHECKSUM_LENGTH]) == key


def head(key: str) -> str:
    return key[: len(PREFIX) + _SHOWN]


def fragment(key: str) -> str:
    """Enough to recognise a key by, and no help in guessing it."""
    return f"{head(key)}…{key[-_SHOWN:]}"
