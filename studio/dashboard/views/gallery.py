"""The gallery: a person's generations, searched and filtered, and a ZIP of those selected."""

from datetime import date, datetime, time
from urllib.parse import urlencode
from uuid import UUID

from django import forms
from django.db.models import QuerySet
from django.db.models.functions import Left
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils import timezone

from studio.core.stored_files import zip_response
from studio.credentials.models import Credential
from studio.dashboard import search
from studio.dashboard.forms.base import PLAUSIBLE_TIME, Form, day_field, offer
from studio.dashboard.pages import Request, page_of
from studio.errors import Refusal
from studio.generations import archive, queries
from studio.generations.models import Generation, MediaModel, Status

_PAGE_SIZE = 24
_MOST_IN_A_ZIP = 100
_BY_HAND = "by-hand"


class GalleryFilter(Form):
    q = forms.CharField(
        label="Search",
        required=False,
        widget=forms.TextInput({"placeholder": "Words of a title or prompt"}),
    )
    status = forms.ChoiceField(choices=[("", "Any"), *Status.choices], required=False)
    model = forms.ChoiceField(required=False)
    credential = forms.ChoiceField(required=False)
    first = day_field("From", required=False)
    last = day_field("To", required=False)
    since = forms.DateTimeField(required=False, validators=PLAUSIBLE_TIME)


def gallery_query(request: HttpRequest) -> str:
    """Returns the gallery's filters, which a generation's pages carry so as to lead back to it."""
    names = ("q", "status", "model", "credential", "first", "last", "page")
    return urlencode({name: request.GET[name] for name in names if request.GET.get(name)})


def with_filters(request: Request, path: str) -> str:
    return f"{path}?{gallery_query(request)}".removesuffix("?")


def cards_of(request: Request) -> QuerySet[Generation]:
    generations = queries.newest_first(request.user.pk).select_related("credential")
    brief = generations.defer("prompt", "options", "search_text").prefetch_related("files")
    return brief.annotate(opening=Left("prompt", 140))


def _at(day: date | None, time_of_day: time) -> datetime | None:
    return timezone.make_aware(datetime.combine(day, time_of_day)) if day else None


def _filtered(request: Request) -> tuple[GalleryFilter, QuerySet[Generation]]:
    form = GalleryFilter(request.GET)
    mine = Credential.objects.filter(owner=request.user).order_by("-created_at")
    offer(form.fields["model"], [("", "Any"), *MediaModel.objects.values_list("pk", "pk")])
    offer(
        form.fields["credential"],
        [("", "Any"), (_BY_HAND, "By hand"), *mine.values_list("pk", "name")[:300]],
    )
    given = form.readable()
    wanted = {
        "status": given.get("status"),
        "model_id": given.get("model"),
        "credential_id": given.get("credential"),
        "created_at__gt": given.get("since"),
        "created_at__gte": _at(given.get("first"), time.min),
        "created_at__lte": _at(given.get("last"), time.max),
    }
    conditions = {name: None if v == _BY_HAND else v for name, v in wanted.items() if v}
    found = cards_of(request).filter(**conditions)
    with form.showing_refusals():
        return form, queries.matching(found, given.get("q", ""))
    return form, found.none()


def _newest(generations: list[Generation]) -> str:
    return (generations[0].created_at if generations else timezone.now()).isoformat()


def gallery(request: Request) -> HttpResponse:
    if redirected := search.redirect_search(request):
        return redirected
    form, generations = _filtered(request)
    page = page_of(request, generations, _PAGE_SIZE)
    context = {
        "form": form,
        "page": page,
        "since": _newest(page.rows),
        "selectable": True,
        "filtered": form.has_changed(),
    }
    return render(request, "generations/gallery.html", context)


def newer(request: Request) -> HttpResponse:
    """What has been started since the gallery was drawn."""
    generations = list(_filtered(request)[1][:100])
    if not generations:
        return HttpResponse(status=204)
    context = {
        "generations": generations,
        "since": _newest(generations),
        "watching": True,
        "selectable": True,
    }
    return render(request, "generations/cards.html", context)


def card(request: Request, generation_id: UUID) -> HttpResponse:
    generation = get_object_or_404(cards_of(request), pk=generation_id)
    if request.GET.get("seen") == generation.stage:
        return HttpResponse(status=204)
    return render(
        request,
        "generations/card.html",
        {"generation": generation, "selectable": "selectable" in request.GET},
    )


def download_selected(request: Request) -> HttpResponse:
    try:
        selected = set(map(UUID, request.GET.getlist("selected")))
    except ValueError:
        raise Http404 from None
    if not 0 < len(selected) <= _MOST_IN_A_ZIP:
        raise Refusal(f"Select from 1 to {_MOST_IN_A_ZIP} generations.")
    generations = list(cards_of(request).filter(pk__in=selected))
    if sum(bool(each.outputs) for each in generations) < len(selected):
        raise Refusal("One of those has no files any more. Go back, reload, and select again.")
    stem = generations[0].stem if len(generations) == 1 else f"generations-{timezone.localdate()}"
    return zip_response(list(archive.members_of(generations)), f"{stem}.zip")
