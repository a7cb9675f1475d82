"""`studio font`."""

from typing import BinaryIO

import click

from studio.cli.output import json_option, show, table
from studio.cli.startup import prepare
from studio.errors import Refusal, quoted


@click.group()
def font() -> None:
    """Add, list and remove fonts for svg-render."""


@font.command()
@click.argument("files", type=click.File("rb"), nargs=-1, required=True)
@json_option
def add(files: tuple[BinaryIO, ...], as_json: bool) -> None:
    """Add TTF, OTF, TTC, WOFF or WOFF2 files."""
    prepare()
    from studio.accounts.permissions import COMMAND_LINE
    from studio.generations import fonts

    records: list[dict[str, str]] = []
    for file in files:
        try:
            added = fonts.add(COMMAND_LINE, file.read(fonts.LARGEST_BYTES + 1))
        except Refusal as refusal:
            earlier = " The files before it were added." if records else ""
            raise Refusal(f"{file.name}: {refusal}{earlier}") from None
        records.append({"family": added.family, "styles": added.styles})
    show(as_json, records, "\n".join("Added {family} {styles}.".format(**each) for each in records))


@font.command("list")
@json_option
def list_fonts(as_json: bool) -> None:
    """List the fonts that were added."""
    prepare()
    from studio.generations import fonts

    records = list(fonts.added().values("family", "styles"))
    show(as_json, records, table([["FAMILY", "STYLES"], *(list(r.values()) for r in records)]))


@font.command()
@click.argument("family")
def remove(family: str) -> None:
    """Remove every file of a family."""
    prepare()
    from studio.accounts.permissions import COMMAND_LINE
    from studio.generations import fonts

    wanted = family.strip().casefold()
    if not (found := [each for each in fonts.added() if each.family.casefold() == wanted]):
        raise Refusal(f"No font {quoted(family)} was added. `studio font list` names them.")
    fonts.remove(COMMAND_LINE, found)
    click.echo(f"Removed {found[0].family}.")
