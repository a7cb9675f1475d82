"""A team's page, for its leads and for admins."""

from collections.abc import Mapping

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from studio.accounts import rules
from studio.accounts.models import Policy, Team
from studio.credentials.models import Credential
from studio.dashboard.forms.rules import LABELS
from studio.dashboard.pages import Request, actor_of, page_of
from studio.dashboard.views.credentials import for_listing
from studio.ledger import team_caps


def in_words(
    in_force: Mapping[str, rules.Rule], sources: Mapping[str, str]
) -> list[tuple[str, ...]]:
    """Returns rows for `parts/rules.html`. `sources` gives the tag for a level, if it has one."""
    return [
        (LABELS[name], rules.in_words(name, value), sources.get(source, ""))
        for name, (value, source) in in_force.items()
    ]


@require_safe
def detail(request: Request, team_id: int) -> HttpResponse:
    if not (request.user.is_admin or actor_of(request).led_team_id == team_id):
        raise Http404
    team = get_object_or_404(Team.objects.live(), pk=team_id)
    credentials = Credential.objects.filter(owner__team=team)
    members = team.members.filter(is_active=True).select_related("account")
    context = {
        "section": "admin-people" if request.user.is_admin else "team",
        "team": team,
        "members": members.order_by("-is_lead", "is_service", "email"),
        "used": team_caps.used(team.pk),
        "live_count": credentials.live().count(),
        "rules": in_words(rules.inherited(team, Policy.current()), {"default": "Default"}),
        "page": page_of(request, for_listing(credentials)),
    }
    return render(request, "teams/detail.html", context)
