"""Other MCP servers: adding, importing, changing and removing them."""

from datetime import datetime
from typing import Any, Literal

from django.db.models import prefetch_related_objects
from ninja import File, Query, Router, UploadedFile
from pydantic import BaseModel, Field

from studio.access import registry
from studio.accounts.permissions import Actor
from studio.api import lookups
from studio.api.authentication import Request
from studio.api.errors import Rejected, renaming
from studio.api.fields import Input, Number, optional
from studio.api.paging import Page, Paging, page_of
from studio.api.writes import Outcome, Written, write
from studio.core.crypto import digest
from studio.core.public_url import base_url
from studio.errors import Refusal
from studio.flows import impact, servers
from studio.ops import server_records
from studio.ops.records import Record
from studio.servers import config_files, locations, names
from studio.servers.models import Server as Row

router = Router(tags=["Servers"])


class ServerTool(BaseModel):
    name: str
    remote_name: str
    state: str = Field(description="new, accepted, changed, less safe, left out, gone or unusable.")
    category: str
    price: int
    flaw: str = Field(description="Why it cannot be accepted, if so.")


class DefinedTool(ServerTool):
    offered: dict[str, Any] | None = Field(description="What its server says now.")
    accepted: dict[str, Any] | None = Field(description="What assistants are shown.")


class ServerFacts(BaseModel):
    name: str
    location: str = Field(description="Its address or command, without secrets.")
    auth: str
    shared: bool
    health: str
    problem: str
    protocol: str
    scopes: list[str]
    synced_at: datetime | None
    timeout_seconds: int
    most_calls: int
    largest_reply_mb: int


class Server(ServerFacts):
    tools: list[ServerTool]


class ServerDetail(ServerFacts):
    tools: list[DefinedTool]
    digest: str = Field(description="Of the offered definitions in this reply. Accepting needs it.")


class ServerChanges(Input):
    url: str = optional("Its Streamable HTTP address. Needed to add it, and then fixed.")
    auth: Literal["shared", "personal", "oauth"] = optional("Whose account is used. Then fixed.")
    token_header: str = optional("The header in which a token goes bare. Then fixed.")
    client_id: str = optional("An OAuth client that you registered there. Then fixed.")
    secret: str = optional("Never shown again.")
    shared: bool = optional("Whether everyone uses one session.")
    timeout_seconds: Number = optional()
    most_calls: Number = optional("At once, in each web process.")
    largest_reply_mb: Number = optional()

    def settings(self) -> dict[str, Any]:
        shared = {} if self.shared is None else {"shared_session": self.shared}
        return self.given(*servers.LIMITS) | shared


class Skipped(BaseModel):
    name: str
    reason: str


class Imported(BaseModel):
    added: list[Server]
    skipped: list[Skipped]


def find(name: str) -> Row:
    """Returns a server with its tools loaded, so that all that follows sees the same ones."""
    server = lookups.one_of(Row.objects.filter(name=name.lower()), "server", name)
    prefetch_related_objects([server], "tools")
    return server


def digest_of(server: Row) -> str:
    """Covers what the server offers and not what is accepted, so accepting can be repeated."""
    offers = sorted((tool.name, tool.offered) for tool in server.tools.all() if tool.offered)
    return digest(ascii(offers))


def detail_of(server: Row) -> Record:
    tools = [
        server_records.of_tool(tool) | {"offered": tool.offered, "accepted": tool.accepted}
        for tool in server.tools.all()
    ]
    return server_records.of_server(server) | {"tools": tools, "digest": digest_of(server)}


@router.get("/servers", response=Page[Server])
def list_servers(request: Request, query: Query[Paging]) -> Record:
    """Lists servers, by name."""
    found = Row.objects.prefetch_related("tools")
    return page_of(found, ("name",), query, lambda rows: map(server_records.of_server, rows))


@router.get("/servers/{name}", response=ServerDetail)
def get_server(request: Request, name: str) -> Record:
    """Gives one server, with its tools' definitions and their digest."""
    return detail_of(find(name))


def _add(request: Request, name: str, body: ServerChanges, dry_run: bool) -> Record:
    given = body.given("secret", "token_header", "client_id")
    location = locations.of_url(body.url or "", **given)
    if dry_run:
        names.require_free(name, registry.current())
        return {"changed": True, "dry_run": True, "effects": [], "result": None}
    # Outside any transaction, since it waits for the server.
    settings = body.settings() | body.given("auth")
    servers.add(request.actor, name, location, base_url(request.get_host()), **settings)
    return {"changed": True, "result": detail_of(find(name))}


def _change(actor: Actor, name: str, body: ServerChanges) -> Record:
    server = find(name)
    location, settings = server.location, body.settings()
    fixed = {
        "url": (body.url and locations.of_url(body.url).url, location.url),
        "auth": (body.auth, server.auth),
        "token_header": (body.token_header and body.token_header.strip(), location.token_header),
        "client_id": (body.client_id and body.client_id.strip(), location.client_id),
    }
    for field, (given, stored) in fixed.items():
        if given and given != stored:
            message = f"A server's {field} never changes. Remove the server, and add it again."
            raise Rejected(409, message, field)
    secret = locations.clean_token(body.secret or "")
    secret = "" if secret == location.secret else secret
    changed = bool(secret) or any(getattr(server, n) != value for n, value in settings.items())
    servers.change(actor, server, secret, **settings)
    return {"changed": changed, "result": detail_of(find(name))}


@router.put("/servers/{name}", response=Written[ServerDetail | None])
def put_server(request: Request, name: str, body: ServerChanges, dry_run: bool = False) -> Record:
    """Adds a server and reads its tools, or changes its limits or secret.

    No tool is offered until it is accepted. A dry run of adding connects to nothing, checks only
    the name and the address, and has no result. A stdio program takes the command line.
    """
    known = Row.objects.filter(name=name.lower())
    with renaming({"shared_session": "shared"}):
        if not known.exists():
            try:
                return _add(request, name.lower(), body, dry_run)
            except Refusal as refusal:
                # An equal request may have added it while this one was reading its tools.
                if refusal.field != "name" or not known.exists():
                    raise
        return write(lambda: _change(request.actor, name, body), dry_run)


@router.delete("/servers/{name}", response=Outcome)
def delete_server(request: Request, name: str, dry_run: bool = False) -> Record:
    """Removes a server, with its secrets, everyone's links to it, and its scopes."""
    named = Row.objects.filter(name=name.lower())

    def change() -> Record:
        if server := named.first():
            servers.remove(request.actor, server)
        return {"changed": server is not None}

    known = named.first()
    return write(change, dry_run, impact.holding(known.scopes if known else ()))


@router.post("/servers/{name}/sync", response=Written[ServerDetail])
def sync_server(request: Request, name: str) -> Record:
    """Reads its tools now, as the scheduler does. If that fails, its problem says why."""
    before = find(name)
    servers.sync(request.actor, Row.objects.get(pk=before.pk))
    after = find(name)
    return {"changed": digest_of(after) != digest_of(before), "result": detail_of(after)}


@router.post("/server-imports", response=Written[Imported])
def import_servers(request: Request, file: File[UploadedFile]) -> Record:
    """Adds each HTTP server of a Claude, Cursor or VS Code configuration that can be added."""
    entries = servers.import_file(request.actor, file.read(config_files.LARGEST_FILE + 1), None)
    added = [server_records.of_server(entry.server) for entry in entries if entry.server]
    skipped = [{"name": e.label, "reason": e.skipped_because} for e in entries if not e.server]
    return {"changed": bool(added), "result": {"added": added, "skipped": skipped}}
