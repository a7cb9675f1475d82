"""Reads and validates the operator's environment variables. An error names the variable."""

import ipaddress
import os
import re
import secrets
import ssl
import tempfile
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

import dj_database_url
import dj_email_url
import platformdirs
from django.core.exceptions import ImproperlyConfigured

from studio.settings.origins import origin_of

SECRET_FILE = "secret"  # noqa: S105
LAST_URL_FILE = "last-url"
DATABASE_FILE = "studio.sqlite3"
FILES_FOLDER = "files"
# Set by `serve` for its children, since another `serve` may rewrite the file.
LISTENING_VARIABLE = "STUDIO_LISTENING_URL"

_ASSISTANT_SCHEMES = ("claude", "cursor", "vscode", "vscode-insiders", "windsurf", "zed")
_BROWSER_SCHEMES = frozenset(
    {"about", "blob", "data", "file", "ftp", "http", "https", "javascript", "vbscript"}
)


def text(name: str) -> str:
    return os.environ.get(name, "").strip()


def number(name: str, default: int, lowest: int = 1) -> int:
    value = text(name) or str(default)
    if not value.isdecimal() or int(value) < lowest:
        wanted = "a whole number" + " above zero" * bool(lowest)
        raise ImproperlyConfigured(f"{name} must be {wanted}, not {value!r}.")
    return int(value)


def folder(path: Path) -> Path:
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(
            f"Cannot create {path}: {error.strerror}. Set STUDIO_DATA_DIR to a writable folder."
        ) from None
    return path


def data_dir() -> Path:
    chosen = text("STUDIO_DATA_DIR") or platformdirs.user_data_dir("scope-studio")
    path = folder(Path(chosen).expanduser().resolve())
    # The folder may be a volume that another user owns. Make each new file private instead.
    os.umask(0o077)
    if path.stat().st_mode & 0o077:
        with suppress(PermissionError):
            path.chmod(0o700)
    return path


def secret_key(data: Path) -> str:
    if given := text("STUDIO_SECRET_KEY"):
        if len(given) < 32:
            raise ImproperlyConfigured("STUDIO_SECRET_KEY must be at least 32 characters long.")
        return given
    path = data / SECRET_FILE
    if not path.exists():
        # Creating a hard link is atomic, so two processes that start at once get the same secret.
        with tempfile.NamedTemporaryFile("w", dir=data) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(48))
            draft.flush()
            os.fsync(draft.fileno())
            path.hardlink_to(draft.name)
    return path.read_text().strip()


def public_url() -> str:
    value = text("STUDIO_URL")
    if value and not (origin_of(value) and urlsplit(value).path.rstrip("/") in ("", "/mcp")):
        raise ImproperlyConfigured(
            "STUDIO_URL must be a scheme and a host with no path, like https://studio.example.com."
        )
    return origin_of(value)


def last_listened_url(data: Path) -> str:
    path = data / LAST_URL_FILE
    remembered = path.exists() and path.read_text().strip()
    return text(LISTENING_VARIABLE) or remembered or "http://127.0.0.1:8000"


def origins(name: str, default: str) -> frozenset[str]:
    values = os.environ.get(name, default).replace(",", " ").split()
    for value in values:
        if not origin_of(value):
            raise ImproperlyConfigured(
                f"{name}: {value!r} is not an origin like https://claude.ai."
            )
    return frozenset(map(origin_of, values))


def networks(name: str) -> list[ipaddress.IPv4Network | ipaddress.IPv6Network]:
    try:
        return [ipaddress.ip_network(v, strict=False) for v in text(name).replace(",", " ").split()]
    except ValueError as error:
        raise ImproperlyConfigured(f"{name}: {error}.") from None


def domains(name: str) -> frozenset[str]:
    values = [value.removeprefix("@") for value in text(name).lower().replace(",", " ").split()]
    for value in values:
        if not re.fullmatch(r"[\w-]+(\.[\w-]+)+", value):
            raise ImproperlyConfigured(f"{name}: {value!r} is not a domain like example.com.")
    return frozenset(values)


def redirect_schemes() -> frozenset[str]:
    added = text("STUDIO_REDIRECT_SCHEMES").lower().replace(",", " ").split()
    if unsafe := _BROWSER_SCHEMES.intersection(added):
        raise ImproperlyConfigured(f"STUDIO_REDIRECT_SCHEMES may not hold {min(unsafe)}.")
    return frozenset((*_ASSISTANT_SCHEMES, *added))


def database(data: Path) -> dict[str, Any]:
    url = text("DATABASE_URL")
    if not url:
        return {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": data / DATABASE_FILE,
            "CONN_MAX_AGE": None,
            "OPTIONS": {
                # Writers queue for the lock up front instead of failing halfway.
                "transaction_mode": "IMMEDIATE",
                "timeout": 20,
                "init_command": "PRAGMA journal_mode=WAL; PRAGMA temp_store=MEMORY",
            },
        }
    if not url.startswith(("postgres://", "postgresql://")):
        raise ImproperlyConfigured("DATABASE_URL must start with postgresql://, or be left unset.")
    try:
        config: dict[str, Any] = dict(dj_database_url.parse(url, conn_health_checks=True))
    except ValueError:
        raise ImproperlyConfigured(
            "DATABASE_URL is not a valid URL. Percent-encode special characters in the password."
        ) from None
    _require_extra("psycopg_pool", "postgres", "DATABASE_URL")
    pool = {"min_size": 1, "max_size": 16, "timeout": 5, "reconnect_timeout": 5}
    # A database that has vanished from the network must be an error, not a hang.
    patience = {"connect_timeout": 5, "tcp_user_timeout": 15_000}
    config["OPTIONS"] = {"pool": pool, **patience, **config.get("OPTIONS", {})}
    return config


