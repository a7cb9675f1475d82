"""Prints records for people, or as JSON for programs."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

import click
import orjson

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")

# Columns are as wide as this many rows need, so that a long table is never held whole.
_MEASURED_ROWS = 1000


def show(as_json: bool, record: object, text: str) -> None:
    click.echo(orjson.dumps(record, option=orjson.OPT_INDENT_2).decode() if as_json else text)


def show_json_list(records: Iterator[object]) -> None:
    write, separator = sys.stdout.buffer.write, b""
    write(b"[")
    while some := list(islice(records, 1000)):
        write(separator + orjson.dumps(some, option=orjson.OPT_INDENT_2)[1:-2])
        separator = b","
    write(b"\n]\n" if separator else b"]\n")


def table_lines(rows: Iterable[Sequence[object]]) -> Iterator[str]:
    cells = (list(map(str, row)) for row in rows)
    first = list(islice(cells, _MEASURED_ROWS))
    widths = [max(map(len, column)) for column in zip(*first, strict=True)]
    return ("  ".join(map(str.ljust, row, widths)).rstrip() for row in chain(first, cells))


def table(rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(table_lines(rows))
