"""The gallery, and one generation in it."""

import mimetypes
from datetime import UTC, datetime
from uuid import UUID

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db.models import QuerySet
from django.db.models.functions import Left
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone

from studio.core.stored_files import file_response
from studio.credentials.models import Credential
from studio.dashboard.forms.base import Form, offer
from studio.dashboard.pages import Request, confirmation, page_of, reporting
from studio.generations import endings, reading
from studio.generations.models import Generation, MediaModel, Status

_PAGE_SIZE = 24
_BY_HAND = "by-hand"
_PLAUSIBLE_TIME = (
    MinValueValidator(datetime(2000, 1, 1, tzinfo=UTC)),
    MaxValueValidator(datetime(3000, 1, 1, tzinfo=UTC)),
)


class GalleryFilter(Form):
    status = forms.ChoiceField(choices=[("", "Any status"), *Status.choices], required=False)
    model = forms.ChoiceField(required=False)
    credential = forms.ChoiceField(required=False)
    since = forms.DateTimeField(required=False, validators=_PLAUSIBLE_TIME)


def cards_of(request: Request) -> QuerySet[Generation]:
    generations = reading.newest_first(request.user.pk).select_related("credential")
    return generations.defer("prompt", "options").annotate(opening=Left("prompt", 140))


def _filtered(request: Request) -> tuple[GalleryFilter, QuerySet[Generation]]:
    form = GalleryFilter(request.GET)
    mine = Credential.objects.filter(owner=request.user).order_by("-created_at")
    offer(form.fields["model"], [("", "Any model"), *MediaModel.objects.values_list("pk", "pk")])
    offer(
        form.fields["credential"],
        [("", "Any credential"), (_BY_HAND, "By hand"), *mine.values_list("pk", "name")[:300]],
    )
    given = form.readable()
    wanted = {
        "status": given.get("status"),
        "model_id": given.get("model"),
        "credential_id": given.get("credential"),
        "created_at__gt": given.get("since"),
    }
    conditions = {name: None if v == _BY_HAND else v for name, v in wanted.items() if v}
    return form, cards_of(request).filter(**conditions)


def _newest(generations: list[Generation]) -> str:
    return (generations[0].created_at if generations else timezone.now()).isoformat()


def gallery(request: Request) -> HttpResponse:
    form, generations = _filtered(request)
    page = page_of(request, generations, _PAGE_SIZE)
    context = {
        "form": form,
        "page": page,
        "since": _newest(page.rows),
        "filtered": form.has_changed(),
    }
    return render(request, "generations/gallery.html", context)


def newer(request: Request) -> HttpResponse:
    """What has been started since the gallery was drawn."""
    generations = list(_filtered(request)[1][:100])
    if not generations:
        return HttpResponse(status=204)
    context = {"generations": generations, "since": _newest(generations), "watching": True}
    return render(request, "generations/cards.html", context)


def card(request: Request, generation_id: UUID) -> HttpResponse:
    generation = get_object_or_404(cards_of(request), pk=generation_id)
    if request.GET.get("seen") == f"{generation.status}{generation.progress}":
        return HttpResponse(status=204)
    return render(request, "generations/card.html", {"generation": generation})


def _mine(request: Request, generation_id: UUID) -> Generation:
    return get_object_or_404(reading.owned_by(request.user.pk), pk=generation_id)


def detail(request: Request, generation_id: UUID) -> HttpResponse:
    generation = _mine(request, generation_id)
    if request.GET.get("seen") == f"{generation.status}{generation.progress}":
        return HttpResponse(status=204)
    return render(request, "generations/detail.html", {"generation": generation})


def output(request: Request, generation_id: UUID) -> HttpResponse:
    generation = _mine(request, generation_id)
    if not generation.output_file:
        raise Http404
    attach = "download" in request.GET
    return file_response(
        generation.output_file, generation.output_type, generation.filename, attach=attach
    )


def thumbnail(request: Request, generation_id: UUID) -> HttpResponse:
    name = _mine(request, generation_id).preview_file
    if not name:
        raise Http404
    return file_response(name, mimetypes.guess_type(name)[0] or "", "preview", attach=False)


def cancel(request: Request, generation_id: UUID) -> HttpResponse:
    generation = _mine(request, generation_id)
    if request.method != "POST":
        title = f"Cancel this {generation.model_id} generation?"
        return confirmation(request, title, "It stops, and its credits come back.", "Cancel it")
    with reporting(request, "It has ended."):
        endings.cancel(generation)
    return redirect(generation)


def delete(request: Request, generation_id: UUID) -> HttpResponse:
    generation = _mine(request, generation_id)
    if request.method != "POST":
        return confirmation(
            request,
            f"Delete this {generation.model_id} generation?",
            "Its prompt and files are removed for good, and its links stop working. "
            "No credits come back.",
            "Delete",
        )
    with reporting(request, "Deleted."):
        endings.delete(generation)
    return redirect("generations")
