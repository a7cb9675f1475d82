"""Counts the files that each person has stored, and holds them to their quota."""

from django.db import transaction
from django.db.models import F, QuerySet, Subquery

from studio.accounts.models import Policy
from studio.errors import Refusal
from studio.generations import files
from studio.generations.models import GenerationFile, StorageUse
from studio.reasons import Reason


def add(owner_id: int, size: int) -> None:
    """Counts a file, even beyond the quota. Call it in the transaction that names the file."""
    if size:
        StorageUse.objects.filter(pk=owner_id).update(bytes=F("bytes") + size)


def require_room(owner_id: int, size: int) -> None:
    """Refuses new work, or an input of this size, for a person who is out of space."""
    quota = Subquery(Policy.objects.values("storage_quota_mb"))
    used, quota_mb = StorageUse.objects.values_list("bytes", quota).get(pk=owner_id)
    if quota_mb is not None and used + size >= quota_mb * 2**20:
        raise Refusal(
            f"This account's storage quota of {quota_mb:,} MiB has no room for this. Its owner can "
            "delete generations in the dashboard, or an admin can raise the quota.",
            reason=Reason.STORAGE,
        )


def remove(stored: QuerySet[GenerationFile]) -> None:
    """Deletes the files, then frees their space. Safe to repeat, and to run twice at once."""
    columns = ("pk", "generation__owner_id", "size", "name", "preview_name")
    for pk, owner_id, size, *names in list(stored.values_list(*columns)):
        files.discard(*names)
        with transaction.atomic():
            if GenerationFile.objects.filter(pk=pk).delete()[0]:
                add(owner_id, -size)
