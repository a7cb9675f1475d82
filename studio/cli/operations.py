"""Commands that look after the installation as a whole."""

import sys
from pathlib import Path

import click

from studio.cli.output import json_option, show, table
from studio.cli.startup import load_django, prepare


@click.command()
@json_option
def doctor(as_json: bool) -> None:
    """Check the public URL, database, broker, cache, worker, storage, mail and engines."""
    load_django()
    from studio.ops import doctor

    findings = doctor.run()
    rows = [("ok" if found.ok else "FAILED", found.check, found.detail) for found in findings]
    show(as_json, findings, table(rows))
    sys.exit(0 if all(found.ok for found in findings) else 1)


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def backup(file: Path) -> None:
    """Save the embedded database, the secret and the files. It is safe while serving."""
    prepare()
    from studio.ops import backups

    backups.save(file)
    click.echo(f"Saved {file}. It holds the secret key, so keep it private.")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--resume",
    is_flag=True,
    help="Leave credentials and jobs as they were. For the last act of a machine that has stopped.",
)
def restore(file: Path, resume: bool) -> None:
    """Unpack a backup into a data folder that has no people in it yet.

    Every live credential comes back paused, everyone is signed out, and unfinished jobs on remote
    engines are failed and refunded.
    """
    load_django()
    from studio.credentials.models import Credential
    from studio.ops import backups

    click.echo(f"Restored into {backups.restore(file, resume=resume)}.")
    if not resume and (paused := Credential.objects.paused().count()):
        click.echo(
            f"Credentials paused: {paused:,}. Revoke again any that were revoked after the backup, "
            "then run `studio key resume --restored`."
        )


@click.command()
def move_to_postgres() -> None:
    """Copy the embedded database into the empty one at DATABASE_URL.

    With STUDIO_STORAGE_URL set, the files are copied there too. The originals stay as they are.
    """
    prepare(moving=True)
    from studio.ops import move_to_postgres

    click.echo(
        f"Copied {move_to_postgres.to_postgres():,} rows. Keep DATABASE_URL set from now on."
    )
