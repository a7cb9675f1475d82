"""Listing, creating, changing and removing teams."""

from django.conf import settings
from django.contrib import messages
from django.db.models import Count, Q, Sum
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from studio.accounts.models import Team, User
from studio.dashboard.forms.dialogs import Confirmation
from studio.dashboard.forms.rules import TeamForm
from studio.dashboard.pages import Request, actor_of
from studio.flows import teams
from studio.ledger.models import MemberSpend
from studio.ledger.team_caps import this_month


def listing(request: Request) -> HttpResponse:
    this_months = MemberSpend.objects.filter(month=this_month())
    used = dict(this_months.values_list("team_id").annotate(Sum("credits")))
    leads = list(User.objects.filter(is_lead=True, is_active=True).order_by("email"))
    found = Team.objects.live().annotate(size=Count("members", filter=Q(members__is_active=True)))
    rows = [
        (team, [lead.email for lead in leads if lead.team_id == team.pk], used.get(team.pk, 0))
        for team in found
    ]
    return render(request, "teams/list.html", {"section": "admin-people", "rows": rows})


def edit(request: Request, team_id: int | None = None) -> HttpResponse:
    team = Team() if team_id is None else get_object_or_404(Team.objects.live(), pk=team_id)
    form = TeamForm(request, team)
    if form.is_valid():
        with form.showing_refusals():
            form.save()
            saved = teams.find(form.cleaned_data["name"])
            messages.success(request, f"Saved {saved.name}.")
            return redirect(saved)
    context = {"form": form, "team": team, "has_groups": bool(settings.OIDC_GROUPS_CLAIM)}
    return render(request, "teams/edit.html", {"section": "admin-people", **context})


def remove(request: Request, team_id: int) -> HttpResponse:
    team = get_object_or_404(Team.objects.live(), pk=team_id)
    form = Confirmation(
        request,
        f"Remove the team {team.name}?",
        "It must have no members. What it spent stays under its name.",
        "Remove team",
        back=team.get_absolute_url(),
    )
    if form.is_valid():
        with form.showing_refusals():
            teams.remove(actor_of(request), team)
            form.back = reverse("admin-teams")
            return form.done(f"Removed the team {team.name}.")
    return form.response(section="admin-people")
