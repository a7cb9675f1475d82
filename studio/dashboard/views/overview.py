"""The first page: a checklist until the first generation, and then how things stand."""

from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import render

from studio.access import registry
from studio.activity.models import Call, Use
from studio.credentials.models import Credential, CredentialKind, PausedBy
from studio.dashboard.pages import Request
from studio.dashboard.views.activity import named
from studio.dashboard.views.credentials import recent_leaks, with_last_use, with_new_tools
from studio.dashboard.views.gallery import cards_of
from studio.flows import keys
from studio.generations import queries
from studio.generations.models import Worker
from studio.ledger.models import Account


def overview(request: Request) -> HttpResponse:
    mine = Credential.objects.filter(owner=request.user)
    server_tools = [tool.name for tools in registry.current().groups.values() for tool in tools]
    uses = Use.objects.filter(credential_id__in=mine.values("pk"))
    steps = {
        "credential": mine.exists(),
        "call": uses.exists(),
        # Someone who uses a server's tools has got going too.
        "generation": queries.owned_by(request.user.pk).exclude(credential=None).exists()
        or uses.filter(name__in=server_tools).exists(),
    }
    checklist = {"steps": steps, "done": str(sum(steps.values()))}
    if request.htmx:
        if request.GET.get("seen") == checklist["done"]:
            return HttpResponse(status=204)
        return render(request, "overview/checklist.html", checklist)
    # A key that ends early because of a leak has its own notice.
    expiring = with_last_use(mine.expiring()).filter(Q(newest_secret_leaked=False))
    context = {
        **checklist,
        "account": Account.objects.get(owner=request.user),
        "key_count": mine.active().filter(kind=CredentialKind.KEY).count(),
        "connection_count": mine.active().filter(kind=CredentialKind.CONNECTION).count(),
        "paused": mine.paused().exclude(paused_by=PausedBy.OWNER).order_by("-paused_at")[:5],
        "with_new_tools": with_new_tools(mine)[:5],
        "may_issue_keys": not keys.why_no_own_keys(request.user),
        "leaks": recent_leaks(mine),
        "expiring": expiring.order_by("expires_at")[:5],
        "worker_alive": Worker.alive().exists(),
        "generations": cards_of(request)[:4],
        "calls": named(Call.objects.filter(owner=request.user)).order_by("-at")[:6],
    }
    return render(request, "overview/page.html", context)
