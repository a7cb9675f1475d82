"""Finds a person's generations. Another account's id is the same as one that does not exist."""

from uuid import UUID

from django.db.models import Q, QuerySet

from studio.errors import Refusal
from studio.generations.models import Generation
from studio.reasons import Reason


class NotFound(Refusal):
    def __init__(self) -> None:
        super().__init__("No such generation. Check the generationId.", reason=Reason.NOT_FOUND)


def owned_by(owner_id: int) -> QuerySet[Generation]:
    return Generation.objects.filter(owner_id=owner_id, deleted=False)


def find(owner_id: int, generation_id: UUID) -> Generation:
    if found := owned_by(owner_id).filter(pk=generation_id).first():
        return found
    raise NotFound


def newest_first(owner_id: int, after: UUID | None = None) -> QuerySet[Generation]:
    """Returns a person's generations after that one, which may have been deleted since."""
    generations = owned_by(owner_id).order_by("-created_at", "-id")
    if after is None:
        return generations
    last = Generation.objects.filter(owner_id=owner_id, pk=after).only("created_at").first()
    if last is None:
        raise Refusal("That cursor is not known here. Leave it out to start again.")
    return generations.filter(
        Q(created_at__lt=last.created_at) | Q(pk__lt=after), created_at__lte=last.created_at
    )
