"""What the views share: the signed-in request, and paging."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from django.db.models import QuerySet
from django.http import HttpRequest
from django_htmx.middleware import HtmxDetails

from studio.accounts.models import User
from studio.accounts.permissions import Actor
from studio.core.public_url import base_url

_Row = TypeVar("_Row")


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


def page_of(
    request: HttpRequest, rows: QuerySet[Any, _Row] | Sequence[_Row], size: int = 50
) -> Page[_Row]:
    """Returns the page that was asked for. It counts no rows, so its cost is fixed."""
    asked = request.GET.get("page", "")
    number = max(1, int(asked)) if asked.isdecimal() and len(asked) < 8 else 1
    found = list(rows[(number - 1) * size : number * size + 1])
    return Page(found[:size], number - 1 or None, number + 1 if len(found) > size else None)
