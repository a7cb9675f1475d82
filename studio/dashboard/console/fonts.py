"""The Fonts page: adding and removing fonts for `svg-render`."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from studio.dashboard.forms.actions import ActionForm
from studio.dashboard.forms.dialogs import Confirmation
from studio.dashboard.pages import Request, actor_of
from studio.generations import fonts
from studio.generations.media.font_names import GENERIC, SHIPPED


class FontForm(ActionForm):
    file = forms.FileField(
        label="Font file",
        help_text=f"{fonts.FORMATS}, up to {fonts.LARGEST_BYTES >> 20} MiB. "
        "Add a file for each weight and style, or one variable font.",
        widget=forms.FileInput({"hx-preserve": True, "data-largest": fonts.LARGEST_BYTES}),
    )


def listing(request: Request) -> HttpResponse:
    form = FontForm(request)
    if form.is_valid():
        with form.showing_refusals():
            font = fonts.add(actor_of(request), form.cleaned_data["file"].read())
            messages.success(request, f"Added {font.name}.")
            return redirect("admin-fonts")
    context = {
        "section": "admin-models",
        "form": form,
        "fonts": fonts.added(),
        "generic": GENERIC,
        "others": sorted(set(SHIPPED) - set(GENERIC.values())),
    }
    return render(request, "console/fonts.html", context)


def remove(request: Request, font_id: str) -> HttpResponse:
    font = get_object_or_404(fonts.added(), pk=font_id)
    form = Confirmation(
        request,
        f"Remove {font.name}?",
        "New pictures that name it are drawn in another font. Earlier ones stay as they are.",
        "Remove font",
        back=reverse("admin-fonts"),
        identity=font.added_at,
    )
    if form.is_valid():
        fonts.remove(actor_of(request), [font])
        return form.done(f"Removed {font.name}.")
    return form.response()
