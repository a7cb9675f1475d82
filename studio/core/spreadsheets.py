"""Writes CSV in which text stays text when a spreadsheet opens it."""

import csv
import io
from collections.abc import Iterable


def _as_text_cell(value: object) -> object:
    """Prefixes an apostrophe to text that a spreadsheet would otherwise run as a formula."""
    starts_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if starts_formula else value


def csv_lines(lines: Iterable[Iterable[object]]) -> bytes:
    buffer = io.StringIO()
    # Quote every cell, or a spreadsheet that splits on semicolons would split inside them.
    csv.writer(buffer, quoting=csv.QUOTE_ALL).writerows(map(_as_text_cell, line) for line in lines)
    return buffer.getvalue().encode()
