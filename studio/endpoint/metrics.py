"""`/metrics`: Prometheus metrics for a scraper with STUDIO_METRICS_TOKEN. Off if that is unset."""

from collections import Counter
from collections.abc import Iterator

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db.models import Count, Min, Sum
from django.http import Http404, HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.crypto import constant_time_compare
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from studio.accounts.models import Team
from studio.activity import metrics
from studio.generations import catalog
from studio.generations.models import UNFINISHED, Generation, Status, Worker
from studio.ledger import spend_totals
from studio.ledger.models import TOOL_CALL_NOTE, SpendTotal
from studio.servers.models import Server


class _Work:
    """Collects the queue, spending and health from the database, so all machines agree."""

    def collect(self) -> Iterator[Metric]:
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
        yield from _spending()
        yield from _health()


def _spending() -> Iterator[Metric]:
    spent = CounterMetricFamily(
        "studio_credits_spent", "By the team at the time, and model or tool.", labels=["team", "on"]
    )
    teams = dict(Team.objects.values_list("pk", "name"))
    months = SpendTotal.objects.filter(split=spend_totals.ITEM, period=spend_totals.MONTH)
    # Added up by name, since a removed team may have a namesake.
    sums: Counter[tuple[str, str]] = Counter()
    for team_id, note, credits in months.values_list("team_id", "key").annotate(Sum("credits")):
        sums[teams.get(team_id, ""), note.removeprefix(TOOL_CALL_NOTE)] += credits
    for labels, credits in sums.items():
        spent.add_metric(labels, credits)
    yield spent


def _health() -> Iterator[Metric]:
    failed = CounterMetricFamily("studio_generations_failed", "By model.", labels=["model"])
    failures = Generation.objects.filter(status=Status.FAILED).values_list("model_id")
    for model_id, count in failures.annotate(count=Count("*")):
        failed.add_metric([model_id], count)
    yield failed
    engines = GaugeMetricFamily("studio_engine_up", "For each model that is on.", labels=["model"])
    for listing in catalog.everything():
        if listing.model.enabled:
            engines.add_metric([listing.model.pk], listing.available and not listing.outage)
    yield engines
    servers = GaugeMetricFamily("studio_server_up", "At its last reading.", labels=["server"])
    for server in Server.objects.defer("stored_location"):
        servers.add_metric([server.name], server.health == "healthy")
    yield servers


@login_not_required
def scrape(request: HttpRequest) -> HttpResponse:
    if not settings.METRICS_TOKEN:
        raise Http404
    sent = request.headers.get("Authorization", "")
    if not constant_time_compare(sent, f"Bearer {settings.METRICS_TOKEN}"):
        return HttpResponse(status=401, headers={"WWW-Authenticate": "Bearer"})
    body = generate_latest(metrics.registry()) + generate_latest(_Work())
    return HttpResponse(body, CONTENT_TYPE_LATEST)
