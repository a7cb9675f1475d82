"""One generation: its page, its files, and what its owner can do to it."""

import mimetypes
from contextlib import suppress
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.urls import reverse

from studio.core.stored_files import file_response
from studio.dashboard.forms.dialogs import Confirmation, Dialog
from studio.dashboard.forms.edits import EditForm
from studio.dashboard.pages import Request, actor_of
from studio.dashboard.views.gallery import with_filters
from studio.errors import Refusal
from studio.generations import finish, outputs, queries, titles
from studio.generations.models import LONGEST_TITLE, Generation, GenerationFile, Status


def _mine(request: Request, generation_id: UUID) -> Generation:
    return get_object_or_404(queries.owned_by(request.user.pk), pk=generation_id)


def detail(request: Request, generation_id: UUID) -> HttpResponse:
    generation = _mine(request, generation_id)
    if request.GET.get("seen") == generation.stage:
        return HttpResponse(status=204)
    return render(request, "generations/detail.html", {"generation": generation})


def _output(request: Request, generation_id: UUID) -> GenerationFile:
    try:
        return outputs.find(_mine(request, generation_id), outputs.number_in(request.GET))
    except Refusal:
        raise Http404 from None


def output(request: Request, generation_id: UUID) -> HttpResponse:
    file = _output(request, generation_id)
    return file_response(
        file.name, file.content_type, file.filename, attach="download" in request.GET
    )


def thumbnail(request: Request, generation_id: UUID) -> HttpResponse:
    if not (name := _output(request, generation_id).preview_name):
        raise Http404
    return file_response(name, mimetypes.guess_type(name)[0] or "", "preview", attach=False)


class TitleForm(EditForm, Dialog):
    # Not `title`, which is the dialog's own.
    name = forms.CharField(label="Title", max_length=LONGEST_TITLE, required=False)


def rename(request: Request, generation_id: UUID) -> HttpResponse:
    generation = _mine(request, generation_id)
    form = TitleForm(
        request,
        "Give it a title",
        "You and your assistants can find it by that, and its files are named after it.",
        "Save",
        back=with_filters(request, generation.get_absolute_url()),
        initial={"name": generation.title},
    )
    if form.is_valid():
        with form.showing_refusals():
            titles.rename(actor_of(request), generation, form.cleaned_data["name"])
            return form.done("The title is saved.")
    return form.response()


def _cancel_outcome(generation: Generation) -> tuple[int, str]:
    """Returns the level and the words that say how a generation stands after a cancel."""
    credits = f"{generation.credits:,} credit{pluralize(generation.credits)}"
    if generation.status == Status.CANCELLED:
        return messages.SUCCESS, f"Cancelled, with {credits} refunded."
    if generation.status == Status.FAILED:
        return messages.INFO, f"It had failed already, with {credits} refunded."
    if generation.status == Status.COMPLETED:
        return messages.WARNING, f"Too late to cancel: it has finished, and cost {credits}."
    if generation.cancel_requested:
        return messages.INFO, f"Its engine is asked to stop. If it does, {credits} will come back."
    return messages.WARNING, f"Too late to cancel: its engine cannot stop. It will cost {credits}."


def cancel(request: Request, generation_id: UUID) -> HttpResponse:
    generation = _mine(request, generation_id)
    form = Confirmation(
        request,
        f"Cancel this {generation.model_id} generation?",
        "Its engine is asked to stop, and its credits come back only if it does."
        if generation.may_request_cancel
        else "It stops, and its credits come back.",
        "Cancel it",
        back=with_filters(request, generation.get_absolute_url()),
    )
    if generation.cancellable:
        if not form.is_valid():
            return form.response()
        # The engine may have begun just now, which the outcome then says.
        with suppress(Refusal):
            finish.cancel(actor_of(request), generation)
    level, outcome = _cancel_outcome(generation)
    return form.done(outcome, level)


def delete(request: Request, generation_id: UUID) -> HttpResponse:
    generation = get_object_or_404(Generation, owner=request.user, pk=generation_id)
    gallery_url = with_filters(request, reverse("generations"))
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
