"""Who may see and answer an approval, and the answers themselves."""

from django.db import transaction
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from studio.access.tool_spec import Answerer
from studio.accounts.permissions import Actor, Forbidden, Permission
from studio.activity.events import record
from studio.activity.models import Event
from studio.approvals import expiry
from studio.approvals.models import (
    LIFETIME,
    LONGEST_REASON,
    OPEN,
    Approval,
    ApprovalQuerySet,
    State,
)
from studio.core.text import one_line
from studio.credentials.models import Credential
from studio.errors import Refusal

_GIVES_A_SECRET = ("key.issued", "key.rotated", "connection.approved")
_ENDINGS = {
    State.APPROVED: "was approved already",
    State.USED: "was approved, and its call has run",
    State.DENIED: "was denied already",
    State.LAPSED: "has lapsed",
    State.VOID: "is void",
}


def _as_owner(actor: Actor) -> Q:
    """Their own, and those of the service accounts that they look after."""
    return Q(owner__in=actor.people_for(Permission.EDIT_CREDENTIALS))


def _as_overseer(actor: Actor) -> Q:
    others = actor.people_for(Permission.ANSWER_APPROVALS).exclude(pk=actor.user_id or 0)
    # Whoever was given a service account's secret could have made the call themselves.
    email = actor.user.email if actor.user else ""
    by_them = Q(actor=email) | Q(actor__endswith=f" of {email}")
    given = Event.objects.filter(
        by_them, subject=OuterRef("credential_id"), action__in=_GIVES_A_SECRET
    )
    return Q(~Exists(given), answerer=Answerer.LEAD, owner__in=others)


def to_approve(actor: Actor) -> ApprovalQuerySet:
    """Returns the approvals to which it may say yes."""
    own = _as_owner(actor) & Q(answerer=Answerer.OWNER)
    return Approval.objects.filter(own | _as_overseer(actor))


def to_see(actor: Actor) -> ApprovalQuerySet:
    """Returns those whose arguments it may read, and which it may deny. An owner always may."""
    return Approval.objects.filter(_as_owner(actor) | _as_overseer(actor))


def _lock(approval: Approval, allowed: ApprovalQuerySet) -> Approval:
    row = Approval.objects.filter(pk=approval.pk)
    if not allowed.filter(pk=approval.pk).exists():
        raise Forbidden(Permission.ANSWER_APPROVALS)
    # Its credential first, as the call that would use it does.
    Credential.objects.select_for_update(no_key=True).get(pk=approval.credential_id)
    expiry.end_outdated(row)
    return row.select_related("credential").select_for_update(of=["self"]).get()


def _too_late(approval: Approval) -> Refusal:
    words = f"This approval {_ENDINGS[State(approval.status)]}. {approval.reason}"
    return Refusal(words.strip())


def _record(actor: Actor, approval: Approval, verb: str, what: str) -> None:
    summary = f"{verb} {what} by “{approval.credential.name}” ({approval.pk})"
    record(actor, f"approval.{verb.lower()}", approval.credential_id, summary, approval.owner_id)


@transaction.atomic
def approve(actor: Actor, approval: Approval, *, for_an_hour: bool = False) -> None:
    """Lets its call run once. For an hour, it covers every call of its tool up to its price."""
    approval, now = _lock(approval, to_approve(actor)), timezone.now()
    if approval.status != State.PENDING:
        raise _too_late(approval)
    answer = {"state": State.APPROVED, "answered_at": now, "answered_by": actor.name}
    standing_until = now + LIFETIME if for_an_hour else None
    Approval.objects.filter(pk=approval.pk).update(**answer, standing_until=standing_until)
    if for_an_hour:
        covered = {
            "tool": approval.tool,
            "answerer": approval.answerer,
            "price__lte": approval.price,
        }
        Approval.objects.pending().filter(credential=approval.credential, **covered).update(
            **answer
        )
    what = "an hour of calls" if for_an_hour else "one call"
    _record(actor, approval, "Approved", f"{what} of {approval.tool}")


@transaction.atomic
def deny(actor: Actor, approval: Approval, reason: str = "") -> None:
    """Says no, or takes back a yes that has not run or still stands. The assistant hears why."""
    approval = _lock(approval, to_see(actor))
    row, reason = Approval.objects.filter(pk=approval.pk), one_line(reason)
    if len(reason) > LONGEST_REASON:
        raise Refusal(f"A reason has at most {LONGEST_REASON} characters.", field="reason")
    if not (approval.status in OPEN or approval.is_standing):
        raise _too_late(approval)
    if approval.is_standing:
        # The others that it approved, and that have yet to run, go with it.
        along = Approval.objects.filter(
            credential=approval.credential, answered_at=approval.answered_at
        )
        expiry.void(along.exclude(pk=approval.pk), "Its approval was taken back.")
    if approval.status in OPEN:
        answer = {"answered_at": timezone.now(), "answered_by": actor.name, "reason": reason}
        # So that the assistant hears it, however late it came.
        row.end(State.DENIED, **answer, expires_at=timezone.now() + LIFETIME)
        _record(actor, approval, "Denied", f"a call of {approval.tool}")
    else:
        row.update(standing_until=None, in_play=False)
        _record(actor, approval, "Ended", f"the hour of calls of {approval.tool}")
