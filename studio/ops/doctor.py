"""The checks behind `studio doctor`. Each failure names its fix."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from django.conf import settings
from django.core.cache import cache
from django.db import connection

from studio.accounts.permissions import COMMAND_LINE
from studio.core import mail, outbound, public_url
from studio.errors import Refusal
from studio.flows import servers
from studio.generations import catalog, files, queue
from studio.generations.models import Worker
from studio.ops import installation
from studio.servers.models import Server


@dataclass
class Finding:
    check: str
    ok: bool
    detail: str


def _public_url() -> str:
    url = public_url.base_url()
    with outbound.http_client(url, timeout=5) as http:
        document = http.get(f"{url}/.well-known/oauth-protected-resource").json()
    if document["resource"] != f"{url}/mcp":
        raise Refusal(f"The server at {url} has another STUDIO_URL. Give both the same one.")
    if not (url.startswith("https://") or public_url.is_loopback(url)):
        raise Refusal(f"Keys cross the network in clear at {url}. Use https in STUDIO_URL.")
    return url + (
        "" if public_url.hosted_assistants_can_reach() else " (for local assistants only)"
    )


def _database() -> str:
    installation.prepare()
    return connection.display_name


def _broker() -> str:
    with queue.app().connection_for_write() as broker:
        broker.ensure_connection(max_retries=0)
    if settings.REDIS_URL:
        return "Redis"
    (settings.QUEUE_DIR / "probe").touch()
    return "the embedded queue"


def _cache() -> str:
    cache.set("doctor", "probe", 10)
    if cache.get("doctor") != "probe":
        raise Refusal("It did not keep a value, so sign-ins are not throttled. Is it full?")
    return "Redis" if settings.REDIS_URL else "in the database"


def _mail() -> str:
    if not mail.enabled():
        return "none is set, so admins pass links on by hand"
    mail.require_reachable()
    return "the mail server answers and accepts our sign-in"


def _worker() -> str:
    if not (alive := Worker.alive().count()):
        raise Refusal("No worker is running. Start `studio serve` or `studio worker`.")
    return f"{alive} running"


def _storage() -> str:
    with files.scratch() as folder:
        (folder / "probe").write_bytes(b"probe")
        name = files.store(folder / "probe", "txt")
        stored = b"".join(files.chunks(name))
        files.discard(name)
    if stored != b"probe":
        raise Refusal("A stored file came back changed. Check STUDIO_STORAGE_URL.")
    return "a file was written, read and deleted"


def _engine(listing: catalog.Listing) -> str:
    if listing.problem:
        raise Refusal(f"{listing.problem} Or turn the model off.")
    return listing.engine.probe(listing.model)


def _server(server: Server) -> str:
    servers.sync(COMMAND_LINE, server)
    server.refresh_from_db()
    if server.problem:
        raise Refusal(server.problem)
    return "it lists its tools" if server.synced_at else "it waits for an admin to link an account"


def _try(name: str, check: Callable[[], str], fix: str) -> Finding:
    try:
        return Finding(name, True, check())
    except Exception as error:
        if outbound.is_bad_certificate(error):
            return Finding(name, False, outbound.BAD_CERTIFICATE)
        if isinstance(error, files.StorageUnavailable):
            return Finding(name, False, fix)
        if isinstance(error, mail.NotSent):
            return Finding(name, False, f"{error} {fix}")
        if isinstance(error, Refusal):
            return Finding(name, False, str(error))
        # Only its kind: the text of a connection error can hold a password.
        return Finding(name, False, f"{type(error).__name__}. {fix}")


def run() -> list[Finding]:
    url = public_url.base_url()
    database = _try("database", _database, "Start the database, or correct DATABASE_URL.")
    findings = [
        _try("public URL", _public_url, f"Start `studio serve`, or correct STUDIO_URL ({url})."),
        database,
        _try("broker", _broker, "Start Redis, or correct REDIS_URL or STUDIO_DATA_DIR."),
        _try("storage", _storage, "Make STUDIO_DATA_DIR and STUDIO_STORAGE_URL writable."),
    ]
    if database.ok:
        findings.append(_try("cache", _cache, "Start Redis, or correct REDIS_URL."))
        findings.append(_try("mail", _mail, "Check STUDIO_EMAIL_URL."))
        findings.append(_try("worker", _worker, "Check the database."))
        for listing in catalog.everything():
            # Speech is an extra, so an installation without it is whole.
            if listing.model.enabled and not (listing.model.pk == "speech" and listing.problem):
                fix = "Correct its address on the Models page."
                findings.append(_try(f"model {listing.model.pk}", partial(_engine, listing), fix))
        for server in Server.objects.all():
            fix = "See its page under Servers."
            findings.append(_try(f"server {server.name}", partial(_server, server), fix))
    return findings
