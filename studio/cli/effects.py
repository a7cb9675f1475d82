"""Makes a change, or only tries it, and prints which credentials gain or lose tools by it."""

from collections.abc import Callable, Iterable
from dataclasses import asdict
from typing import Any

import click

from studio.cli.output import show, table
from studio.core.text import some_of

dry_run_option = click.option(
    "--dry-run", is_flag=True, help="Change nothing, and show who would gain or lose tools."
)


def apply_and_show(
    change: Callable[[], None],
    scopes: Iterable[str],
    record: Callable[[], dict[str, Any]],
    done: str,
    *,
    dry_run: bool,
    as_json: bool,
) -> None:
    """`scopes` are those that the change can touch."""
    from studio.access import impact

    effects = impact.effects_of(change, impact.holding(scopes))
    if not dry_run:
        change()
    lines = ["Nothing was changed." if dry_run else done]
    if effects:
        rows = [
            (
                e.credential_id,
                *(some_of(n) or "-" for n in (e.gains, e.loses, e.repriced, e.used_lately)),
            )
            for e in effects
        ]
        lines.append(table([("CREDENTIAL", "GAINS", "LOSES", "NEW PRICE", "USED LATELY"), *rows]))
    elif dry_run:
        lines.append("No live credential would gain or lose a tool.")
    show(as_json, record() | {"effects": [asdict(effect) for effect in effects]}, "\n".join(lines))
