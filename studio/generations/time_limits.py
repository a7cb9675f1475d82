"""What a model's time limit means for a job that a hosted engine has, and may not stop."""

from datetime import datetime, timedelta

from django.utils import timezone

from studio.generations.models import MediaModel, Status

# For the engine to say what became of a job that it was asked to stop, and to hand over its result.
_GRACE = timedelta(minutes=10)


def explanation(model: MediaModel) -> str:
    return f"It ran past the model's time limit of {model.time_limit} seconds."


def is_overdue(model: MediaModel, sent_at: datetime | None) -> bool:
    return sent_at is None or timezone.now() > sent_at + timedelta(seconds=model.time_limit)


def is_given_up(model: MediaModel, sent_at: datetime | None) -> bool:
    return is_overdue(model, sent_at and sent_at + _GRACE)


def ending_once_stopped(model: MediaModel, sent_at: datetime | None) -> tuple[Status, str]:
    """Returns the status and the error of a job that was asked to stop, and has."""
    overdue = is_overdue(model, sent_at)
    return (Status.FAILED, explanation(model)) if overdue else (Status.CANCELLED, "")