def _require_extra(module: str, extra: str, variable: str) -> None:
    if find_spec(module) is None:
        raise ImproperlyConfigured(f"{variable} needs the {extra} extra: pip install '.[{extra}]'")


def ca_file(name: str) -> str:
    path = text(name) and str(Path(text(name)).expanduser().resolve())
    try:
        if path:
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(path)
    except OSError:
        raise ImproperlyConfigured(f"{name}: {path} is not a readable PEM certificate.") from None
    # Make the path absolute for child processes, which start in another folder.
    os.environ[name] = path
    return path


def accept_plain_socks_proxies() -> None:
    """Rewrites socks:// proxy variables as SOCKS 5 URLs.

    Desktops use that spelling, and HTTP libraries refuse it.
    """
    for name, value in os.environ.items():
        if name.lower().endswith("_proxy") and value.startswith("socks://"):
            os.environ[name] = value.replace("socks", "socks5", 1)


def redis_url(trusted: str) -> str:
    url = text("REDIS_URL")
    if url and not url.startswith(("redis://", "rediss://")):
        raise ImproperlyConfigured("REDIS_URL must start with redis:// or rediss://.")
    if url:
        _require_extra("redis", "redis", "REDIS_URL")
    if not url.startswith("rediss://"):
        return url
    # These go in the URL, which every Redis client reads. Without them the broker accepts any
    # certificate.
    checks = {"ssl_cert_reqs": "required", "ssl_check_hostname": "true"}
    checks |= {"ssl_ca_certs": trusted} if trusted else {}
    address, _, query = url.partition("?")
    return f"{address}?{urlencode(checks | dict(parse_qsl(query)))}"


def storage(data: Path) -> dict[str, Any]:
    url = urlsplit(text("STUDIO_STORAGE_URL") or (data / FILES_FOLDER).as_uri())
    if url.scheme in ("", "file") and url.path.startswith("/") and not url.netloc:
        return {
            "BACKEND": "django.core.files.storage.FileSystemStorage",
            "OPTIONS": {"location": unquote(url.path), "file_permissions_mode": 0o600},
        }
    if url.scheme != "s3" or not url.netloc or "@" in url.netloc:
        raise ImproperlyConfigured(
            "STUDIO_STORAGE_URL must be like s3://bucket/prefix or file:///shared/folder."
        )
    _require_extra("storages", "s3", "STUDIO_STORAGE_URL")
    return {
        "BACKEND": "studio.core.s3.Storage",
        "OPTIONS": {"bucket_name": url.netloc, "location": url.path.strip("/")},
    }


def choice(name: str, *allowed: str) -> str:
    """Returns the variable's value, which must be one of `allowed`. The first is the default."""
    value = text(name).lower() or allowed[0]
    if value not in allowed:
        raise ImproperlyConfigured(f"{name} must be {' or '.join(allowed)}, not {value!r}.")
    return value


def mail() -> dict[str, Any]:
    url = text("STUDIO_EMAIL_URL")
    if not url:
        return {}
    scheme, _, rest = url.partition("://")
    if scheme not in ("smtp", "smtps", "submission"):
        raise ImproperlyConfigured(
            "STUDIO_EMAIL_URL must start with smtp://, smtps:// or submission://."
        )
    # dj-email-url reads smtps as STARTTLS. Everywhere else it means TLS from the first byte.
    config = dict(dj_email_url.parse(f"smtp://{rest}" if scheme == "smtps" else url))
    if scheme == "smtps":
        port = urlsplit(url).port or 465
        config |= {"EMAIL_USE_SSL": True, "EMAIL_USE_TLS": False, "EMAIL_PORT": port}
    return config | {"EMAIL_BACKEND": "studio.core.smtp.EmailBackend"}


def identity_providers() -> list[dict[str, Any]]:
    issuer, client_id = text("STUDIO_OIDC_ISSUER"), text("STUDIO_OIDC_CLIENT_ID")
    if not issuer:
        return []
    if not origin_of(issuer) or not client_id:
        raise ImproperlyConfigured(
            "Single sign-on needs a URL in STUDIO_OIDC_ISSUER, and STUDIO_OIDC_CLIENT_ID."
        )
    return [
        {
            "provider_id": "sso",
            "name": text("STUDIO_OIDC_NAME") or "single sign-on",
            "client_id": client_id,
            "secret": text("STUDIO_OIDC_CLIENT_SECRET"),
            "settings": {
                "server_url": issuer.rstrip("/"),
                "scope": [
                    "openid",
                    "profile",
                    "email",
                    *text("STUDIO_OIDC_EXTRA_SCOPES").replace(",", " ").split(),
                ],
            },
        }
    ]
