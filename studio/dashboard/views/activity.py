"""Calls and changes: a person's own, or for an admin everyone's."""

from datetime import date, datetime, time
from typing import Any

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery
from django.http import Http404, HttpResponse, HttpResponseBase, QueryDict, StreamingHttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.http import content_disposition_header

from studio.access import registry
from studio.accounts.models import User
from studio.accounts.permissions import NOT_PEOPLE
from studio.activity import export
from studio.activity.models import LIST_TOOLS, NOT_OK, Call, Event
from studio.credentials.models import ApiToken, Credential
from studio.dashboard import search
from studio.dashboard.forms.base import Form, offer
from studio.dashboard.pages import Request, page_of
from studio.errors import Refusal
from studio.reasons import Outcome

_MOST_IDS = 2000


def _day_field(label: str) -> forms.DateField:
    # The ends of the calendar cannot be moved to another time zone.
    plausible = [MinValueValidator(date(1900, 1, 1)), MaxValueValidator(date(3000, 1, 1))]
    widget = forms.DateInput({"type": "date"})
    return forms.DateField(label=label, required=False, widget=widget, validators=plausible)


class ActivityFilter(Form):
    show = forms.ChoiceField(choices=[("calls", "Calls"), ("changes", "Changes")], required=False)
    credential = forms.CharField(
        required=False, widget=forms.TextInput({"placeholder": "Name, id or key"})
    )
    person = forms.CharField(required=False, widget=forms.TextInput({"placeholder": "Email"}))
    actor = forms.CharField(
        label="Changed by",
        required=False,
        widget=forms.TextInput({"placeholder": "Email, or command line"}),
    )
    tool = forms.ChoiceField(required=False)
    outcome = forms.ChoiceField(choices=[("", "Any outcome"), *Outcome.choices()], required=False)
    since = _day_field("From")
    until = _day_field("To")

    def __init__(self, query: QueryDict) -> None:
        super().__init__(query)
        tools = registry.current()
        self.groups = {
            f"{group}:*": [t.name for t in listed] for group, listed in tools.groups.items()
        }
        names = [LIST_TOOLS, *(name for name, tool in tools.tools.items() if tool.is_built_in)]
        choices: list[Any] = [("", "Any tool"), *((name, name) for name in names)]
        for whole, names in self.groups.items():
            choices.append(
                (whole[:-2], [(whole, f"Any of {whole[:-2]}"), *zip(names, names, strict=True)])
            )
        offer(self.fields["tool"], choices)


def _moment(day: date | None, clock: time) -> datetime | None:
    return timezone.make_aware(datetime.combine(day, clock)) if day else None


def _given(**conditions: object) -> dict[str, object]:
    return {name: value for name, value in conditions.items() if value}


class _Named:
    """The credentials that have these ids or fragments, or this in their name."""

    def __init__(self, credentials: QuerySet[Credential], typed: str) -> None:
        self._all = credentials.filter(search.by_identifiers(typed) or search.by_name(typed))
        # The text itself may be another kind of subject, such as a model's id.
        self._ids = [typed, *self._all.values_list("pk", flat=True)[:_MOST_IDS]]

    def in_column(self, column: str) -> Q:
        if len(self._ids) <= _MOST_IDS:
            return Q((f"{column}__in", self._ids))
        # So many that going back through time soon fills a page.
        return Q(Exists(self._all.filter(pk=OuterRef(column))))


def _actors(typed: str) -> Q:
    """Matches the events of everyone whose address or name holds the text."""
    emails = User.objects.filter(email__contains=typed.lower()).values_list("email", flat=True)
    others = [actor.name for actor in NOT_PEOPLE if typed.lower() in actor.name.lower()]
    tokens = ApiToken.objects.select_related("owner")
    others += [token.label for token in tokens if typed.lower() in token.label.lower()]
    return Q(actor__in=[typed.lower()] if typed.lower() in emails else [*emails, *others])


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
    if given["credential"]:
        credentials = Credential.objects if everyone else request.user.credentials
        chosen = _Named(credentials.all(), given["credential"])
        events = events.filter(chosen.in_column("subject"))
        calls = calls.filter(chosen.in_column("credential_id"))
    if given["show"] == "changes":
        return events.filter(_actors(given["actor"])) if given["actor"] else events, calls.none()
    tools = given["tool"] and form.groups.get(given["tool"], [given["tool"]])
    calls = calls.filter(**_given(tool__in=tools, outcome=given["outcome"]))
    if given["outcome"] not in ("", Outcome.OK):
        calls = calls.filter(NOT_OK)
    return events.none(), calls


def named(calls: QuerySet[Call]) -> QuerySet[Call]:
    name = Subquery(Credential.objects.filter(pk=OuterRef("credential_id")).values("name"))
    return calls.annotate(credential_name=name)


def listing(request: Request, everyone: bool = False) -> HttpResponse:
    if moved := search.redirect_search(request):
        return moved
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
        "section": "activity",
        "filtered": set(form.changed_data) - {"show"},
    }
    return render(request, "activity.html", context)


def download(request: Request, everyone: bool = False) -> HttpResponseBase:
    if moved := search.redirect_search(request):
        return moved
    file_format = request.GET.get("format", "csv")
    if file_format not in export.CONTENT_TYPES:
        raise Http404
    form = ActivityFilter(request.GET)
    for name, errors in form.errors.items():
        raise Refusal(f"Nothing was exported. {form[name].label}: {errors[0]}")
    rows = export.rows(*_filtered(request, form, everyone), Credential.objects.names)
    return StreamingHttpResponse(
        export.stream(rows, file_format),
        content_type=export.CONTENT_TYPES[file_format],
        headers={
            "Content-Disposition": content_disposition_header(True, f"activity.{file_format}")
        },
    )
