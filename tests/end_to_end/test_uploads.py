"""One person's stalled uploads hold up nobody else."""

import select
import socket
from contextlib import ExitStack

from tests.support import oauth
from tests.support.assistant import http
from tests.support.pictures import picture


def stalled(server, method, target, headers=""):
    host = server.url.removeprefix("http://")
    line = socket.create_connection(("127.0.0.1", int(host.partition(":")[2])), timeout=60)
    head = f"{method} {target} HTTP/1.1\r\nHost: {host}\r\nContent-Length: 900000\r\n{headers}\r\n"
    line.sendall(head.encode() + bytes(100))
    return line


def test_stalled_senders_hold_up_nobody(server, assistant, outsider):
    reserved, other = assistant.reserve(), outsider.key()
    link = reserved["uploadUrl"].removeprefix(server.url)
    form = "Content-Type: application/x-www-form-urlencoded\r\n"
    with ExitStack() as stack:
        lines = [
            stack.enter_context(stalled(server, *request))
            for request in [
                ("PUT", link),
                ("POST", "/token", form),
                ("POST", "/accounts/login/", form),
            ]
            * 48
        ]
        assert other.output(other.start()) and oauth.connect(outsider).assistant.status() == 200
        http.put(other.reserve()["uploadUrl"], content=picture()).raise_for_status()
        # None of them was cut off to make room.
        assert select.select(lines, [], [], 0)[0] == []
        assert all(b" 408 " in line.recv(100) for line in lines)
    assert http.put(reserved["uploadUrl"], content=picture()).status_code == 200


def test_a_dead_link_is_refused_before_its_body_is_read(server, person, assistant):
    link = assistant.reserve()["uploadUrl"].removeprefix(server.url)
    person.web.submit(assistant.page + "revoke/")
    with stalled(server, "PUT", link) as line:
        assert b" 403 " in line.recv(100)
