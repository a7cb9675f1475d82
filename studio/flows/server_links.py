"""Links and unlinks a person's own account at a server."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.db import transaction
from django.utils import timezone

from studio.accounts.models import User
from studio.accounts.permissions import Actor, Permission
from studio.activity.events import record
from studio.core.crypto import digest
from studio.credentials.models import KeySecret
from studio.credentials.write_guards import lock_owner
from studio.errors import Outdated, Refusal
from studio.servers import links, locations
from studio.servers.failures import ServerFailure, Unauthorized
from studio.servers.models import Auth, Link, Server, link_id

# The OAuth client and the HTTP client are imported late, as in `flows.servers`.


def _require_auth(server: Server, auth: Auth) -> None:
    if server.auth != auth:
        raise Refusal(f"That is not how an account at {server.name} is linked.")


def _note_linked(actor: Actor, server: Server, owner: User) -> None:
    Link.objects.filter(pk=link_id(server.pk, owner.pk)).update(linked_at=timezone.now())
    # Its tools may have waited for an account with which to read them.
    Server.objects.filter(pk=server.pk).update(sync_due_at=timezone.now())
    record(actor, "link.created", server.name, f"Linked an account at {server.name}", owner.pk)


def link_token(actor: Actor, owner: User, server: Server, token: str) -> str:
    """Stores a token unless the server refuses it. Returns why it could not be tried, if so."""
    actor.require(Permission.LINK_ACCOUNTS, owner.pk)
    from studio.servers import reading

    _require_auth(server, Auth.PERSONAL)
    if not (token := locations.clean_token(token, "token")):
        raise Refusal("Paste a token.", field="token")
    if KeySecret.objects.filter(pk=digest(token)).exists():
        message = f"That key is for this Scope Studio. Paste a token from {server.name}."
        raise Refusal(message, field="token")
    untried = ""
    try:
        reading.read_with_token(server, token)
    except Unauthorized:
        raise Refusal(f"{server.name} refused that token.", field="token") from None
    except ServerFailure as failure:
        untried = str(failure)
    with transaction.atomic():
        lock_owner(owner)
        if not Server.objects.filter(pk=server.pk).exists():
            raise Outdated
        Link(
            link_id(server.pk, owner.pk), server=server, owner=owner, secret={"token": token}
        ).save()
        links.note_linked_servers(owner.pk)
        _note_linked(actor, server, owner)
    return untried


@contextmanager
def _oauth_refusals(server: Server) -> Iterator[None]:
    from mcp.client.oauth import OAuthError

    from studio.servers.oauth_client import as_failure

    _require_auth(server, Auth.OAUTH)
    try:
        yield
    except OAuthError as error:
        cause = server.location.without_secrets(as_failure(error).cause)
        if error.reason == "access_denied":
            cause = "It was not allowed there."
        raise Refusal(f"No account at {server.name} was linked. {cause}") from None


def start_oauth(actor: Actor, owner: User, server: Server, base_url: str) -> str:
    """Returns where the person signs in. Only they can finish, and not after a reset."""
    actor.require(Permission.LINK_ACCOUNTS, owner.pk)
    from studio.servers.oauth_client import auth_for

    earlier = Link.objects.filter(server=server, owner=owner).first()
    with _oauth_refusals(server):
        starting = auth_for(server, owner.pk, base_url).start_authorization(
            session_id=owner.salt, additional_scopes=earlier.wanted_scopes if earlier else ()
        )
        return asyncio.run(starting).url


def finish_oauth(actor: Actor, owner: User, server: Server, base_url: str, path: str) -> None:
    """Takes the path and query to which the browser came back. Doing it twice is harmless."""
    actor.require(Permission.LINK_ACCOUNTS, owner.pk)
    from studio.servers.oauth_client import app_for

    with _oauth_refusals(server):
        finishing = app_for(server, owner.pk, base_url).finish_authorization(
            base_url + path, user_id=str(owner.pk), session_id=owner.salt
        )
        if not asyncio.run(finishing).repeated:
            _note_linked(actor, server, owner)


def unlink(actor: Actor, owner: User, server: Server) -> None:
    """Deletes their token or grant. The server is asked to revoke a grant, but need not answer."""
    actor.require(Permission.LINK_ACCOUNTS, owner.pk)
    if not Link.objects.filter(server=server, owner=owner).exists():
        return
    if server.auth == Auth.OAUTH:
        from studio.servers.oauth_client import auth_for

        with suppress(Refusal), _oauth_refusals(server):
            asyncio.run(auth_for(server, owner.pk).delete_tokens())
    with transaction.atomic():
        lock_owner(owner)
        links.delete_links(owner.pk, server=server)
        summary = f"Unlinked the account at {server.name}"
        record(actor, "link.deleted", server.name, summary, owner.pk)
