"""Calls and changes: a person's own, or for an admin everyone's."""

from datetime import UTC, date, datetime, time
from typing import Any

from django import forms
from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery
from django.http import Http404, HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.utils.http import content_disposition_header

from studio.accounts.models import User
from studio.activity import export
from studio.activity.models import LIST_TOOLS, NOT_OK, Call, Event, Outcome
from studio.core.database import EMBEDDED
from studio.core.fields import folded
from studio.credentials.models import ID_PATTERN, Credential
from studio.dashboard.forms.base import Form
from studio.dashboard.pages import Request, page_of
from studio.tools.registry import TOOLS

_MOST_IDS = 500


class ActivityFilter(Form):
    show = forms.ChoiceField(choices=[("calls", "Calls"), ("changes", "Changes")], required=False)
    credential = forms.CharField(
        required=False, widget=forms.TextInput({"placeholder": "Name or id"})
    )
    person = forms.EmailField(required=False, widget=forms.EmailInput({"placeholder": "Email"}))
    tool = forms.ChoiceField(
        choices=[("", "Any tool"), *((name, name) for name in (LIST_TOOLS, *TOOLS))], required=False
    )
    outcome = forms.ChoiceField(choices=[("", "Any outcome"), *Outcome.choices], required=False)
    since = forms.DateField(label="From", required=False, widget=forms.DateInput({"type": "date"}))
    until = forms.DateField(label="To", required=False, widget=forms.DateInput({"type": "date"}))


def _moment(day: date | None, clock: time) -> datetime | None:
    return datetime.combine(day, clock, UTC) if day else None


def _given(**conditions: object) -> dict[str, object]:
    return {name: value for name, value in conditions.items() if value}


class _Named:
    """The credentials that have this id, or this in their name."""

    def __init__(self, credentials: QuerySet[Credential], typed: str) -> None:
        self._all = credentials.filter(folded_name__contains=folded(typed))
        self._ids = [typed]
        if not ID_PATTERN.fullmatch(typed):
            self._ids += self._all.values_list("pk", flat=True)[:_MOST_IDS]
        self.few = len(self._ids) <= _MOST_IDS

    def in_column(self, column: str) -> Q:
        if self.few:
            return Q((f"{column}__in", self._ids))
        # So many that going back through time soon fills a page.
        return Q(Exists(self._all.filter(pk=OuterRef(column))))


def _filtered(
    request: Request, form: ActivityFilter, everyone: bool
) -> tuple[QuerySet[Event], QuerySet[Call]]:
    if not form.is_valid():
        return Event.objects.none(), Call.objects.none()
    given = form.cleaned_data
    shared = _given(
        owner=None if everyone else request.user,
        at__gte=_moment(given["since"], time.min),
        at__lte=_moment(given["until"], time.max),
    )
    if given["person"]:
        # Not a join, for which PostgreSQL would read every call to find that there is none.
        shared["owner__in"] = list(User.objects.filter(email=given["person"].lower()))
    events, calls = Event.objects.filter(**shared), Call.objects.filter(**shared)
    of_tool = "tool"
    if given["credential"]:
        credentials = Credential.objects if everyone else request.user.credentials
        chosen = _Named(credentials.all(), given["credential"])
        events = events.filter(chosen.in_column("subject"))
        calls = calls.filter(chosen.in_column("credential_id"))
        if EMBEDDED and chosen.few:
            # They have fewer calls than a tool, and `iexact` keeps SQLite off the tool's index.
            of_tool = "tool__iexact"
    if given["show"] == "changes":
        return events, calls.none()
    calls = calls.filter(**_given(**{of_tool: given["tool"]}, outcome=given["outcome"]))
    if given["outcome"] not in ("", Outcome.OK):
        calls = calls.filter(NOT_OK)
    return events.none(), calls


def named(calls: QuerySet[Call]) -> QuerySet[Call]:
    name = Subquery(Credential.objects.filter(pk=OuterRef("credential_id")).values("name"))
    return calls.annotate(credential_name=name)


def listing(request: Request, everyone: bool = False) -> HttpResponse:
    form = ActivityFilter(request.GET)
    events, calls = _filtered(request, form, everyone)
    changes = request.GET.get("show") == "changes"
    rows: QuerySet[Any] = events if changes else named(calls)
    page = page_of(request, rows.prefetch_related("owner").order_by("-at"))
    context = {
        "form": form,
        "page": page,
        "changes": changes,
        "everyone": everyone,
        "filtered": set(form.changed_data) - {"show"},
    }
    return render(request, "activity.html", context)


def download(request: Request, everyone: bool = False) -> StreamingHttpResponse:
    file_format = request.GET.get("format", "csv")
    if file_format not in export.CONTENT_TYPES:
        raise Http404
    rows = export.rows(*_filtered(request, ActivityFilter(request.GET), everyone))
    return StreamingHttpResponse(
        export.stream(rows, file_format),
        content_type=export.CONTENT_TYPES[file_format],
        headers={
            "Content-Disposition": content_disposition_header(True, f"activity.{file_format}")
        },
    )
