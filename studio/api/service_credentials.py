"""Issues and edits the keys and OAuth clients of service accounts, and never a person's."""

from collections.abc import Callable

from ninja import Router
from pydantic import Field

from studio.access import registry
from studio.access.decision import is_new_to
from studio.access.preview import tools_to_offer
from studio.accounts.models import User
from studio.accounts.permissions import Actor, Permission
from studio.api import lookups
from studio.api.authentication import Request
from studio.api.credentials import Credential, change_one
from studio.api.errors import Rejected, renaming
from studio.api.fields import Input, Names, Number, optional
from studio.api.limits import LimitChanges
from studio.api.writes import Written, write
from studio.core.fields import folded
from studio.credentials.limits import Limits
from studio.credentials.models import Credential as Row
from studio.credentials.models import CredentialKind
from studio.credentials.principal import as_edited
from studio.credentials.write_guards import clean_name
from studio.errors import Outdated
from studio.flows import credential_edits, keys, limit_checks, service_clients
from studio.ops.credential_records import of_credential
from studio.ops.records import Record

router = Router(tags=["Service accounts"])


class Wanted(LimitChanges):
    scopes: Names
    expires_in_days: Number = optional("Only when it is issued. By default 90.")


class Issued(Written[Credential]):
    secret: str | None = Field(None, description="The key or client secret. It is shown only once.")


class Rotation(Input):
    overlap_hours: Number = Field(default=0, description="How long the old secret still works.")
    fragment: str = optional("If given, it is rotated only while this is its fragment.")


class NewName(Input):
    name: str


class ChosenTools(Input):
    tools: Names = Field(description="Those of its tools_on_offer to add. The rest are declined.")


def _require_service(actor: Actor, owner: User) -> None:
    """Asks what the flows will, since a request that changes nothing reaches none of them."""
    if not actor.may(Permission.EDIT_CREDENTIALS, owner.pk):
        raise Rejected(403, "A token issues and edits credentials only for service accounts.")


def _put(
    actor: Actor,
    account: str,
    name: str,
    kind: CredentialKind,
    body: Wanted,
    issue: Callable[[User, Limits], tuple[Row, str]],
    dry_run: bool,
) -> Record:
    def change() -> Record:
        owner = lookups.person(account)
        _require_service(actor, owner)
        live = Row.objects.live().filter(owner=owner, kind=kind)
        named = list(live.filter(folded_name=folded(clean_name(name))))
        if len(named) > 1:
            raise Rejected(409, "Several have that name. Rename or revoke all but one.", "name")
        if not named:
            issued, secret = issue(owner, body.applied_to(Limits()))
            shown = None if dry_run else secret
            return {"changed": True, "result": of_credential(issued), "secret": shown}
        before = of_credential(named[0])
        credential_edits.narrow(actor, named[0], body.applied_to(named[0].limits))
        after = of_credential(named[0])
        return {"changed": after != before, "result": after}

    with renaming({"days": "expires_in_days"}):
        return write(change, dry_run, lookups.live_credentials_of(account))


@router.put("/people/{account}/keys/{name}", response=Issued)
def put_key(
    request: Request, account: str, name: str, body: Wanted, dry_run: bool = False
) -> Record:
    """Issues a key, unless a live one has this name. That one is narrowed to what is given."""

    def issue(owner: User, limits: Limits) -> tuple[Row, str]:
        return keys.issue(request.actor, owner, name, limits, body.expires_in_days)

    return _put(request.actor, account, name, CredentialKind.KEY, body, issue, dry_run)


@router.put("/people/{account}/clients/{name}", response=Issued)
def put_service_client(
    request: Request, account: str, name: str, body: Wanted, dry_run: bool = False
) -> Record:
    """Registers an OAuth client for client credentials, in the same way as a key is issued."""

    def issue(owner: User, limits: Limits) -> tuple[Row, str]:
        made = service_clients.register(request.actor, owner, name, limits, body.expires_in_days)
        return made.credential, made.secret

    return _put(request.actor, account, name, CredentialKind.CONNECTION, body, issue, dry_run)


def _edit(actor: Actor, credential_id: str, flow: Callable[[Row], object], dry_run: bool) -> Record:
    _require_service(actor, lookups.credential(credential_id).owner)
    return change_one(credential_id, flow, dry_run)


@router.post("/credentials/{id}/rotate", response=Issued)
def rotate_key(
    request: Request, id: str, body: Rotation | None = None, dry_run: bool = False
) -> Record:
    """Gives a key a new secret and a new lifetime. Send its fragment to make a retry safe."""
    wanted, shown = body or Rotation(), dict[str, str]()

    def rotate(found: Row) -> bool:
        if wanted.fragment not in (None, found.fragment):
            raise Outdated
        shown["secret"] = keys.rotate(request.actor, found, wanted.overlap_hours).key
        return True

    reply = _edit(request.actor, id, rotate, dry_run)
    return reply if dry_run else reply | shown


@router.post("/credentials/{id}/end-overlap", response=Written[Credential])
def end_overlap(request: Request, id: str, dry_run: bool = False) -> Record:
    """Ends the secrets that a rotation left working."""

    def end(found: Row) -> bool:
        overlapping = keys.previous_secrets(found).exists()
        keys.end_overlap(request.actor, found)
        return overlapping

    return _edit(request.actor, id, end, dry_run)


@router.post("/credentials/{id}/rename", response=Written[Credential])
def rename_credential(request: Request, id: str, body: NewName, dry_run: bool = False) -> Record:
    """Gives a service account's credential another name."""
    actor = request.actor
    return _edit(actor, id, lambda found: credential_edits.rename(actor, found, body.name), dry_run)


@router.post("/credentials/{id}/add-tools", response=Written[Credential])
def add_new_tools(request: Request, id: str, body: ChosenTools, dry_run: bool = False) -> Record:
    """Adds tools that are newer than the credential. It is the one edit that widens."""

    def add(found: Row) -> bool:
        shown, principal = registry.current(), as_edited(found, found.limits)
        offered = [tool.name for tool in tools_to_offer(shown, principal)]
        # What it has already is passed over, so that the request can be repeated.
        held = [
            name
            for name, tool in shown.tools.items()
            if tool.scope in found.scopes
            and not is_new_to(principal, tool)
            and (found.tools is None or name in found.tools)
        ]
        asked = limit_checks.known_names(body.tools, [*offered, *held], "tools")
        chosen = [name for name in asked if name in offered]
        if not offered or (asked and not chosen):
            return False
        credential_edits.add_new_tools(request.actor, found, shown, chosen)
        return True

    return _edit(request.actor, id, add, dry_run)
