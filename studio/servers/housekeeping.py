"""Deletes the rows that forwarding and linking no longer need."""

from datetime import timedelta

from django.utils import timezone

from studio.servers.models import Cancellation, OAuthRecord, StoredSession


def prune() -> None:
    now = timezone.now()
    Cancellation.objects.filter(at__lt=now - timedelta(minutes=1)).delete()
    OAuthRecord.objects.filter(expires_at__lt=now).delete()
    StoredSession.objects.filter(opened_at__lt=now - timedelta(days=30)).delete()
