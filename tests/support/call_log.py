"""Waits for the call log, which is written in batches."""

from studio.activity.models import Call
from tests.support.installation import until


def logged(assistant, count):
    calls = Call.objects.filter(credential_id=assistant.credential.pk).order_by("at")
    until(lambda: calls.count() >= count)
    return list(calls)
