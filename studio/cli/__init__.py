"""The `studio` command. Commands import Django late, so that `--help` is instant."""

import sys

import click
from django.core.exceptions import ImproperlyConfigured
from django.db import DatabaseError

from studio import __version__
from studio.cli import (
    activity,
    api_tokens,
    approvals,
    credits,
    destinations,
    fonts,
    keys,
    models,
    operations,
    people,
    preview,
    servers,
    serving,
    settings,
    teams,
)
from studio.cli.startup import collect_less
from studio.core.logs import redact
from studio.errors import Refusal


@click.group(
    commands=[
        serving.serve,
        serving.worker,
        people.user,
        teams.team,
        credits.credits,
        credits.spend,
        api_tokens.token,
        settings.settings,
        keys.key,
        preview.preview,
        approvals.approval,
        destinations.notify,
        servers.server,
        models.model,
        fonts.font,
        activity.activity,
        operations.doctor,
        operations.backup,
        operations.restore,
        operations.move_to_postgres,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__)
def studio() -> None:
    """Scope Studio: a team's MCP tools, behind scoped credentials."""


def _fail(message: object, status: int = 1) -> None:
    click.echo(f"Error: {redact(' '.join(str(message).split()))}", err=True)
    sys.exit(status)


def main() -> None:
    collect_less()
    try:
        sys.exit(studio.main(prog_name="studio", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(error.exit_code)
    except click.NoSuchOption as error:
        takes_a_command = error.ctx is not None and error.ctx.command is servers.add
        _fail(
            error.format_message() + " Put -- before a command." * takes_a_command, error.exit_code
        )
    except click.ClickException as error:
        _fail(error.format_message(), error.exit_code)
    except click.Abort:
        sys.exit(130)
    except (Refusal, ImproperlyConfigured, OSError, UnicodeError) as error:
        _fail(error)
    except DatabaseError as error:
        _fail(f"The database failed: {error}. Check DATABASE_URL or STUDIO_DATA_DIR.")
