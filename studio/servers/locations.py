"""Where a server is and what it takes to get in, and how to show that without its secrets."""

import re
from collections.abc import Iterable, Iterator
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
# A long run with a digit or a capital in it.
_LOOKS_RANDOM = re.compile(r"(?<![\w+=-])(?=[\w+=-]*[\dA-Z])[\w+=-]{20,}")
_OPTION = re.compile(r"--?[A-Za-z][A-Za-z-]*")
_PATH_OR_PACKAGE = re.compile(r"[\w@./~+-]+")
# The options of the usual launchers, after which comes a package or a file and never a secret.
_BEFORE_A_NAME = ("-y", "--yes", "-m", "-S", "-u", "--from", "--rm", "-i", "--directory")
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

    def _arguments_shown(self) -> Iterator[str]:
        """Yields options, paths and packages. Any value, which may be a secret, becomes …."""
        for before, argument in zip(["", *self.command], self.command, strict=False):
            option, equals, _ = argument.partition("=")
            is_value = before.startswith("-") and "=" not in before and before not in _BEFORE_A_NAME
            if _OPTION.fullmatch(option):
                yield option + "=…" * bool(equals)
            elif not before or (_PATH_OR_PACKAGE.fullmatch(argument) and not is_value):
                yield _LOOKS_RANDOM.sub("…", argument)
            else:
                yield "…"

    @property
    def shown(self) -> str:
        path = _LOOKS_RANDOM.sub("…", urlsplit(self.url).path)
        return " ".join(self._arguments_shown()) or origin_of(self.url) + path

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
        given += [pair.partition("=")[2] for pair in address.query.split("&")]
        given += [value for _, value in parse_qsl(address.query)]
        given += _LOOKS_RANDOM.findall(" ".join([address.path, *self.command[1:]]))
        arguments = zip(["", *self.command], self.command, self._arguments_shown(), strict=False)
        for before, argument, shown in arguments:
            # Not a script, whose words are its own messages.
            if (shown == "…" or shown.endswith("=…")) and before not in ("-c", "-e"):
                # In pieces too, since it may be a connection string, a header or JSON.
                given += [
                    argument,
                    *re.split(r"""[\s"'{}=:,@/]+""", argument.removeprefix(shown[:-1])),
                ]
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
    scheme, colon, rest = url.strip().partition("#")[0].partition(":")
    url = scheme.lower() + colon + rest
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
