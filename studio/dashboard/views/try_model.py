"""Ordering from a model by hand."""

from collections.abc import Iterator
from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize

from studio.dashboard.forms.actions import ActionForm
from studio.dashboard.forms.base import lines
from studio.dashboard.pages import Request, actor_of
from studio.errors import Refusal
from studio.generations import catalog, create, inputs, queries
from studio.generations.file_fields import file_field
from studio.generations.models import LONGEST_TITLE, Generation, GenerationFile
from studio.generations.specs import Input, Option, Order


def _choice(label: str, values: tuple[str, ...], help_text: str = "") -> forms.ChoiceField:
    choices = [("", "Default"), *zip(values, values, strict=True)]
    return forms.ChoiceField(label=label, choices=choices, help_text=help_text, required=False)


def _option_field(option: Option) -> forms.Field:
    label = option.name.replace("_", " ").capitalize()
    if option.choices or option.type == "boolean":
        return _choice(label, option.choices or ("true", "false"), option.description)
    kind = {"integer": forms.IntegerField, "number": forms.FloatField}.get(
        option.type, forms.CharField
    )
    return kind(label=label, help_text=option.description, required=False)


def _credits(price: int) -> str:
    return f"{price:,} credit{pluralize(price)}"


def _values_of(earlier: Generation) -> dict[str, Any]:
    values = {name: getattr(earlier, name) for name in ("prompt", "aspect_ratio", "count", "title")}
    for name, value in earlier.options.items():
        values[f"option_{name}"] = str(value).lower() if isinstance(value, bool) else value
    return values


class OrderForm(ActionForm):
    """It begins with the values and the inputs of `earlier`, if there is one."""

    def __init__(
        self, request: Request, listing: catalog.Listing, price: int, earlier: Generation | None
    ) -> None:
        super().__init__(request, _values_of(earlier) if earlier else None)
        self._spec = spec = listing.spec
        self._earlier_inputs = [file for file in earlier.inputs if file.name] if earlier else []
        self._offer = [listing.model.pk, price, *(file.pk for file in self._earlier_inputs)]
        self.outdated = (
            f"Nothing was ordered, since the offer has changed. {listing.model.name} now costs "
            f"{_credits(price)}."
        )
        if spec.prompt:
            self.fields["prompt"] = forms.CharField(help_text=spec.prompt, widget=lines(6))
        for each in spec.inputs:
            self._ask_for(each)
        if spec.most_outputs > 1:
            counts = [
                (n, f"{n}, for {_credits(n * price)}") for n in range(1, spec.most_outputs + 1)
            ]
            self.fields["count"] = forms.TypedChoiceField(
                label="How many", choices=counts, coerce=int
            )
        if len(spec.aspect_ratios) > 1:
            self.fields["aspect_ratio"] = _choice("Aspect ratio", spec.aspect_ratios)
        for option in spec.options:
            self.fields[f"option_{option.name}"] = _option_field(option)
        self.fields["title"] = forms.CharField(
            max_length=LONGEST_TITLE,
            required=False,
            help_text="To find it by. It names its files too.",
        )

    def _kept(self, place: Input) -> list[GenerationFile]:
        return [file for file in self._earlier_inputs if file.input_name == place.name]

    def _ask_for(self, place: Input) -> None:
        kept = self._kept(place)
        field = file_field(
            place.name,
            place.media,
            required=place.required and not kept,
            several=place.most > 1,
            about=place.description,
        )
        self.fields[place.name] = field
        if kept:
            label = f"Use the same {str(field.label).lower()} as before, unless I choose a file"
            self.fields[f"keep_{place.name}"] = forms.BooleanField(
                label=label, initial=True, required=False
            )

    def shows(self) -> object:
        return self._offer

    def order(self) -> Order:
        given = self.cleaned_data
        return Order(
            # Browsers send a line break as CRLF, whatever was typed.
            given.get("prompt", "").replace("\r\n", "\n"),
            given.get("aspect_ratio", ""),
            {option.name: given[f"option_{option.name}"] for option in self._spec.options},
            given.get("count", 1),
            title=given["title"],
        )

    def sources(self) -> Iterator[inputs.Source]:
        for place in self._spec.inputs:
            chosen = self.cleaned_data[place.name]
            sent = [
                inputs.Content(each.chunks())
                for each in (chosen if place.most > 1 else [chosen])
                if each
            ]
            if not sent and self.cleaned_data.get(f"keep_{place.name}"):
                sent = list(map(inputs.of_stored, self._kept(place)))
            # Nobody would bring one that is missing.
            if not place.required * place.least <= len(sent) <= place.most:
                amount = f"{place.least} to {place.most} files" if place.most > 1 else "a file"
                raise Refusal(f"Choose {amount}.", field=place.name)
            yield from sent if sent else (None,)


def order_page(
    request: Request,
    listing: catalog.Listing,
    *,
    free: bool,
    earlier: Generation | None = None,
    **context: Any,
) -> HttpResponse:
    price = 0 if free else listing.model.credits
    form = OrderForm(request, listing, price, earlier)
    if form.is_valid():
        buyer = create.Buyer(actor_of(request), free=free)
        with form.showing_refusals():
            return redirect(create.start(buyer, listing, form.order(), list(form.sources())))
    context |= {"form": form, "listing": listing, "price": price, "free": free, "earlier": earlier}
    return render(request, "generations/try.html", context)


def _earlier(request: Request) -> Generation | None:
    try:
        return (
            queries.find(request.user.pk, UUID(request.GET["from"]))
            if "from" in request.GET
            else None
        )
    except ValueError:
        raise queries.NotFound from None


def try_model(request: Request) -> HttpResponse:
    principal = create.require_may_generate(actor_of(request))
    offered, earlier = catalog.offered(principal), _earlier(request)
    if not offered:
        raise catalog.NoSuchModel("No model is turned on that you may use. Ask an admin.")
    same = [each for each in offered if earlier and each.model.pk == earlier.model_id]
    first = min(
        same or offered,
        key=lambda each: (any(p.required for p in each.spec.inputs), each.model.credits),
    )
    listing = catalog.find(request.GET.get("model") or first.model.pk, principal)
    return order_page(request, listing, free=False, earlier=earlier, offered=offered)
