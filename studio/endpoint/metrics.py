"""`/metrics`: Prometheus metrics for a scraper with STUDIO_METRICS_TOKEN. Off if that is unset."""

from collections.abc import Iterator

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db.models import Count, Min
from django.http import Http404, HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.crypto import constant_time_compare
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import GaugeMetricFamily

from studio.activity import metrics
from studio.generations.models import UNFINISHED, Generation, Status, Worker


class _Work:
    """Collects the queue and worker gauges from the database, so every machine reports the same."""

    def collect(self) -> Iterator[GaugeMetricFamily]:
        unfinished = Generation.objects.filter(status__in=UNFINISHED)
        counts = dict(unfinished.values_list("status").annotate(Count("pk")))
        gauge = GaugeMetricFamily("studio_generations", "Unfinished ones.", labels=["status"])
        for status in UNFINISHED:
            gauge.add_metric([status.value], counts.get(status, 0))
        yield gauge
        oldest = unfinished.filter(status=Status.QUEUED).aggregate(at=Min("created_at"))["at"]
        waited = (timezone.now() - oldest).total_seconds() if oldest else 0
        yield GaugeMetricFamily("studio_oldest_queued_seconds", "Its age.", waited)
        yield GaugeMetricFamily("studio_workers", "Workers alive.", Worker.alive().count())


@login_not_required
def scrape(request: HttpRequest) -> HttpResponse:
    if not settings.METRICS_TOKEN:
        raise Http404
    sent = request.headers.get("Authorization", "")
    if not constant_time_compare(sent, f"Bearer {settings.METRICS_TOKEN}"):
        return HttpResponse(status=401, headers={"WWW-Authenticate": "Bearer"})
    body = generate_latest(metrics.registry()) + generate_latest(_Work())
    return HttpResponse(body, CONTENT_TYPE_LATEST)
