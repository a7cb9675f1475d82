"""What was spent: a person's own, a lead's team's, or for an admin anyone's."""

from datetime import date, timedelta
from typing import Any

from django import forms
from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from studio.accounts.models import Team
from studio.accounts.permissions import Permission
from studio.activity.export import CONTENT_TYPES
from studio.dashboard.charts import Chart
from studio.dashboard.forms.base import Form, day_field, offer
from studio.dashboard.pages import Request, actor_of, page_of
from studio.ledger.spend_totals import next_month
from studio.ledger.team_caps import this_month
from studio.ops import spending

_ROWS_A_PAGE = 25
_MOST_MONTHS_CHARTED = 120


class SpendingFilter(Form):
    whose = forms.ChoiceField()
    by = forms.ChoiceField(
        label="By", choices=[(name, name.capitalize()) for name in spending.COLUMNS]
    )
    since = day_field("From")
    until = day_field("To")

    def __init__(self, request: Request) -> None:
        whose, month = _viewable(request), this_month()
        chosen = request.GET.get("whose") or next(iter(whose))
        if chosen not in whose:
            raise Http404
        defaults = {
            "whose": chosen,
            "by": "model" if chosen.startswith("person") else "person",
            "since": str(month),
            "until": str(next_month(month) - timedelta(days=1)),
        }
        super().__init__({name: request.GET.get(name) or value for name, value in defaults.items()})
        offer(self.fields["whose"], list(whose.items()))
        self.has_choice = len(whose) > 1

    def report(self) -> spending.Report | None:
        if self.is_valid():
            given = self.cleaned_data
            kind, _, pk = given["whose"].partition("-")
            whose = {{"team": "team_id", "person": "owner_id"}[kind]: int(pk)} if pk else {}
            with self.showing_refusals():
                return spending.Report(given["since"], given["until"], given["by"], **whose)
        return None


def _viewable(request: Request) -> dict[str, str]:
    """Returns a label for everything whose spending this person may see, the widest first."""
    person, actor = request.user, actor_of(request)
    teams = Team.objects.live()
    if not actor.may(Permission.SEE_CREDENTIALS):
        teams = teams.filter(pk=actor.led_team_id or 0)
    whose = {"everyone": "Everyone's"} if person.is_admin else {}
    whose |= {f"team-{pk}": name for pk, name in teams.values_list("pk", "name")}
    whose[f"person-{person.pk}"] = "Mine"
    # Not for a lead: a member may have spent in another team, which is none of theirs.
    kind, _, pk = request.GET.get("whose", "").partition("-")
    if person.is_admin and kind == "person" and pk.isascii() and pk.isdigit() and len(pk) < 10:
        others = actor.people_for(Permission.SEE_CREDENTIALS).filter(pk=pk).exclude(pk=person.pk)
        whose |= {f"person-{other.pk}": other.email for other in others}
    return whose


def _chart(report: spending.Report) -> Chart:
    credits = report.over_time()
    if report.is_daily:
        days = [
            report.first + timedelta(days=n) for n in range((report.last - report.first).days + 1)
        ]
        return Chart("Credits", "accent", credits, days)
    months: list[date] = [min(credits, default=report.first).replace(day=1)]
    while len(months) < _MOST_MONTHS_CHARTED and next_month(months[-1]) <= report.last:
        months.append(next_month(months[-1]))
    return Chart("Credits", "accent", credits, months, "M Y")


def _figures(request: Request, report: spending.Report) -> dict[str, Any]:
    page = page_of(request, range(report.row_count), _ROWS_A_PAGE)
    rows = report.rows(page.rows[0], page.rows[-1] + 1) if page.rows else []
    return {
        "page": page,
        "rows": [(row[report.by], row) for row in rows],
        "worth": report.worth(report.total),
        "chart": _chart(report),
    }


@require_safe
def page(request: Request) -> HttpResponse:
    form = SpendingFilter(request)
    report, file_format = form.report(), request.GET.get("format")
    if report and file_format in CONTENT_TYPES:
        name = f"spending-by-{report.by}-{report.first}-to-{report.last}.{file_format}"
        headers = {"Content-Disposition": f'attachment; filename="{name}"'}
        return HttpResponse(report.export(file_format), CONTENT_TYPES[file_format], headers=headers)
    last_month = this_month() - timedelta(days=1)
    context = {
        "form": form,
        "report": report,
        "last_month": (last_month.replace(day=1), last_month),
    }
    return render(request, "spending.html", context | (_figures(request, report) if report else {}))
