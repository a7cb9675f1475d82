"""What the views share: the signed-in request, paging, and confirming before destroying."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from django.contrib import messages
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django_htmx.middleware import HtmxDetails

from studio.accounts.models import User
from studio.activity.events import Actor
from studio.core.public import base_url
from studio.errors import Refusal

_Row = TypeVar("_Row", bound=Model)


class Request(HttpRequest):
    """A request that has passed `SignInRequired`."""

    user: User
    htmx: HtmxDetails


def actor_of(request: Request) -> Actor:
    return Actor.person(request.user, request.META["REMOTE_ADDR"])


def endpoint_url(request: HttpRequest) -> str:
    return f"{base_url(request.get_host())}/mcp"


@dataclass
class Page(Generic[_Row]):
    rows: list[_Row]
    previous: int | None
    next: int | None


def page_of(request: HttpRequest, rows: QuerySet[_Row], size: int = 50) -> Page[_Row]:
    """It counts nothing, so a page costs the same however many rows follow it."""
    asked = request.GET.get("page", "")
    number = max(1, int(asked)) if asked.isdecimal() and len(asked) < 8 else 1
    found = list(rows[(number - 1) * size : number * size + 1])
    return Page(found[:size], number - 1 or None, number + 1 if len(found) > size else None)


@contextmanager
def reporting(request: HttpRequest, success: str) -> Iterator[None]:
    """Tells the next page how the action in the block went."""
    try:
        yield
    except Refusal as refusal:
        messages.error(request, str(refusal))
    else:
        messages.success(request, success)


def dialog(request: Request, template: str, **context: Any) -> HttpResponse:
    """A native dialog for htmx to open, or the same as a page of its own."""
    frame = "dialogs/modal.html" if request.htmx else "dialogs/page.html"
    return render(request, template, {"frame": frame, **context})


def confirmation(
    request: Request,
    title: str,
    consequence: str,
    button: str,
    *,
    facts: Mapping[str, object] | None = None,
    asks_reason: bool = False,
    carried: Sequence[tuple[str, object]] = (),
) -> HttpResponse:
    """Its button posts to the current path, with the `carried` fields."""
    return dialog(
        request,
        "dialogs/confirm.html",
        title=title,
        consequence=consequence,
        button=button,
        facts=facts,
        asks_reason=asks_reason,
        carried=carried,
    )
