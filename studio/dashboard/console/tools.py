"""Reviewing a server's definitions, and one tool: its settings, and who can call it."""

from typing import Any

from django.contrib import messages
from django.db.models import Max
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize

from studio.access import registry
from studio.access.decision import asking_for
from studio.access.tool_spec import ToolSpec
from studio.accounts.models import Policy, User
from studio.activity import usage
from studio.credentials.models import Credential
from studio.credentials.principal import principal_of
from studio.dashboard.console.servers import find_server
from studio.dashboard.forms.asking import ToolApprovalForm
from studio.dashboard.forms.servers import ReviewForm, ToolForm
from studio.dashboard.pages import Request, page_of
from studio.flows import impact
from studio.servers import differences
from studio.servers.models import ServerTool

_CALLERS_A_PAGE = 50


def _for_review(tool: ServerTool) -> dict[str, Any]:
    return {
        "tool": tool,
        "lines": differences.between(tool.accepted, tool.offered),
        "has_invisible": differences.has_invisible(tool.offered),
    }


def review(request: Request, server_name: str) -> HttpResponse:
    server = find_server(server_name)
    form = ReviewForm(request, server)
    if form.is_valid():
        with form.showing_refusals():
            form.save()
            count = len(form.cleaned_data["tools"])
            messages.success(request, f"Accepted {count:,} tool{pluralize(count)}.")
            return redirect(server)
    order = ("less safe", "changed", "new")
    pending = sorted(form.pending, key=lambda tool: order.index(tool.state))
    context = {
        "form": form,
        "server": server,
        "pending": [_for_review(tool) for tool in pending],
        "ticked": set(form["tools"].value() or ()),
        "has_new": any(tool.state == "new" for tool in pending),
        "in_default": set(server.scopes) <= set(Policy.current().default_ceiling),
    }
    return render(request, "servers/review.html", context)


def _callers(request: Request, tool: ToolSpec) -> dict[str, Any]:
    """Returns the credentials with the tool's scope: first those that can call it, by last use."""
    verdicts = impact.verdicts_on(tool)
    used = dict(
        usage.recent_uses_of([tool.name]).values_list("credential_id").annotate(Max("last_at"))
    )
    ids = sorted(
        verdicts,
        key=lambda pk: (bool(verdicts[pk]), -used[pk].timestamp() if pk in used else 0, pk),
    )
    page = page_of(request, ids, _CALLERS_A_PAGE)
    found = Credential.objects.select_related("owner").in_bulk(page.rows)
    return {
        "page": page,
        "callers": [
            (found[pk], verdicts[pk], asking_for(principal_of(found[pk]), tool), used.get(pk))
            for pk in page.rows
        ],
        "can_call": sum(denial is None for denial in verdicts.values()),
        "could_issue": User.objects.filter(is_active=True, ceiling__contains=tool.scope).count(),
    }


def detail(request: Request, tool_name: str) -> HttpResponse:
    stored = ServerTool.objects.select_related("server").filter(name=tool_name).first()
    spec = registry.current().tools.get(tool_name)
    if not (found := stored or spec):
        raise Http404
    form = ToolForm(request, stored) if stored else ToolApprovalForm(request, tool_name)
    if form.is_valid():
        with form.showing_refusals():
            form.save()
            messages.success(request, f"Saved {tool_name}.")
            return redirect("admin-tool", tool_name)
    context = {
        "section": "admin-servers",
        "name": tool_name,
        "form": form,
        "spec": spec,
        "definition": "\n".join(differences.lines_of(found.definition)),
        **(_for_review(stored) if stored else {}),
        **(_callers(request, spec) if spec else {}),
    }
    return render(request, "servers/tool.html", context)
