"""Ordering from a model by hand."""

from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize

from studio.dashboard.forms.actions import ActionForm
from studio.dashboard.forms.base import lines
from studio.dashboard.pages import Request, actor_of
from studio.generations import catalog, create, files
from studio.generations.media.limits import INPUT_FORMATS, MAX_INPUT_BYTES
from studio.generations.specs import Option, Order


def _choice(label: str, values: tuple[str, ...], help_text: str = "") -> forms.ChoiceField:
    choices = [("", "Default"), *zip(values, values, strict=True)]
    return forms.ChoiceField(label=label, choices=choices, help_text=help_text, required=False)


def _option_field(option: Option) -> forms.Field:
    label = option.name.replace("_", " ").capitalize()
    if option.choices:
        return _choice(label, option.choices, option.description)
    kind = forms.IntegerField if option.type == "integer" else forms.CharField
    return kind(label=label, help_text=option.description, required=False)


class OrderForm(ActionForm):
    def __init__(self, request: Request, listing: catalog.Listing, price: int) -> None:
        super().__init__(request)
        self._spec = spec = listing.spec
        self._offer = [listing.model.pk, price]
        self.outdated = (
            f"Nothing was ordered, since the offer has changed. {listing.model.name} now costs "
            f"{price:,} credit{pluralize(price)}."
        )
        if spec.prompt:
            self.fields["prompt"] = forms.CharField(help_text=spec.prompt, widget=lines(6))
        if spec.input != "none":
            self.fields["image"] = forms.FileField(
                label="Input image",
                help_text=f"{INPUT_FORMATS}, up to {MAX_INPUT_BYTES >> 20} MiB.",
                required=spec.input == "required",
                # htmx keeps the chosen file when the form comes back refused.
                widget=forms.FileInput({"hx-preserve": True, "data-largest": MAX_INPUT_BYTES}),
            )
        if len(spec.aspect_ratios) > 1:
            self.fields["aspect_ratio"] = _choice("Aspect ratio", spec.aspect_ratios)
        for option in spec.options:
            self.fields[f"option_{option.name}"] = _option_field(option)

    def shows(self) -> object:
        return self._offer

    def order(self) -> Order:
        given = self.cleaned_data
        return Order(
            # Browsers send a line break as CRLF, whatever was typed.
            given.get("prompt", "").replace("\r\n", "\n"),
            given.get("aspect_ratio", ""),
            {option.name: given[f"option_{option.name}"] for option in self._spec.options},
        )


def order_page(
    request: Request, listing: catalog.Listing, *, free: bool, **context: Any
) -> HttpResponse:
    price = 0 if free else listing.model.credits
    form = OrderForm(request, listing, price)
    if form.is_valid():
        upload = form.cleaned_data.get("image")
        image = files.Image(upload.chunks()) if upload else None
        buyer = create.Buyer(actor_of(request), free=free)
        with form.showing_refusals():
            return redirect(create.start(buyer, listing, form.order(), image))
    context |= {"form": form, "listing": listing, "price": price, "free": free}
    return render(request, "generations/try.html", context)


def try_model(request: Request) -> HttpResponse:
    principal = create.require_may_generate(actor_of(request))
    offered = catalog.offered(principal)
    if not offered:
        raise catalog.NoSuchModel("No model is turned on that you may use. Ask an admin.")
    first = min(offered, key=lambda each: (each.spec.input != "none", each.model.credits))
    listing = catalog.find(request.GET.get("model") or first.model.pk, principal)
    return order_page(request, listing, free=False, offered=offered)
