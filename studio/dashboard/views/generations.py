"""The gallery, and one generation in it."""

import mimetypes
from contextlib import suppress
from urllib.parse import urlencode
from uuid import UUID

from django import forms
from django.contrib import messages
from django.db.models import QuerySet
from django.db.models.functions import Left
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.utils import timezone

from studio.core.stored_files import file_response
from studio.credentials.models import Credential
from studio.dashboard.forms.base import PLAUSIBLE_TIME, Form, offer
from studio.dashboard.forms.dialogs import Confirmation
from studio.dashboard.pages import Request, actor_of, page_of
from studio.errors import Refusal
from studio.generations import finish, queries
from studio.generations.models import Generation, MediaModel, Status

_PAGE_SIZE = 24
_BY_HAND = "by-hand"


class GalleryFilter(Form):
    status = forms.ChoiceField(choices=[("", "Any status"), *Status.choices], required=False)
    model = forms.ChoiceField(required=False)
    credential = forms.ChoiceField(required=False)
    since = forms.DateTimeField(required=False, validators=PLAUSIBLE_TIME)


def gallery_query(request: HttpRequest) -> str:
    """Returns the gallery's filters, which a generation's pages carry so as to lead back to it."""
    names = ("status", "model", "credential", "page")
    return urlencode({name: request.GET[name] for name in names if request.GET.get(name)})


def _with_filters(request: Request, path: str) -> str:
    return f"{path}?{gallery_query(request)}".removesuffix("?")


def cards_of(request: Request) -> QuerySet[Generation]:
    generations = queries.newest_first(request.user.pk).select_related("credential")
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
    if request.GET.get("seen") == generation.stage:
        return HttpResponse(status=204)
    return render(request, "generations/card.html", {"generation": generation})


def _mine(request: Request, generation_id: UUID) -> Generation:
    return get_object_or_404(queries.owned_by(request.user.pk), pk=generation_id)


def detail(request: Request, generation_id: UUID) -> HttpResponse:
    generation = _mine(request, generation_id)
    if request.GET.get("seen") == generation.stage:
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


def _cancel_outcome(generation: Generation) -> tuple[int, str]:
    """Returns the level and the words that say how a generation stands after a cancel."""
    credits = f"{generation.credits:,} credit{pluralize(generation.credits)}"
    if generation.status == Status.CANCELLED:
        return messages.SUCCESS, f"Cancelled, with {credits} refunded."
    if generation.status == Status.FAILED:
        return messages.INFO, f"It had failed already, with {credits} refunded."
    if generation.status == Status.COMPLETED:
        return messages.WARNING, f"Too late to cancel: it has finished, and cost {credits}."
    return messages.WARNING, f"Too late to cancel: its engine cannot stop. It will cost {credits}."


def cancel(request: Request, generation_id: UUID) -> HttpResponse:
    generation = _mine(request, generation_id)
    form = Confirmation(
        request,
        f"Cancel this {generation.model_id} generation?",
        "It stops, and its credits come back.",
        "Cancel it",
        back=_with_filters(request, generation.get_absolute_url()),
    )
    if generation.unfinished and not generation.unstoppable:
        if not form.is_valid():
            return form.response()
        # The engine may have begun just now, which the outcome then says.
        with suppress(Refusal):
            finish.cancel(actor_of(request), generation)
    level, outcome = _cancel_outcome(generation)
    return form.done(outcome, level)


def delete(request: Request, generation_id: UUID) -> HttpResponse:
    generation = get_object_or_404(Generation, owner=request.user, pk=generation_id)
    gallery_url = _with_filters(request, reverse("generations"))
    if generation.deleted:
        messages.info(request, "It was deleted already.")
        return redirect(gallery_url)
    form = Confirmation(
        request,
        f"Delete this {generation.model_id} generation?",
        "Its prompt and files are removed for good, and its links stop working. "
        "No credits come back.",
        "Delete",
        back=gallery_url,
    )
    if form.is_valid():
        with form.showing_refusals():
            finish.delete(actor_of(request), generation)
            return form.done("Deleted.")
    return form.response()
