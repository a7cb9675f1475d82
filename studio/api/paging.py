"""Pages lists by cursor, so that rows which come or go between requests shift no others."""

from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any, Generic, TypeVar

from django.core import signing
from django.db.models import Model, Q, QuerySet
from pydantic import BaseModel, Field

from studio.errors import Refusal
from studio.ops.records import Record

_Item = TypeVar("_Item")
_Row = TypeVar("_Row", bound=Model)


class Page(BaseModel, Generic[_Item]):
    items: list[_Item]
    next_cursor: str | None = Field(description="Gives the next page. Null on the last.")


class Paging(BaseModel):
    cursor: str = Field("", description="The next_cursor of the page before.")
    limit: int = Field(100, ge=1, le=1000, description="The most items on a page.")

    def position(self, listing: str) -> Any:
        """Returns what `cursor_at` was given for this listing, or None on the first page."""
        if not self.cursor:
            return None
        try:
            return _signer(listing).unsign_object(self.cursor)
        except signing.BadSignature:
            raise Refusal("That is not a cursor of this list.", field="cursor") from None


def _signer(listing: str) -> signing.Signer:
    return signing.Signer(salt=f"api cursor {listing}", sep=".")


def cursor_at(listing: str, position: object) -> str:
    return _signer(listing).sign_object(position)


def _after(order: tuple[str, ...], values: list[Any]) -> Q:
    column, past = order[0].lstrip("-"), "lt" if order[0].startswith("-") else "gt"
    beyond = Q(**{f"{column}__{past}": values[0]})
    if len(order) == 1:
        return beyond
    # The plain bound comes first, so that an index on the column is used.
    return Q(**{f"{column}__{past}e": values[0]}) & (beyond | _after(order[1:], values[1:]))


def page_of(
    rows: QuerySet[_Row],
    order: tuple[str, ...],
    paging: Paging,
    records: Callable[[list[_Row]], Iterable[object]],
) -> Record:
    """Returns one page of a query. The columns of `order` must together be unique."""
    listing = rows.model._meta.label
    if position := paging.position(listing):
        rows = rows.filter(_after(order, position))
    found, cursor = list(rows.order_by(*order)[: paging.limit + 1]), None
    if len(found) > paging.limit:
        found.pop()
        last = [getattr(found[-1], column.lstrip("-")) for column in order]
        cursor = cursor_at(listing, [str(v) if isinstance(v, datetime) else v for v in last])
    return {"items": list(records(found)), "next_cursor": cursor}


def page_of_names(
    names: Iterable[str],
    listing: str,
    paging: Paging,
    records: Callable[[list[str]], Iterable[object]],
) -> Record:
    """Returns one page of a list that is held in memory, in the order of its names."""
    after = paging.position(listing) or ""
    rest = sorted(name for name in names if name > after)
    shown = rest[: paging.limit]
    cursor = cursor_at(listing, shown[-1]) if len(rest) > paging.limit else None
    return {"items": list(records(shown)), "next_cursor": cursor}
