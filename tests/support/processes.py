"""Which processes still run, and connections that reach one web process of several."""

import ssl
from contextlib import suppress

import httpx2
import psutil

from tests.support.assistant import MODERN, Assistant, envelope
from tests.support.installation import until

_NO_TLS_NEEDED = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def wait_until_gone(processes):
    """Any that outlast the wait are killed, so that a failing test leaves none behind either."""
    try:
        until(lambda: not any(map(is_running, processes)), what=f"the end of {processes}")
    finally:
        for process in filter(is_running, processes):
            process.kill()


def _own_port(response):
    return response.extensions["network_stream"].get_extra_info("client_addr")[1]


def connection_to(web_process, url, **options):
    """Returns a client whose one connection this process has accepted. It never opens another."""
    limits = httpx2.Limits(max_connections=1, keepalive_expiry=None)
    client = httpx2.Client(
        base_url=url, timeout=120, limits=limits, verify=_NO_TLS_NEEDED, **options
    )

    def connect():
        port = _own_port(client.get("/healthz"))
        if any(each.raddr and each.raddr.port == port for each in web_process.net_connections()):
            return port
        client.get("/healthz", headers={"Connection": "close"})
        return None

    port = until(connect, what="that web process to accept a connection")

    def check(response):
        assert _own_port(response) == port, "the connection was replaced"

    client.event_hooks["response"].append(check)
    return client


class AssistantAt(Assistant):
    """One whose requests all go over this connection."""

    def __init__(self, connection, secret, version=MODERN):
        super().__init__(str(connection.base_url).rstrip("/"), secret, version)
        self.connection = connection

    def post(self, method, params=None, headers=None):
        body, routing = envelope(method, params, self.version)
        return self.send(body, routing | (headers or {}))

    def send(self, message, headers=None):
        return self.connection.post(self.url, json=message, headers=self.headers | (headers or {}))
