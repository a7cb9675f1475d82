"""Takes a call that asks first: makes its approval, or uses the one that it has."""

from dataclasses import dataclass
from datetime import timedelta
from enum import Enum, auto
from typing import NamedTuple

from django.db import transaction
from django.db.models import Value
from django.db.models.functions import Least
from django.utils import timezone

from studio.access.tool_spec import Answerer, ToolSpec
from studio.accounts.models import User
from studio.approvals import expiry
from studio.approvals.arguments import Exact
from studio.approvals.models import LIFETIME, OPEN, Approval, ApprovalQuerySet, State
from studio.credentials.models import Credential, new_id
from studio.credentials.principal import Principal
from studio.errors import Refusal
from studio.notifications import audiences
from studio.notifications.kinds import Kind
from studio.notifications.outbox import Message, notify
from studio.reasons import Reason

MOST_PENDING = 10
# A request that follows an unanswered one within this time gets no notice of its own.
FOLDED_WITHIN = timedelta(minutes=10)
# From when the assistant first hears a denial. After it, the same call may ask again.
DENIAL_STANDS_FOR = timedelta(minutes=5)


@dataclass(frozen=True)
class Request:
    principal: Principal
    tool: ToolSpec
    arguments: Exact
    price: int
    answerer: Answerer


class Step(Enum):
    ASKED = auto()
    WAIT = auto()
    RUN = auto()
    # Denied, lapsed, void, or used by another repeat.
    STOP = auto()


class Outcome(NamedTuple):
    step: Step
    approval: Approval


def _audience(owner: User, approval: Approval) -> list[int]:
    """The owner hears of it even if a lead answers, since they can deny what they did not want."""
    if approval.answerer == Answerer.OWNER:
        return audiences.caretakers(owner)
    # A service account's lead may hold its key, and then cannot answer.
    return [
        owner.pk,
        *audiences.overseers(owner),
        *(audiences.admins() if owner.is_service else ()),
    ]


def _announce(approval: Approval, pending: ApprovalQuerySet) -> None:
    credential, owner = approval.credential, approval.credential.owner
    recent = pending.filter(
        answerer=approval.answerer, created_at__gt=timezone.now() - FOLDED_WITHIN
    )
    first = recent.order_by("created_at").values_list("pk", flat=True).first()
    cost = f"It costs {approval.price:,} credit{'s' * (approval.price != 1)}. " * bool(
        approval.price
    )
    notify(
        Message(
            Kind.APPROVAL_REQUESTED,
            f"“{credential.name}” of {owner.email} asks to call {approval.tool}",
            f"{cost}Nothing runs until it is approved, and it lapses in an hour.",
            approval.get_absolute_url(),
            about=owner,
            to=_audience(owner, approval),
            facts={"approval": approval.pk, "credential": credential.pk, "tool": approval.tool},
            once=f"approval:{first}",
        )
    )


def _ask(request: Request, credential: Credential, own: ApprovalQuerySet) -> Approval:
    if own.pending().count() >= MOST_PENDING:
        raise Refusal(
            f"This credential has {MOST_PENDING} calls waiting for an approval already, so this "
            "one was not asked, and nothing ran. Stop, and tell the user to answer those first.",
            reason=Reason.NOT_APPROVED,
        )
    approval = Approval(
        id=new_id("ask"),
        credential=credential,
        owner_id=credential.owner_id,
        tool=request.tool.name,
        definition_digest=expiry.definition_digest(request.tool),
        call_digest=request.arguments.digest,
        price=request.price,
        answerer=request.answerer,
        expires_at=timezone.now() + LIFETIME,
    )
    approval.arguments = request.arguments.text.decode()
    approval.save(force_insert=True)
    _announce(approval, own.pending())
    return approval


def _covers(approval: Approval, request: Request) -> bool:
    return (
        request.price <= approval.price
        and Answerer(approval.answerer).suffices_for(request.answerer)
        and approval.definition_digest == expiry.definition_digest(request.tool)
    )


def _follow(approval: Approval, request: Request) -> Outcome:
    """Returns what the approval of this very call leads to, and uses it if that is to run."""
    row, now = Approval.objects.filter(pk=approval.pk), timezone.now()
    if approval.status in OPEN and not _covers(approval, request):
        risen = request.price > approval.price
        expiry.void(row, expiry.PRICE_ROSE if risen else expiry.DEFINITION_CHANGED)
    elif approval.status == State.PENDING:
        return Outcome(Step.WAIT, approval)
    elif approval.status == State.APPROVED:
        used = {"state": State.USED, "used_at": now, "encrypted_arguments": ""}
        # Conditional, since a lapse or a change of the tool does not lock the credential.
        if row.filter(state=State.APPROVED).update(**used, in_play=approval.is_standing):
            return Outcome(Step.RUN, approval)
    elif approval.status == State.DENIED:
        row.update(expires_at=Least("expires_at", Value(now + DENIAL_STANDS_FOR)))
    return Outcome(Step.STOP, row.get())


@transaction.atomic
def advance(request: Request, waited_for: str | None = None) -> Outcome:
    """Moves a call on by one step. The lock on its credential makes an approval run only once.

    A call that has waited is bound to the approval that it waited for, and never asks anew.
    """
    credentials = Credential.objects.select_related("owner")
    credential = credentials.select_for_update(no_key=True, of=["self"]).get(
        pk=request.principal.credential_id
    )
    if ended := credential.ended:
        raise Refusal(f"{ended.explanation}.", reason=ended)
    own = Approval.objects.filter(credential=credential).defer("encrypted_arguments")
    expiry.end_outdated(own)
    if waited_for:
        return _follow(own.get(pk=waited_for), request)
    same_call = own.filter(call_digest=request.arguments.digest, expires_at__gt=timezone.now())
    earlier = same_call.filter(state__in=(*OPEN, State.DENIED)).order_by("created_at").last()
    if earlier and (outcome := _follow(earlier, request)).approval.state != State.VOID:
        return outcome
    for approval in own.in_play().filter(tool=request.tool.name):
        if approval.is_standing and _covers(approval, request):
            return Outcome(Step.RUN, approval)
    return Outcome(Step.ASKED, _ask(request, credential, own))


def answerer_of_earlier(credential_id: str, arguments: Exact) -> Answerer | None:
    """Returns who approved this very call, if it has run before."""
    same = Approval.objects.filter(credential_id=credential_id, call_digest=arguments.digest)
    used = same.filter(state=State.USED).values_list("answerer", flat=True).first()
    return Answerer(used) if used else None
