"""Lists of allowed network addresses: reading them as people paste them, and matching."""

import ipaddress
import re
from functools import lru_cache

from studio.core.fields import Words, split_words
from studio.core.public_url import parse_address
from studio.errors import Refusal, quoted

MOST_ADDRESSES = 200

Network = ipaddress.IPv4Network | ipaddress.IPv6Network

_COMMENT_OR_BULLET = re.compile(r"#.*|^[ \t]*[-*\u2022] ", re.MULTILINE)
_SPACED_JOINER = re.compile(r" ?([/\u2013-]) ?")
_WITH_PORT = re.compile(r"\[(.+)\](?::\d+)?|([\d.]+):\d+")
_WILDCARD = re.compile(r"((?:\d+\.){1,3})\*(?:\.\*)*")


def _networks(entry: str) -> list[Network]:
    if match := _WITH_PORT.fullmatch(entry):
        entry = match[1] or match[2]
    entry = entry.strip("[]\"'")
    if match := _WILDCARD.fullmatch(entry):
        octets = match[1].count(".")
        entry = match[1] + ".".join("0" * (4 - octets)) + f"/{octets * 8}"
    first, dash, last = entry.replace("\u2013", "-").partition("-")
    if dash:
        ends = ipaddress.ip_address(first), ipaddress.ip_address(last)
        return list(ipaddress.summarize_address_range(*ends))
    return [ipaddress.ip_network(parse_address(entry) or entry, strict=False)] if entry else []


def parse(text: str) -> Words | None:
    """Takes addresses, CIDR blocks, ranges and wildcards. Blank text means no list."""
    plain = " ".join(_COMMENT_OR_BULLET.sub("", text.lstrip("\ufeff")).split())
    found: dict[str, None] = {}
    for entry in split_words(_SPACED_JOINER.sub(r"\1", plain)):
        try:
            found |= dict.fromkeys(map(str, _networks(entry)))
        except (ValueError, TypeError):
            raise Refusal(
                f"{quoted(entry)} is not an address, a range or a block like 203.0.113.0/24.",
                field="addresses",
            ) from None
        if len(found) > MOST_ADDRESSES:
            raise Refusal(f"List at most {MOST_ADDRESSES} blocks.", field="addresses")
    if text.strip() and not found:
        raise Refusal("That list holds no address.", field="addresses")
    return tuple(found) or None


@lru_cache(maxsize=1024)
def _parsed(blocks: Words) -> list[Network]:
    return [ipaddress.ip_network(block) for block in blocks]


def allows(blocks: Words, address: str) -> bool:
    parsed = parse_address(address)
    return parsed is not None and any(parsed in network for network in _parsed(blocks))


def within(inner: Words, outer: Words) -> bool:
    return all(
        any(small[0] in big and small[-1] in big for big in _parsed(outer))
        for small in _parsed(inner)
    )
