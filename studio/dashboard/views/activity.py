"""Calls and changes: a person's own, or for an admin everyone's."""

from datetime import UTC, date, datetime, time
from typing import Any

from django import forms
from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery
from django.http import Http404, HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.utils.http import content_disposition_header

from studio.activity import export
from studio.activity.models import LIST_TOOLS, Call, Event, Outcome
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


def _about(request: Request, typed: str, everyone: bool) -> tuple[Q, Q]:
    """The events and the calls of the credentials with that id or name."""
    credentials = Credential.objects if everyone else request.user.credentials
    named_so = credentials.filter(folded_name__contains=folded(typed)).values_list("pk", flat=True)
    ids = [typed] if ID_PATTERN.fullmatch(typed) else [typed, *named_so[:_MOST_IDS]]

    def among_them(column: str) -> Q:
        if len(ids) <= _MOST_IDS:
            return Q(**{f"{column}__in": ids})
        # So many that going back through time soon fills a page.
        return Q(Exists(named_so.filter(pk=OuterRef(column))))

    return among_them("subject"), among_them("credential_id")


def _filtered(
    request: Request, form: ActivityFilter, everyone: bool
) -> tuple[QuerySet[Event], QuerySet[Call]]:
    if not form.is_valid():
        return Event.objects.none(), Call.objects.none()
    given = form.cleaned_data
    shared = _given(
        owner=None if everyone else request.user,
        owner__email=given["person"].lower(),
        at__gte=_moment(given["since"], time.min),
        at__lte=_moment(given["until"], time.max),
    )
    events = Event.objects.filter(**shared)
    calls = Call.objects.filter(**shared, **_given(tool=given["tool"], outcome=given["outcome"]))
    if given["credential"]:
        its_events, its_calls = _about(request, given["credential"], everyone)
        events, calls = events.filter(its_events), calls.filter(its_calls)
    if given["outcome"] not in ("", Outcome.OK):
        # Spelled as the partial index is, so that the database uses it.
        calls = calls.exclude(outcome=Outcome.OK)
    return (events, calls.none()) if given["show"] == "changes" else (events.none(), calls)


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
