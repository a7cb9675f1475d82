"""Keys with a past, written straight into the database."""

from datetime import timedelta

from django.utils import timezone

from studio.activity.models import ANY_REQUEST, Use
from studio.credentials.models import Credential, new_id


def days(count):
    return timezone.now() + timedelta(days=count)


def key(person, name, used_days_ago=None, **columns):
    pk = person.key(name=name).credential.pk
    Credential.objects.filter(pk=pk).update(**columns)
    if used_days_ago is not None:
        use(pk, days(-used_days_ago))
    return pk


def use(pk, at):
    Use.objects.create(
        credential_id=pk, name=ANY_REQUEST, day=at.date(), count=1, first_at=at, last_at=at
    )


def many_keys(person, count, name):
    return Credential.objects.bulk_create(
        Credential(id=new_id("key"), kind="key", owner=person.user, name=name, scopes=("read",))
        for _ in range(count)
    )
