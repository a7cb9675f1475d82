"""Notes the networks from which keys are used, as the call log is written."""

import ipaddress
from collections.abc import Mapping
from functools import lru_cache

from django.db import transaction

from studio.activity import batchwrites
from studio.core.public_url import parse_address

# What one home or office is usually given, by IP version.
_PREFIX_LENGTHS = {4: 24, 6: 48}
_MOST_REMEMBERED = 200_000
# The hashes of the credentials and addresses that this process has stored already.
_stored: set[int] = set()


@lru_cache(maxsize=256)
def network_of(text: str) -> str:
    if (address := parse_address(text.partition("%")[0])) is None:
        return ""
    if address.is_loopback:
        return "loopback"
    return str(ipaddress.ip_network((address, _PREFIX_LENGTHS[address.version]), strict=False))


def note(uses: Mapping[tuple[str, str], float]) -> None:
    """Takes each credential and address that was let in, with a Unix time at which it was."""
    # Only keys, since a hosted assistant's connection has no network of its own.
    fresh = {
        use: at for use, at in uses.items() if hash(use) not in _stored and use[0][:3] == "key"
    }
    rows = (
        (key, network_of(address), batchwrites.moment(at), False)
        for (key, address), at in sorted(fresh.items())
    )
    batchwrites.insert_networks(row for row in rows if row[1])

    def remember() -> None:
        if len(_stored) > _MOST_REMEMBERED:
            _stored.clear()
        _stored.update(map(hash, fresh))

    transaction.on_commit(remember)
