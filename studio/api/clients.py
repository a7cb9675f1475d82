"""The OAuth clients that people approve: registering, changing, pinning and blocking them."""

from typing import Annotated, Any

from ninja import Path, Query, Router
from pydantic import BaseModel, Field

from studio.accounts.permissions import Actor
from studio.api import lookups
from studio.api.authentication import Request
from studio.api.errors import Rejected, about
from studio.api.fields import Input, Reasoned, optional
from studio.api.paging import Page, Paging, page_of
from studio.api.writes import Written, write
from studio.credentials.models import Credential
from studio.credentials.write_guards import clean_name
from studio.errors import Refusal
from studio.flows import revocation
from studio.oauth import clients, documents, metadata
from studio.oauth.models import Client as Row
from studio.ops.records import Record

router = Router(tags=["OAuth clients"])
_Id = Annotated[int, Path(ge=1, le=2**63 - 1)]
_Uris = list[Annotated[str, Field(max_length=2000)]]


class Client(BaseModel):
    id: int = Field(description="Names it in paths, since a client_id can be a URL.")
    client_id: str
    name: str
    origin: str = Field(description="How it came to be known, in words.")
    redirect_uris: list[str]
    confidential: bool
    blocked: bool
    pinned: bool


class ClientRegistered(Written[Client]):
    secret: str | None = Field(None, description="Of a confidential client. It is shown only once.")


class ClientFilter(Paging):
    name: str = Field("", description="A part of its name.")
    client_id: str = ""


class Registration(Input):
    redirect_uris: _Uris
    confidential: bool = optional("Whether it keeps a secret. Fixed once it is registered.")


class ClientChanges(Reasoned):
    name: str = optional()
    redirect_uris: _Uris = optional()
    blocked: bool = optional("Blocking revokes its connections. Unblocking brings none back.")
    pinned: bool = optional("False has its document fetched from its publisher again.")


class Pinning(Input):
    document: dict[str, Any] = Field(description="What its client_id URL serves.")


def _record(client: Row) -> Record:
    plain = ("id", "client_id", "name", "origin", "blocked", "pinned")
    return {field: getattr(client, field) for field in plain} | {
        "redirect_uris": client.redirect_uris.split(),
        "confidential": client.client_type == Row.CLIENT_CONFIDENTIAL,
    }


def _find(pk: int) -> Row:
    return lookups.one_of(Row.objects.filter(pk=pk), "client", pk)


def _written(before: Record | None, client: Row) -> Record:
    after = _record(_find(client.pk))
    return {"changed": after != before, "result": after}


def _metadata(name: str, redirect_uris: list[str], confidential: bool = False) -> metadata.Metadata:
    document = {
        "client_name": name,
        "redirect_uris": redirect_uris,
        "token_endpoint_auth_method": "client_secret_basic" if confidential else "none",
    }
    with about("redirect_uris"):
        return metadata.read(document)


@router.get("/clients", response=Page[Client])
def list_clients(request: Request, query: Query[ClientFilter]) -> Record:
    """Lists OAuth clients, newest first."""
    found = Row.objects.filter(name__icontains=query.name)
    found = found.filter(client_id=query.client_id) if query.client_id else found
    return page_of(found, ("-pk",), query, lambda rows: map(_record, rows))


@router.get("/clients/{id}", response=Client)
def get_client(request: Request, id: _Id) -> Record:
    """Gives one client."""
    return _record(_find(id))


@router.put("/clients/named/{name}", response=ClientRegistered)
def put_client(request: Request, name: str, body: Registration, dry_run: bool = False) -> Record:
    """Registers a client or, if an admin has registered one by this name, sets its URIs."""
    wanted = _metadata(clean_name(name), body.redirect_uris, bool(body.confidential))
    # Not one that registered itself, since anyone can do that under any name.
    named = Row.objects.filter(
        name=wanted.name,
        registration_source=Row.RegistrationSource.MANUAL,
        authorization_grant_type=Row.GRANT_AUTHORIZATION_CODE,
    )

    def change() -> Record:
        found = list(named.all())
        if not found:
            client, secret = clients.register(request.actor, wanted)
            return _written(None, client) | {"secret": None if dry_run else secret or None}
        if len(found) > 1:
            raise Rejected(409, "Several clients have that name. Rename all but one.", "name")
        before = _record(found[0])
        if body.confidential not in (None, before["confidential"]):
            raise Rejected(409, "That is fixed. Register another client.", "confidential")
        clients.change(request.actor, found[0], wanted)
        return _written(before, found[0])

    return write(change, dry_run)


def _change(actor: Actor, client: Row, body: ClientChanges) -> Record:
    before = _record(client)
    if body.given("name", "redirect_uris"):
        name = client.name if body.name is None else clean_name(body.name)
        uris = before["redirect_uris"] if body.redirect_uris is None else body.redirect_uris
        clients.change(actor, client, _metadata(name, uris))
    if body.pinned and not client.pinned:
        raise Refusal("To pin a client, send its document to pinned-documents.", field="pinned")
    if body.pinned is False:
        documents.unpin(actor, client)
    if body.blocked is not None:
        revocation.set_client_blocked(actor, client, body.blocked, body.reason)
    return _written(before, client)


@router.patch("/clients/{id}", response=Written[Client])
def change_client(request: Request, id: _Id, body: ClientChanges, dry_run: bool = False) -> Record:
    """Renames, blocks, unblocks or unpins a client, or sets its redirect URIs."""
    touched = Credential.objects.live().filter(connection__client=id)
    return write(lambda: _change(request.actor, _find(id), body), dry_run, touched)


@router.post("/pinned-documents", response=Written[Client])
def pin_document(request: Request, body: Pinning, dry_run: bool = False) -> Record:
    """Pins a client's metadata document, which is then used and never fetched."""

    def change() -> Record:
        known = Row.objects.filter(client_id=str(body.document.get("client_id"))).first()
        with about("document"):
            pinned = documents.pin(request.actor, body.document)
        return _written(_record(known) if known else None, pinned)

    return write(change, dry_run)
