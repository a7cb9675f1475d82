"""Approves an OAuth connection."""

from dataclasses import asdict
from datetime import datetime

from django.db import transaction

from studio.access import registry
from studio.accounts.models import User
from studio.accounts.permissions import Actor, Permission
from studio.activity.events import record
from studio.credentials.limits import Limits, loosened
from studio.credentials.models import LONGEST_NAME, Credential, CredentialKind, new_id
from studio.credentials.write_guards import lock_owner, require_allowed_rate, require_within_ceiling
from studio.errors import Outdated, Refusal
from studio.flows import limit_checks
from studio.ledger import balances, budgets
from studio.oauth import protocol
from studio.oauth.authorization import AuthorizationRequest, with_query
from studio.oauth.models import Client, Connection


def check_approval(actor: Actor, owner: User, limits: Limits, earlier: Credential | None) -> Limits:
    """Returns the checked limits, or raises what `approve` would for them. It changes nothing."""
    actor.require(Permission.EDIT_CREDENTIALS, owner.pk)
    before = earlier.limits if earlier else Limits()
    limits = limit_checks.checked(limits, before)
    if "rate_limit" in loosened(limits, before):
        require_allowed_rate(actor, limits)
    require_within_ceiling(owner, limits)
    return limits


@transaction.atomic
def approve(
    actor: Actor,
    owner: User,
    request: AuthorizationRequest,
    limits: Limits,
    earlier: Credential | None,
    expires_at: datetime | None = None,
    tools_as_of: int | None = None,
) -> str:
    """Makes a new connection, and returns where to send the person.

    `earlier` is the connection that the person was shown. The two share one budget, or an
    assistant could lift its cap by asking to connect again.
    """
    actor.require(Permission.EDIT_CREDENTIALS, owner.pk)
    owner = lock_owner(owner)
    limits = check_approval(actor, owner, limits, earlier)
    if request.earlier_connection(owner) != earlier:
        raise Outdated
    client = request.client
    # Also waits for a block that is under way, which would otherwise miss this connection.
    if not Client.objects.filter(pk=client.pk, blocked=False).update(ever_approved=True):
        raise Refusal("An admin has blocked this client.")
    credential = Credential.objects.create(
        id=new_id(CredentialKind.CONNECTION),
        kind=CredentialKind.CONNECTION,
        owner=owner,
        name=client.label[:LONGEST_NAME],
        expires_at=expires_at,
        tools_as_of=registry.stored_version() if tools_as_of is None else tools_as_of,
        **asdict(limits),
    )
    if earlier and earlier.budget is not None:
        balances.lock(owner.pk)
        budgets.share(earlier.pk, credential.pk)
    Connection.objects.create(credential=credential, client=client, returns_to=request.returns_to)
    summary = f"Approved “{credential.name}” with {limits.describe()}"
    record(actor, "connection.approved", credential.pk, summary, owner.pk)
    headers, _, _ = protocol.server().create_authorization_response(
        request.checked_uri, scopes=list(limits.scopes), credentials={"credential": credential}
    )
    return with_query(headers["Location"], iss=request.issuer)
