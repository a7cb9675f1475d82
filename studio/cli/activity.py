"""`studio activity`."""

import sys

import click

from studio.cli.startup import prepare


@click.group()
def activity() -> None:
    """Export what happened."""


@activity.command()
@click.option("--format", "file_format", type=click.Choice(["csv", "jsonl"]), default="csv")
def export(file_format: str) -> None:
    """Write every event and logged call to standard output, oldest first."""
    prepare()
    from studio.activity import export
    from studio.activity.models import Call, Event
    from studio.credentials.models import Credential

    rows = export.rows(Event.objects.all(), Call.objects.all(), Credential.objects.names)
    sys.stdout.buffer.writelines(export.stream(rows, file_format))
