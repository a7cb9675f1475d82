"""Queries that are written with the ORM but turned into SQL once, which is most of their cost.

A decorated function runs one time, with blanks for its arguments. So it may only hand them to the
ORM, and whatever changes between calls, such as the time, must be one of them.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date, datetime
from functools import cache, partial, wraps
from typing import Any, ParamSpec, TypeVar
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connection, transaction
from django.db.models import DateField, DateTimeField, Expression, Field, QuerySet, UUIDField
from django.db.models.query import ModelIterable
from django.db.models.sql import UpdateQuery

_Arguments = ParamSpec("_Arguments")
_Row = TypeVar("_Row")

Change = tuple[QuerySet[Any], Mapping[str, object]]

# The types that SQLite stores as text.
_FIELDS: dict[type, Field[Any, Any]] = {
    UUID: UUIDField(),
    date: DateField(),
    datetime: DateTimeField(),
}


class Blank(Expression):
    """Stands for the value at that place among a statement's arguments."""

    def __init__(self, place: int) -> None:
        super().__init__(Field())
        self.place = place

    def as_sql(self, compiler: object, connection: object) -> tuple[str, Any]:
        return "%s", [self]


def _stored(value: object) -> object:
    field = _FIELDS.get(type(value))
    return field.get_db_prep_value(value, connection) if field else value


class Statement:
    def __init__(self, query: Any) -> None:
        self._compiler = query.get_compiler(DEFAULT_DB_ALIAS)
        self.sql, self._parameters = self._compiler.as_sql()

    def parameters(self, values: Sequence[object]) -> list[Any]:
        return [_stored(values[p.place]) if isinstance(p, Blank) else p for p in self._parameters]

    def execute(self, values: Sequence[object], result: Callable[[Any], _Row]) -> _Row:
        with transaction.mark_for_rollback_on_error(), connection.cursor() as cursor:
            cursor.execute(self.sql, self.parameters(values))
            return result(cursor)


class Select(Statement):
    """Gives instances of one model, with no `select_related`, or tuples for a `values_list`."""

    def __init__(self, rows: QuerySet[Any, Any]) -> None:
        super().__init__(rows.query.clone())
        columns = [column for column, _, _ in self._compiler.select]
        self._converters = self._compiler.get_converters(columns)
        self._shape: Callable[[Any], Any] = tuple
        if rows._iterable_class is ModelIterable:
            names = [column.target.attname for column in columns]
            self._shape = partial(rows.model.from_db, DEFAULT_DB_ALIAS, names)

    def converted(self, rows: Iterable[Sequence[Any]]) -> list[Any]:
        return list(map(self._shape, self._compiler.apply_converters(rows, self._converters)))

    def run(self, values: Sequence[object]) -> list[Any]:
        return self.converted(self.execute(values, lambda cursor: cursor.fetchall()))


class _Update(Statement):
    def __init__(self, change: Change) -> None:
        rows, columns = change
        query: Any = rows.query.chain(UpdateQuery)
        query.add_update_values(columns)
        super().__init__(query)

    def run(self, values: Sequence[object]) -> int:
        return self.execute(values, lambda cursor: int(cursor.rowcount))


def _compiling(build: Callable[..., Any], kind: type[Select | _Update]) -> Callable[..., Any]:
    @cache
    def statement(count: int, names: tuple[str, ...]) -> Select | _Update:
        named = {name: Blank(place) for place, name in enumerate(names, count)}
        return kind(build(*map(Blank, range(count)), **named))

    @wraps(build)
    def run(*values: object, **named: object) -> Any:
        return statement(len(values), tuple(named)).run((*values, *named.values()))

    return run


def select(build: Callable[_Arguments, QuerySet[Any, _Row]]) -> Callable[_Arguments, list[_Row]]:
    return _compiling(build, Select)


def update(build: Callable[_Arguments, Change]) -> Callable[_Arguments, int]:
    """`build` gives the rows and their new values. The result is how many rows there were."""
    return _compiling(build, _Update)
