"""Stops a restored backup from repeating the past: old credentials, sessions and remote jobs."""

from pathlib import Path

from django.conf import settings
from django.contrib.sessions.models import Session

from studio.accounts.permissions import COMMAND_LINE
from studio.approvals import expiry
from studio.approvals.models import Approval
from studio.credentials.models import ApiToken, Credential, PausedBy
from studio.flows import api_tokens, pausing
from studio.generations.catalog import BUILT_IN
from studio.generations.finish import end_all
from studio.generations.models import UNFINISHED, Generation, MediaModel, Status


def _marker() -> Path:
    return Path(settings.DATA_DIR, "restored")


def set_due(due: bool) -> None:
    """Sets or clears a marker file, by which the next command finishes an interrupted restore."""
    if due:
        _marker().touch()
    else:
        _marker().unlink(missing_ok=True)


def apply_if_due() -> None:
    if not _marker().exists():
        return
    # Kept apart from the restore's own, so that lifting those does not lift an earlier doubt.
    reason = "It was already paused in the backup that was restored."
    pausing.pause(COMMAND_LINE, Credential.objects.paused().ids(), PausedBy.ADMIN, reason)
    reason = "It may have been revoked since the backup was made."
    pausing.pause(COMMAND_LINE, Credential.objects.live().ids(), PausedBy.RESTORE, reason)
    api_tokens.revoke_all(COMMAND_LINE, ApiToken.objects.all(), reason)
    expiry.void(Approval.objects.all(), "A backup was restored, and its call may have run since.")
    Session.objects.all().delete()
    local = MediaModel.objects.filter(engine__in=BUILT_IN).values("pk")
    end_all(
        Generation.objects.filter(status__in=UNFINISHED).exclude(model_id__in=local),
        Status.FAILED,
        "A backup was restored, and the engine may have done this work since. "
        "The request was not sent again.",
        # Nor is the engine told to stop it, since the old machine may still be waiting for it.
        lease_until=None,
    )
    set_due(False)
