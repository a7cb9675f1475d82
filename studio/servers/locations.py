"""Where a server is and what it takes to get in, and how to show that without its secrets."""

import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlsplit

from studio.core import public_url
from studio.core.text import one_line
from studio.errors import Refusal, quoted
from studio.settings.origins import origin_of

LONGEST_SECRET = 8192
_HEADER_NAME = re.compile(r"[A-Za-z0-9][\w.-]{0,63}", re.ASCII)
_OUR_HEADERS = re.compile(r"host|accept|connection|(content|transfer|mcp)-.*", re.IGNORECASE)
_OUR_SETTINGS = re.compile(r"STUDIO_.*|DJANGO_.*|DATABASE_URL|REDIS_URL")
# A long run with a digit in it, a password in a URL, or the value of an option such as --token.
_LOOKS_SECRET = re.compile(
    r"(?<![\w+=-])(?=[\w+=-]*\d)[\w+=-]{20,}"
    r"|(?<=:)[^\s/@:]+(?=@)"
    r"|(?:(?<=key[= :])|(?<=token[= :])|(?<=secret[= :])|(?<=password[= :])|(?<=bearer ))\S+",
    re.IGNORECASE,
)
# A shorter value, such as `true`, is no secret, and removing it would garble a message.
_SHORTEST_SECRET = 6


@dataclass(frozen=True, repr=False)
class Location:
    """Has either `url` or `command`."""

    url: str = ""
    # Sent with every request.
    headers: dict[str, str] = field(default_factory=dict)
    # Everyone's token. With personal tokens it only reads the tools. With OAuth it is the client's.
    secret: str = ""
    # The header in which a token goes.
    token_header: str = "Authorization"  # noqa: S105
    # For an authorization server at which clients cannot register themselves.
    client_id: str = ""
    issuer: str = ""

    command: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)
    # Those of the shell in which it was added, so that the command means what it did there.
    folder: str = ""
    path: str = ""

    @property
    def shown(self) -> str:
        plain = shlex.join(self.command) or origin_of(self.url) + urlsplit(self.url).path
        return _LOOKS_SECRET.sub("…", plain)

    @property
    def is_unencrypted(self) -> bool:
        return self.url.startswith("http:") and not public_url.is_loopback(self.url)

    def headers_with(self, token: str) -> dict[str, str]:
        if not token:
            return self.headers
        bare = self.token_header.lower() == "authorization" and " " not in token
        return self.headers | {self.token_header: f"Bearer {token}" if bare else token}

    def without_secrets(self, text: str, also: Iterable[str] = ()) -> str:
        """Returns another server's text on one line, without our secrets or its address."""
        address = urlsplit(self.url)
        given = [self.secret, *self.headers.values(), *self.environment.values(), *also]
        given += [value for _, value in parse_qsl(address.query)]
        given += _LOOKS_SECRET.findall(" ".join([address.path, *self.command]))
        secrets = {part for each in given for part in (each, each.rpartition(" ")[2])}
        secrets |= {self.url, address.netloc, address.hostname or ""}
        text = text[: 2 * LONGEST_SECRET]
        for secret in sorted(secrets, key=len, reverse=True):
            if len(secret) >= _SHORTEST_SECRET:
                text = text.replace(secret, "[removed]")
        return one_line(text[:1000])


def clean_token(token: str, field: str = "secret") -> str:
    """Returns a pasted token without the space, quotes or word Bearer that came with it."""
    token = re.sub(r"(?i)^(authorization:\s*)?bearer\s+", "", token.strip().strip("\"'\ufeff"))
    if len(token) > LONGEST_SECRET or not (token.isascii() and token.isprintable()):
        raise Refusal(
            f"A token is one line of at most {LONGEST_SECRET:,} ASCII characters. Copy it again.",
            field=field,
        )
    return token


def _require_header_name(name: str) -> None:
    if not _HEADER_NAME.fullmatch(name) or _OUR_HEADERS.fullmatch(name):
        raise Refusal(f"{quoted(name)} is not a header that can be set.", field="token_header")


def of_url(
    url: str,
    secret: str = "",
    token_header: str = "",
    headers: dict[str, str] | None = None,
    client_id: str = "",
) -> Location:
    url = url.strip().partition("#")[0]
    if re.match(r"\w+://[^/?]*@", url):
        raise Refusal("Take the name and password out of the URL, and give a secret.", field="url")
    if not origin_of(url) or len(url) > 2000 or not url.isprintable() or " " in url:
        raise Refusal("A server's URL looks like https://mcp.example.com/mcp.", field="url")
    if public_url.is_our_origin(url):
        raise Refusal("That is this Scope Studio's own address.", field="url")
    token_header = token_header.strip() or Location.token_header
    for name in (token_header, *(headers or ())):
        _require_header_name(name)
    for name, value in (headers or {}).items():
        if not (value.isascii() and value.isprintable()):
            raise Refusal(f"The header {name} is not one line of ASCII.")
    return Location(url, headers or {}, clean_token(secret), token_header, client_id.strip())


def require_not_ours(variable: str) -> None:
    if _OUR_SETTINGS.fullmatch(variable):
        raise Refusal(f"{variable} is one of Scope Studio's own settings, which no server gets.")


def of_command(command: list[str], environment: dict[str, str], folder: str, path: str) -> Location:
    if not (command and command[0]) or "\0" in "".join([*command, *environment.values()]):
        raise Refusal("The command is empty, or holds a NUL.")
    if odd := [name for name in environment if not re.fullmatch(r"[^\s=\0]+", name)]:
        raise Refusal(f"{quoted(odd[0])} is not the name of a variable.")
    return Location(command=command, environment=environment, folder=folder, path=path)
