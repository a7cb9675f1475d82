"""`studio serve` and `studio worker`."""

import ipaddress
import os
import socket

import click

from studio.cli.startup import prepare
from studio.cli.supervisor import Supervisor
from studio.errors import Refusal


def _listen(host: str, port: int) -> socket.socket:
    from studio.settings import environment

    try:
        family, _, _, _, address = socket.getaddrinfo(
            "127.0.0.1" if host == "localhost" else host.strip("[]"), port, type=socket.SOCK_STREAM
        )[0]
        if not (ipaddress.ip_address(address[0]).is_loopback or environment.public_url()):
            raise Refusal(
                f"To listen on {host}, set STUDIO_URL to the address that people will use."
            )
        return socket.create_server(address, family=family, backlog=2048)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise Refusal(f"Cannot listen on {host}:{port}: {cause}. Try --host or --port.") from None


def _remember_url(listener: socket.socket) -> str:
    """Other commands print links, and without STUDIO_URL this is all they have to go by."""
    from django.conf import settings

    from studio.settings import environment
    from studio.settings.origins import origin_of

    host, port = listener.getsockname()[:2]
    url = origin_of(f"http://{f'[{host}]' if ':' in host else host}:{port}")
    if not settings.CONFIGURED_URL:
        (settings.DATA_DIR / environment.LAST_URL_FILE).write_text(url)
        settings.PUBLIC_URL = os.environ[environment.LISTENING_VARIABLE] = url
    return url


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True)
@click.option("--workers", type=click.IntRange(1, 256), default=1, help="Web processes.")
@click.option("--no-worker", is_flag=True, help="Leave jobs to a `studio worker` elsewhere.")
def serve(host: str, port: int, workers: int, no_worker: bool) -> None:
    """Run the web server, a job worker and the scheduler."""
    listener = _listen(host, port)
    prepare()
    from studio.accounts import links
    from studio.activity import metrics
    from studio.core import public_url, throttle
    from studio.ops import installation, scheduler

    listening = _remember_url(listener)
    os.environ[throttle.WEB_PROCESSES_VARIABLE] = str(workers)
    metrics.share_between_children(listener.getsockname()[1])
    roles = ["web"] * workers + ([] if no_worker else ["worker"])
    with (
        installation.running(),
        Supervisor(roles, listener) as supervisor,
        scheduler.running(),
    ):
        url = public_url.base_url()
        click.echo(f"Scope Studio is at {url}" + ("" if url == listening else f" ({listening})"))
        if not links.admin_exists():
            click.echo(f"Create the first admin within an hour:\n\n  {links.setup_link()}\n")
        click.echo("Press Ctrl-C to stop.")
        supervisor.watch()


@click.command()
def worker() -> None:
    """Run a job worker alone."""
    prepare()
    from studio.ops import installation

    with installation.running(), Supervisor(["worker"]) as supervisor:
        click.echo("The worker is running. Press Ctrl-C to stop.")
        supervisor.watch()
