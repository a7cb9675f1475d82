"""What can spend, what is refused most, what is stuck, and whether a worker is alive."""

from datetime import timedelta

from django.db.models import Q, Sum
from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone

from studio.access import registry
from studio.access.spenders import able_to_spend
from studio.activity.models import RefusalTally
from studio.core import mail
from studio.credentials.models import Credential
from studio.dashboard.console.destinations import with_last_attempt
from studio.dashboard.console.servers import standings
from studio.dashboard.pages import Request
from studio.generations import catalog
from studio.generations.models import Generation, Status, Worker
from studio.ledger.models import DailySpend
from studio.reasons import Reason

# Counting stops here, so that the page costs the same at any size.
COUNTED_UP_TO = 1000
_STUCK_AFTER = timedelta(minutes=5)
_TOP = 6


def status(request: Request) -> HttpResponse:
    now = timezone.now()
    week = {"day__range": (now.date() - timedelta(days=6), now.date())}
    spenders = able_to_spend(registry.current())
    spending = DailySpend.objects.filter(**week, credits__gt=0).values_list("spender")
    spent = list(spending.annotate(total=Sum("credits")).order_by("-total")[:_TOP])
    refusals = RefusalTally.objects.filter(**week).values_list("credential_id", "name")
    refused = list(refusals.annotate(total=Sum("count")).order_by("-total")[:_TOP])
    named = Credential.objects.select_related("owner").in_bulk(row[0] for row in (*spent, *refused))
    stuck = Generation.objects.filter(
        Q(status=Status.QUEUED, created_at__lt=now - _STUCK_AFTER)
        | Q(status=Status.PROCESSING, lease_until__lt=now)
    )
    listings = catalog.everything()
    context = {
        "servers": [each for each in standings() if each.server.problem or each.to_review],
        "counted_up_to": COUNTED_UP_TO,
        "spender_count": spenders[:COUNTED_UP_TO].count(),
        "unbudgeted_count": spenders.filter(budget=None)[:COUNTED_UP_TO].count(),
        "waiting_count": Generation.objects.filter(status=Status.QUEUED).count(),
        "paused_count": Credential.objects.paused()[:COUNTED_UP_TO].count(),
        "mail_failure": mail.last_failure(),
        "workers": list(Worker.alive()),
        "spent": [(named[spender], total) for spender, total in spent],
        "refused": [(named.get(pk), Reason(why).explanation, total) for pk, why, total in refused],
        "stuck": stuck.select_related("owner").defer("prompt").order_by("created_at")[:10],
        "broken": [each for each in listings if each.model.enabled and each.problem],
        "down": [each for each in listings if each.outage],
        "undelivered": [each for each in with_last_attempt() if each.last_problem],
    }
    return render(request, "console/status.html", context)
