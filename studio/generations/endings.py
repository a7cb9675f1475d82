"""Ends generations. Whichever ending comes first wins, and settles the hold exactly once."""

from collections.abc import Callable, Sequence
from functools import partial

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from studio.errors import Refusal
from studio.generations import claims, files
from studio.generations.models import UNFINISHED, UNSTARTED, Generation, Status
from studio.ledger import book
from studio.ledger.models import Kind


@transaction.atomic
def _end(generation: Generation, status: Status, write: Callable[..., int]) -> bool:
    """`write` changes the row only if it is unfinished, and says whether it did."""
    account = book.lock(generation.owner_id)
    if not write(status=status, finished_at=timezone.now()):
        return False
    book.settle(account, generation.pk, Kind.SPEND if status == Status.COMPLETED else Kind.REFUND)
    return True


def end(
    generation: Generation, status: Status, only_if: QuerySet[Generation], **changes: object
) -> None:
    """Does nothing if it has ended already, or is no longer among `only_if`."""
    row = only_if.filter(pk=generation.pk, status__in=UNFINISHED)
    _end(generation, status, partial(row.update, **changes))


def end_attempt(claimed: Generation, status: Status, **changes: object) -> bool:
    """For the worker that runs it. False if it has ended already, or another worker has it."""
    return _end(claimed, status, partial(claims.write, claimed, **changes))


def end_all(generations: QuerySet[Generation], status: Status, error: str) -> None:
    # By owner, so that concurrent callers lock accounts in the same order.
    for generation in generations.only("owner_id").order_by("owner_id"):
        end(generation, status, generations, error=error)


def cancel(generation: Generation) -> None:
    """Safe to repeat. A generation that had ended keeps its status."""
    end(generation, Status.CANCELLED, Generation.objects.filter(unstoppable=False))
    generation.refresh_from_db(fields=["status"])
    if generation.unfinished:
        raise Refusal(
            "The engine has begun this work and cannot stop it, so it can no longer be cancelled. "
            "It will finish, and its credits will be spent."
        )


def cancel_unstarted(credential_ids: Sequence[str]) -> None:
    unstarted = Generation.objects.filter(credential_id__in=credential_ids, status__in=UNSTARTED)
    end_all(unstarted, Status.CANCELLED, "Its credential was revoked.")


def delete(generation: Generation) -> None:
    """Removes the prompt and the files. What it cost stays in the ledger."""
    if generation.unfinished:
        raise Refusal("Cancel this generation, or let it finish, before you delete it.")
    files.discard(generation.input_file, generation.output_file, generation.preview_file)
    Generation.objects.filter(pk=generation.pk).update(
        deleted=True, prompt="", options={}, input_file="", output_file="", preview_file=""
    )
