"""The calls that ask first. A token answers only those that its admin could answer for others."""

from collections.abc import Callable
from datetime import datetime
from typing import Literal

from ninja import Query, Router
from pydantic import BaseModel, Field

from studio.api import lookups
from studio.api.authentication import Request
from studio.api.fields import Input
from studio.api.paging import Page, Paging, page_of
from studio.api.writes import Written, write
from studio.approvals import answers, expiry
from studio.approvals.models import LONGEST_REASON, State
from studio.approvals.models import Approval as Row
from studio.ops.notice_records import of_approval
from studio.ops.records import Record

router = Router(tags=["Approvals"])
_Status = Literal["pending", "approved", "used", "denied", "lapsed", "void"]


class Approval(BaseModel):
    id: str
    status: _Status
    tool: str
    price: int
    answerer: Literal["owner", "lead"] = Field(description="With lead, a lead or an admin answers.")
    user: str
    credential_id: str
    credential_name: str
    url: str = Field(description="Of its page.")
    created_at: datetime
    expires_at: datetime
    answered_at: datetime | None
    answered_by: str
    standing_until: datetime | None = Field(description="Until then it covers its tool's calls.")
    used_at: datetime | None
    reason: str = Field(description="Of a denial, or why it is void.")


class ApprovalDetail(Approval):
    arguments: str | None = Field(
        description="As exact JSON, while it is open and this token may answer it."
    )


class ApprovalFilter(Paging):
    status: _Status | None = None
    credential: str = Field("", description="The id of a key or connection.")


class Yes(Input):
    for_an_hour: bool = Field(False, description="Also its tool's other calls, up to its price.")


class No(Input):
    reason: str = Field("", max_length=LONGEST_REASON, description="The assistant is told it.")


def _find(approval_id: str) -> Row:
    expiry.end_outdated(row := Row.objects.filter(pk=approval_id))
    return lookups.one_of(row.select_related("credential", "owner"), "approval", approval_id)


@router.get("/approvals", response=Page[Approval])
def list_approvals(request: Request, query: Query[ApprovalFilter]) -> Record:
    """Lists everyone's approvals of the last 90 days, newest first, without their arguments."""
    expiry.sweep()
    wanted = {"state": query.status, "credential_id": query.credential}
    found = Row.objects.filter(**{name: value for name, value in wanted.items() if value})
    found = found.select_related("credential", "owner").defer("encrypted_arguments")
    return page_of(found, ("-created_at", "-pk"), query, lambda rows: map(of_approval, rows))


@router.get("/approvals/{id}", response=ApprovalDetail)
def get_approval(request: Request, id: str) -> Record:
    """Gives one approval."""
    found = _find(id)
    may_read = answers.to_see(request.actor).filter(pk=id).exists()
    return of_approval(found) | {"arguments": found.arguments if may_read else None}


def _answer(approval_id: str, answer: Callable[[Row], bool], dry_run: bool) -> Record:
    def change() -> Record:
        changed = answer(_find(approval_id))
        return {"changed": changed, "result": of_approval(_find(approval_id))}

    return write(change, dry_run)


@router.post("/approvals/{id}/approve", response=Written[Approval])
def approve_call(
    request: Request, id: str, body: Yes | None = None, dry_run: bool = False
) -> Record:
    """Approves a service account's call, or one that a lead or an admin must answer."""

    def approve(found: Row) -> bool:
        for_an_hour = bool(body and body.for_an_hour)
        same_answer = (found.answered_by, found.is_standing) == (request.actor.name, for_an_hour)
        if same_answer and found.status in (State.APPROVED, State.USED):
            return False
        answers.approve(request.actor, found, for_an_hour=for_an_hour)
        return True

    return _answer(id, approve, dry_run)


@router.post("/approvals/{id}/deny", response=Written[Approval])
def deny_call(request: Request, id: str, body: No | None = None, dry_run: bool = False) -> Record:
    """Denies such a call, or takes its approval back."""

    def deny(found: Row) -> bool:
        if found.status == State.DENIED:
            return False
        answers.deny(request.actor, found, body.reason if body else "")
        return True

    return _answer(id, deny, dry_run)
