"""Fetches an input from a URL, if an admin has listed its host and that host is public."""

import re
import time
from collections.abc import Iterable
from pathlib import Path

import httpx2

from studio.core import outbound
from studio.core.fair_queue import FairQueue
from studio.core.fields import Words
from studio.errors import Refusal, quoted
from studio.generations.media.limits import MAX_INPUT_BYTES, TooLarge
from studio.reasons import Reason

_HOST = re.compile(r"(\*\.)?([a-z0-9-]+\.)+[a-z][a-z0-9-]*")
_MOST_HOSTS = 100
_MOST_REDIRECTS = 3
_SECONDS, _SILENT_SECONDS = 30, 10
# Take a turn before `fetch`, so that a slow host holds few threads.
fetching = FairQueue(4, each=2)


def parse_hosts(entries: Iterable[str]) -> Words:
    """Returns host names, each perhaps after `*.`. A pasted URL gives its host."""
    hosts = []
    for entry in entries:
        host = re.sub(r"^https?://|[/?#].*", "", entry.strip().lower()).rstrip(".")
        if not _HOST.fullmatch(host):
            words = f"{quoted(host)} is not a host name like cdn.example.com or *.example.com."
            raise Refusal(words, field="input_hosts")
        hosts.append(host)
    if len(hosts) > _MOST_HOSTS:
        raise Refusal(f"At most {_MOST_HOSTS} hosts can be listed.", field="input_hosts")
    return tuple(dict.fromkeys(hosts))


def require_listed(url: str | httpx2.URL, hosts: Words) -> httpx2.URL:
    """Its refusals name only the host, since the rest of a URL may be a secret."""
    try:
        parsed = httpx2.URL(url)
    except httpx2.InvalidURL:
        raise Refusal("An input's URL is not valid.") from None
    if parsed.scheme != "https" or parsed.userinfo:
        raise Refusal("An input's URL must begin with https://, and hold no password.")
    host = parsed.raw_host.decode()
    if not any(host.endswith(each[1:]) if each[0] == "*" else host == each for each in hosts):
        listed = (
            f"Inputs are fetched only from {', '.join(hosts)}"
            if hosts
            else "No input is fetched from a URL"
        )
        raise Refusal(
            f'{listed}, until an admin lists {quoted(host, 80)}. Use "upload" instead.',
            reason=Reason.FORBIDDEN,
        )
    return parsed


def _save(response: httpx2.Response, target: Path, deadline: float) -> None:
    if int(response.headers.get("content-length") or 0) > MAX_INPUT_BYTES:
        raise TooLarge
    with target.open("wb") as file:
        # Raw, since a compressed body could expand without bound.
        for chunk in response.iter_raw():
            if file.write(chunk) and file.tell() > MAX_INPUT_BYTES:
                raise TooLarge
            if time.monotonic() > deadline:
                raise httpx2.ReadTimeout("It took too long.")


def fetch(url: str, hosts: Words, target: Path) -> None:
    """Saves the file. A redirect is followed only to another listed host."""
    address, deadline = require_listed(url, hosts), time.monotonic() + _SECONDS
    for _ in range(_MOST_REDIRECTS + 1):
        if (request := outbound.pinned_to_public(address)) is None:
            raise Refusal(f"{address.host} is not a public address, so nothing is fetched from it.")
        try:
            with (
                outbound.http_client(str(address), timeout=_SILENT_SECONDS) as http,
                http.stream("GET", **request) as response,
            ):
                if response.has_redirect_location:
                    address = require_listed(address.join(response.headers["location"]), hosts)
                    continue
                if response.status_code != 200:
                    raise Refusal(
                        f"{address.host} answered HTTP {response.status_code} for an input."
                    )
                return _save(response, target, deadline)
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise Refusal(
                f"An input could not be fetched from {address.host} ({type(error).__name__})."
            ) from None
    raise Refusal(f"An input's URL leads through more than {_MOST_REDIRECTS} redirects.")
