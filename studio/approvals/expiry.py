"""Ends the approvals that have lapsed, or no longer hold because something has changed."""

from collections.abc import Iterable
from datetime import timedelta

import orjson
from django.db.models import Q
from django.utils import timezone

from studio.access import registry
from studio.access.decision import NO_NARROWING, asking_for, decide
from studio.access.registry import Registry
from studio.access.tool_spec import ToolSpec
from studio.approvals.models import OPEN, Approval, ApprovalQuerySet, State
from studio.core.crypto import digest
from studio.credentials.models import Credential
from studio.credentials.principal import Principal, principals_of

KEPT_FOR = timedelta(days=90)
PRICE_ROSE = "The price has risen."
DEFINITION_CHANGED = "The tool's definition has changed."


def definition_digest(tool: ToolSpec) -> str:
    return digest(tool.scope + orjson.dumps(tool.definition).decode())


def void(approvals: ApprovalQuerySet, reason: str) -> None:
    """Voids those that are open, and stops the others from standing for more calls."""
    in_play = approvals.in_play()
    in_play.filter(state__in=OPEN).end(State.VOID, reason=reason)
    in_play.update(in_play=False, standing_until=None)


def void_for_credentials(ids: Iterable[str], reason: str) -> None:
    void(Approval.objects.filter(credential_id__in=ids), reason)


def void_for_tools(names: Iterable[str]) -> None:
    """For tools that their server has changed, though assistants still see the accepted text."""
    void(Approval.objects.filter(tool__in=names), DEFINITION_CHANGED)


def lapse(approvals: ApprovalQuerySet) -> None:
    now, in_play = timezone.now(), approvals.in_play()
    in_play.filter(state__in=OPEN, expires_at__lte=now).update(
        state=State.LAPSED, encrypted_arguments=""
    )
    in_play.exclude(Q(state__in=OPEN) | Q(standing_until__gt=now)).update(in_play=False)


def why_void(approval: Approval, principal: Principal, tools: Registry) -> str:
    """Makes the decision again, and returns what has changed since it was asked, or ""."""
    if principal.ended and principal.ended.startswith("paused"):
        return ""
    if (tool := tools.tools.get(approval.tool)) is None:
        return "The tool is no longer offered."
    if denial := decide(principal, NO_NARROWING, tool):
        return denial.message
    if definition_digest(tool) != approval.definition_digest:
        return DEFINITION_CHANGED
    if tool.price > approval.price:
        return PRICE_ROSE
    asking = asking_for(principal, tool)
    needed = asking.answerer_at(approval.price) if asking else None
    if needed is None:
        return "The call no longer needs an approval."
    return "" if needed == approval.answerer else "Someone else must now answer."


def end_outdated(approvals: ApprovalQuerySet) -> None:
    """Brings these up to date. It writes nothing unless one has ended."""
    in_play = list(approvals.in_play().defer("encrypted_arguments"))
    if not in_play:
        return
    if any(
        each.status != each.state or not (each.state in OPEN or each.is_standing)
        for each in in_play
    ):
        lapse(approvals)
    askers = Credential.objects.filter(pk__in={each.credential_id for each in in_play})
    principals = {each.credential_id: each for each in principals_of(askers)}
    tools = registry.current()
    for approval in in_play:
        if reason := why_void(approval, principals[approval.credential_id], tools):
            void(Approval.objects.filter(pk=approval.pk), reason[:300])


def sweep() -> None:
    end_outdated(Approval.objects.all())


def prune() -> None:
    Approval.objects.filter(created_at__lt=timezone.now() - KEPT_FOR).delete()
