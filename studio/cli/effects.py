"""Makes a change, or only tries it, and prints what it does to live credentials."""

from collections.abc import Callable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from studio.cli.output import show, table
from studio.core.text import some_of

if TYPE_CHECKING:
    from studio.credentials.models import CredentialQuerySet

dry_run_option = click.option(
    "--dry-run", is_flag=True, help="Change nothing, and show the effect on live credentials."
)


def apply_and_show(
    change: Callable[[], object],
    touched: "CredentialQuerySet",
    record: Callable[[], dict[str, Any]],
    done: str,
    *,
    dry_run: bool,
    as_json: bool,
) -> None:
    from studio.flows import impact

    effects = impact.effects_of(change, touched)
    if not dry_run:
        change()
    lines = ["Nothing was changed." if dry_run else done]
    lines.append(
        table(
            (effect.credential_id, label.lower(), some_of(names))
            for effect in effects
            for label, names in effect.in_words().items()
        )
    )
    if dry_run and not effects:
        lines.append("It would affect no live credential.")
    text = "\n".join(filter(None, lines))
    show(as_json, record() | {"effects": [asdict(effect) for effect in effects]}, text)
