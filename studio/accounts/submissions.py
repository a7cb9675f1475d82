"""Records each form submission, so that a duplicate is not acted on."""

import time
from datetime import timedelta

from django.conf import settings
from django.db import IntegrityError, close_old_connections, transaction
from django.utils import timezone

from studio.accounts.models import Submission
from studio.core import crypto

# How long a duplicate gets the first response. After that it is only told that it is a duplicate.
RESPONSE_KEPT_FOR = timedelta(minutes=2)
_POLL_SECONDS = 0.1


def _row_id(fingerprint: str) -> str:
    return crypto.derived_key(f"submission id:{fingerprint}").hex()


def claim(fingerprint: str) -> bool:
    """Claims a submission.

    Returns True if it is new or was refused before, and so should be run.
    """
    row_id = _row_id(fingerprint)
    try:
        with transaction.atomic():
            Submission.objects.create(id=row_id)
    except IntegrityError:
        refused = Submission.objects.filter(pk=row_id, state=Submission.State.REFUSED)
        return bool(refused.update(state=Submission.State.RUNNING, at=timezone.now(), response=""))
    return True


def finish(fingerprint: str, response: str, *, refused: bool) -> None:
    Submission.objects.filter(pk=_row_id(fingerprint)).update(
        state=Submission.State.REFUSED if refused else Submission.State.DONE,
        at=timezone.now(),
        response=crypto.encrypt(response, f"submission:{fingerprint}"),
    )


def first_response(fingerprint: str) -> str:
    """Waits for and returns the first submission's response, or "" if it expired or never came."""
    row = Submission.objects.filter(pk=_row_id(fingerprint))
    while recent := row.filter(at__gt=timezone.now() - RESPONSE_KEPT_FOR).first():
        if recent.response:
            return crypto.decrypt(recent.response, f"submission:{fingerprint}")
        # Release the pooled connection while waiting, since the first request may need it.
        close_old_connections()
        time.sleep(_POLL_SECONDS)
    return ""


def prune() -> None:
    """Clears expired responses, and deletes submissions that are older than any session."""
    now = timezone.now()
    old = Submission.objects.filter(at__lt=now - RESPONSE_KEPT_FOR)
    old.filter(state=Submission.State.REFUSED).delete()
    old.filter(at__lt=now - timedelta(seconds=settings.SESSION_COOKIE_AGE)).delete()
    old.exclude(response="").update(response="")
