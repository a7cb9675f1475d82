"""Counts the files that each person has stored, and holds them to their quota."""

from typing import NamedTuple
from uuid import UUID

from django.db import transaction
from django.db.models import F, Subquery

from studio.accounts.models import Policy
from studio.errors import Refusal
from studio.generations import files
from studio.generations.models import Generation, StorageUse
from studio.reasons import Reason


class Part(NamedTuple):
    """The columns for one of the two things that a generation stores."""

    files: tuple[str, ...]
    size: str


INPUT = Part(("input_file",), "input_bytes")
OUTPUT = Part(("output_file", "preview_file"), "output_bytes")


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


def remove(generation_id: UUID, part: Part) -> None:
    """Deletes the files, then frees their space. Safe to repeat, and to run twice at once."""
    row = Generation.objects.filter(pk=generation_id).exclude(**{part.files[0]: ""})
    for owner_id, size, *names in row.values_list("owner_id", part.size, *part.files):
        files.discard(*names)
        with transaction.atomic():
            if row.update(**dict.fromkeys(part.files, "")):
                add(owner_id, -size)
