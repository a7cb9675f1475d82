"""Ordering from a model by hand."""

from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render

from studio.dashboard.forms.base import OnceOnly, lines
from studio.dashboard.pages import Request
from studio.generations import catalog, ordering
from studio.generations.media.limits import INPUT_FORMATS
from studio.generations.specs import Option, Order, Spec


def _choice(label: str, values: tuple[str, ...], help_text: str = "") -> forms.ChoiceField:
    choices = [("", "Default"), *zip(values, values, strict=True)]
    return forms.ChoiceField(label=label, choices=choices, help_text=help_text, required=False)


def _option_field(option: Option) -> forms.Field:
    label = option.name.replace("_", " ").capitalize()
    if option.choices:
        return _choice(label, option.choices, option.description)
    kind = forms.IntegerField if option.type == "integer" else forms.CharField
    return kind(label=label, help_text=option.description, required=False)


class OrderForm(OnceOnly):
    # The price that the page showed, so that a rise since then buys nothing.
    price = forms.IntegerField(widget=forms.HiddenInput)

    def __init__(self, *args: Any, spec: Spec, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._spec = spec
        if spec.prompt:
            self.fields["prompt"] = forms.CharField(help_text=spec.prompt, widget=lines(6))
        if spec.input != "none":
            self.fields["image"] = forms.FileField(
                label="Input image",
                help_text=f"{INPUT_FORMATS}.",
                required=spec.input == "required",
            )
        if len(spec.aspect_ratios) > 1:
            self.fields["aspect_ratio"] = _choice("Aspect ratio", spec.aspect_ratios)
        for option in spec.options:
            self.fields[f"option_{option.name}"] = _option_field(option)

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
    form = OrderForm(
        request.POST or None, request.FILES or None, spec=listing.spec, initial={"price": price}
    )
    if form.is_valid():
        given = form.cleaned_data
        image = given.get("image")
        buyer = ordering.Buyer(
            request.user.pk,
            max_credits=given["price"],
            idempotency_key=ordering.digest_of(given["form_id"], form.order(), image),
            free=free,
        )
        with form.showing_refusals():
            return redirect(ordering.start(buyer, listing, form.order(), image and image.chunks()))
    context |= {"form": form, "listing": listing, "price": price, "free": free}
    return render(request, "generations/try.html", context)


def try_model(request: Request) -> HttpResponse:
    offered = catalog.offered()
    if not offered:
        raise catalog.NoSuchModel("No model is turned on. An admin can do that on the Models page.")
    if "generate" not in request.user.ceiling:
        raise catalog.NoSuchModel("An admin has not allowed you to generate.")
    first = min(offered, key=lambda each: (each.spec.input != "none", each.model.credits))
    listing = catalog.find(request.GET.get("model") or first.model.pk)
    return order_page(request, listing, free=False, offered=offered)
