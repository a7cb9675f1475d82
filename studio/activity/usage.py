"""Queries on the daily tallies: how and when a credential was used."""

from collections.abc import Iterable
from datetime import date, datetime, timedelta

from django.db.models import OuterRef, QuerySet, Subquery, Sum
from django.utils import timezone

from studio.activity.models import ANY_REQUEST, Call, RefusalTally, Use

WINDOW_DAYS = 30


def window_start() -> date:
    return timezone.now().date() - timedelta(days=WINDOW_DAYS)


def _newest_first(credential_id: object, name: str) -> QuerySet[Use]:
    return Use.objects.filter(credential_id=credential_id, name=name).order_by("-day")


def last_use(credential_id: str, name: str = ANY_REQUEST) -> datetime | None:
    return _newest_first(credential_id, name).values_list("last_at", flat=True).first()


def first_use(credential_id: str) -> datetime | None:
    return _newest_first(credential_id, ANY_REQUEST).values_list("first_at", flat=True).last()


def last_use_of_row() -> Subquery:
    """Returns a subquery for the time of last use, with which to annotate credentials."""
    return Subquery(_newest_first(OuterRef("pk"), ANY_REQUEST).values("last_at")[:1])


def last_refusal(credential_id: str) -> RefusalTally | None:
    return RefusalTally.objects.filter(credential_id=credential_id).order_by("last_at").last()


def last_refused_address(refusal: RefusalTally) -> str:
    """Returns where the latest logged request with that refusal came from."""
    calls = Call.objects.filter(
        credential_id=refusal.credential_id,
        at__range=(refusal.first_at, refusal.last_at),
        reason=refusal.name,
    )
    return calls.order_by("at").values_list("address", flat=True).last() or ""


def recent_uses(credential_id: str) -> dict[str, int]:
    recent = Use.objects.filter(credential_id=credential_id, day__gte=window_start())
    return dict(recent.values_list("name").annotate(Sum("count")))


def recent_uses_of(tools: Iterable[str]) -> QuerySet[Use]:
    """Returns every credential's tallies of these tools, within the window."""
    return Use.objects.filter(name__in=list(tools), day__gte=window_start())


def calls_by_day(credential_id: str) -> dict[date, int]:
    recent = _newest_first(credential_id, ANY_REQUEST).filter(day__gte=window_start())
    return dict(recent.values_list("day", "count"))


def refusals_by_day(credential_id: str) -> dict[date, int]:
    recent = RefusalTally.objects.filter(credential_id=credential_id, day__gte=window_start())
    return dict(recent.values_list("day").annotate(Sum("count")))
