"""The catalog: adding, changing, testing and removing models."""

from django.contrib import messages
from django.forms.models import model_to_dict
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from studio.dashboard.forms.dialogs import Confirmation
from studio.dashboard.forms.hosted_models import HostedModelForm
from studio.dashboard.forms.models import ModelForm
from studio.dashboard.pages import Request, actor_of
from studio.dashboard.views.try_model import order_page
from studio.errors import Refusal
from studio.generations import catalog, engines, hosted_setup
from studio.generations.models import Generation, MediaModel


def listing(request: Request) -> HttpResponse:
    context = {"listings": catalog.everything(), "engines": catalog.addable_engines()}
    return render(request, "console/models.html", context)


def _form_page(request: Request, model: MediaModel) -> HttpResponse:
    listing = catalog.Listing(model)
    if model.engine not in engines.installed():
        return redirect("admin-model-remove", model.pk)
    failed = Generation.objects.filter(model_id=model.pk, engine_error__gt="")
    context = {
        "section": "admin-models",
        "listing": listing,
        "failures": failed.order_by("-finished_at").values_list("finished_at", "engine_error")[:5],
        "adding": model._state.adding,
        "removable": not model._state.adding and model.pk not in catalog.BUILT_IN,
    }
    form = (HostedModelForm if hosted_setup.engine_of(model) else ModelForm)(
        request, model, listing.engine
    )
    if form.is_valid():
        with form.showing_refusals():
            changed, cleared = form.changed_model(), form.cleared()
            catalog.save(actor_of(request), changed, form.cleaned_data.get("secret", ""), model)
            if cleared:
                messages.warning(request, f"Saved {changed.pk}, and cleared {cleared}.")
            else:
                messages.success(request, f"Saved {changed.pk}.")
            if form.unread:
                messages.warning(request, form.unread)
            return redirect("admin-model", changed.pk)
    return render(request, "console/model.html", {"form": form, **context})


def add(request: Request, engine: str) -> HttpResponse:
    if engine not in catalog.addable_engines():
        raise Http404
    return _form_page(request, catalog.new_model(engine))


def edit(request: Request, model_id: str) -> HttpResponse:
    return _form_page(request, get_object_or_404(MediaModel, pk=model_id))


def test(request: Request, model_id: str) -> HttpResponse:
    """Costs no credits, and works while the model is off."""
    listing = catalog.Listing(get_object_or_404(MediaModel, pk=model_id))
    if listing.problem:
        raise Refusal(listing.problem)
    return order_page(request, listing, free=True, section="admin-models")


def remove(request: Request, model_id: str) -> HttpResponse:
    model = get_object_or_404(MediaModel, pk=model_id)
    form = Confirmation(
        request,
        f"Remove {model.pk}?",
        "Its settings and secret are deleted. What it generated stays.",
        "Remove model",
        back=reverse("admin-models"),
        identity=model_to_dict(model),
    )
    if form.is_valid():
        with form.showing_refusals():
            catalog.remove(actor_of(request), model)
            return form.done(f"Removed {model_id}.")
    return form.response()
