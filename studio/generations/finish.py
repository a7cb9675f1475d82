"""Ends generations. Whichever ending comes first wins, and settles the hold exactly once."""

from collections.abc import Callable, Sequence
from functools import partial

from django.db import transaction
from django.db.models import Case, F, QuerySet, Value, When
from django.utils import timezone

from studio.accounts.permissions import Actor, Permission
from studio.errors import Refusal
from studio.generations import claims, quota
from studio.generations.models import (
    UNFINISHED,
    UNSTARTED,
    Generation,
    GenerationFile,
    Role,
    Status,
)
from studio.generations.permissions import Requester, require_tool
from studio.ledger import balances, holds
from studio.ledger.models import EntryKind

RESULT_LOST = (
    "The server stopped while the engine was working, so the result was lost. "
    "The request was not sent again."
)


@transaction.atomic(savepoint=False)
def _end(
    generation: Generation, status: Status, write: Callable[..., int], spent: int | None = None
) -> bool:
    """Ends it and settles its hold, if `write` finds it unfinished. Returns whether it did."""
    account, now = balances.lock(generation.owner_id), timezone.now()
    if not write(status=status, finished_at=now, parked=False):
        return False
    kind = EntryKind.SPEND if status == Status.COMPLETED else EntryKind.REFUND
    holds.settle(account, generation.pk, kind, spent)
    inputs = GenerationFile.objects.filter(generation=generation, role=Role.INPUT)
    if inputs.update(kept_since=now) and status != Status.COMPLETED:
        # Refunded work keeps no input. If storage is down now, retention deletes it later.
        transaction.on_commit(lambda: quota.remove(inputs), robust=True)
    return True


def end(
    generation: Generation, status: Status, only_if: QuerySet[Generation], **changes: object
) -> None:
    """Ends it, unless it has ended already or is no longer among `only_if`."""
    row = only_if.filter(pk=generation.pk, status__in=UNFINISHED)
    # A lapsed lease is what has the sweep stop a remote job that no worker holds.
    unheld = When(lease_until=None, remote_id__gt="", then=Value(timezone.now()))
    changes = {"lease_until": Case(unheld, default=F("lease_until")), **changes}
    _end(generation, status, partial(row.update, **changes))


def end_attempt(claimed: Generation, status: Status, **changes: object) -> bool:
    """Ends it for its worker. Returns False if it has ended already, or another worker has it."""
    return _end(claimed, status, partial(claims.write, claimed, **changes))


@transaction.atomic
def complete(claimed: Generation, outputs: Sequence[GenerationFile]) -> bool:
    """Completes it, spending only for what was delivered. Safe to repeat.

    Returns whether it now has these outputs.
    """
    spent = claimed.credits // claimed.count * min(len(outputs), claimed.count)
    finished = {"progress": 100, "lease_until": None, "credits": spent}
    row = Generation.objects.filter(pk=claimed.pk)
    # Its worker was taken for dead, and the hold refunded. The result is delivered for nothing.
    written_off = row.filter(status=Status.FAILED, error=RESULT_LOST, attempt=claimed.attempt)
    write = partial(claims.write, claimed, **finished)
    if _end(claimed, Status.COMPLETED, write, spent) or written_off.update(
        status=Status.COMPLETED, error="", **finished | {"credits": 0}
    ):
        for file in outputs:
            file.pk, file.generation, file.kept_since = None, claimed, timezone.now()
        GenerationFile.objects.bulk_create(outputs)
        quota.add(claimed.owner_id, sum(file.size for file in outputs))
        return True
    return claimed.files.filter(name=outputs[0].name).exists()


def end_all(
    generations: QuerySet[Generation], status: Status, error: str, **changes: object
) -> None:
    # By owner, so that concurrent callers lock accounts in the same order.
    for generation in generations.only("owner_id").order_by("owner_id"):
        end(generation, status, generations, error=error, **changes)


def cancel(requester: Requester, generation: Generation) -> None:
    """Cancels and refunds it, or has its engine asked to stop it. Safe to repeat.

    One that had ended keeps its status.
    """
    require_tool(requester, "cancel_generation", generation.owner_id)
    end(generation, Status.CANCELLED, Generation.objects.filter(unstoppable=False))
    askable = Generation.objects.filter(
        pk=generation.pk, status=Status.PROCESSING, may_request_cancel=True
    )
    askable.update(cancel_requested=True)
    generation.refresh_from_db(fields=["status", "credits", "cancel_requested"])
    if generation.unfinished and not generation.cancel_requested:
        raise Refusal(
            "The engine has begun this work and cannot stop it, so it can no longer be cancelled. "
            "It will finish, and its credits will be spent."
        )


def cancel_unstarted(credential_ids: Sequence[str]) -> None:
    unstarted = Generation.objects.filter(credential_id__in=credential_ids, status__in=UNSTARTED)
    end_all(unstarted, Status.CANCELLED, "Its credential was revoked.")


def delete(actor: Actor, generation: Generation) -> None:
    """Removes its files and words, and errors, which can quote them. The ledger keeps its cost."""
    actor.require(Permission.USE_GENERATIONS, generation.owner_id)
    if generation.unfinished:
        raise Refusal("Cancel this generation, or let it finish, before you delete it.")
    quota.remove(GenerationFile.objects.filter(generation=generation))
    Generation.objects.filter(pk=generation.pk).update(
        deleted=True, title="", prompt="", search_text="", options={}, error="", engine_error=""
    )
