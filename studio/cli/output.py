"""Prints records for people, or as JSON for programs."""

from collections.abc import Sequence

import click
import orjson

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def show(as_json: bool, record: object, text: str) -> None:
    click.echo(orjson.dumps(record, option=orjson.OPT_INDENT_2).decode() if as_json else text)


def table(rows: Sequence[Sequence[object]]) -> str:
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
