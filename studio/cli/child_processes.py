"""What each of the supervisor's children runs."""

import resource
import socket
import sys

from studio.cli.startup import collect_as_usual, collect_less, load_django
from studio.cli.supervisor import GRACE_SECONDS, stop_with_supervisor
from studio.generations.media import sandbox


def web(descriptor: str) -> None:
    import uvicorn

    # A forwarded call takes two sockets, and many systems begin with room for 1,024.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 10_240)), hard))
    config = uvicorn.Config(
        "studio.asgi:application",
        lifespan="on",
        http="studio.endpoint.http_protocol:Protocol",
        ws="none",
        # An access log would record signed links. The call log takes its place.
        access_log=False,
        log_config=None,
        # STUDIO_TRUSTED_PROXIES decides this instead.
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=GRACE_SECONDS - 3,
        # Longer than a proxy's or a client's own, so that they are the ones to close.
        timeout_keep_alive=75,
    )

    class Server(uvicorn.Server):
        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            from studio.approvals import waiting
            from studio.generations import watcher
            from studio.servers import in_flight

            # Each then answers with its generation's id, instead of being cut off.
            watcher.end_all_waits()
            waiting.end_all()
            in_flight.end_all_soon()
            await super().shutdown(sockets)

    Server(config).run([socket.socket(fileno=int(descriptor))])


def worker() -> None:
    load_django()
    from studio.generations import worker

    collect_as_usual()
    worker.run()


if __name__ == "__main__":
    collect_less()
    stop_with_supervisor(sys.argv[1])
    sandbox.fork_server.share(int(sys.argv[2]))
    if sys.argv[1] == "web":
        web(sys.argv[3])
    else:
        worker()
