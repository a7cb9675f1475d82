"""What `/mcp` does with a raw socket, several processes and a failing database."""

import socket

from tests.support.assistant import Assistant


def test_an_oversized_body_is_refused_before_it_is_sent(assistant):
    host, port = assistant.base_url.removeprefix("http://").split(":")
    with socket.create_connection((host, port), timeout=60) as connection:
        connection.sendall(
            f"POST /mcp HTTP/1.1\r\nHost: {host}\r\nAuthorization: Bearer {assistant.secret}\r\n"
            f"Content-Length: {16 * 2**20 + 1}\r\n\r\n".encode()
        )
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_every_process_shares_the_rate_limit_and_sees_a_revocation(installation):
    issued = installation.key_for_new_person("a@example.com", 1, "--rate-limit", 30)
    with installation.serving("--workers", "2", "--no-worker") as server:
        assistant = Assistant(server.url, issued["key"], headers={"Connection": "close"})
        assert [assistant.status() for _ in range(60)].count(200) == 30
        installation.json("key", "revoke", issued["id"])
        assert {assistant.status() for _ in range(20)} == {401}


def test_a_failing_database_is_503_and_never_access(installation):
    key = installation.key_for_new_person()["key"]
    rename = "from django.db import connection; connection.cursor().execute('ALTER TABLE {} RENAME TO {}')"
    with installation.serving("--no-worker") as server:
        assistant = Assistant(server.url, key)
        assert assistant.status() == 200
        installation.python(rename.format("credentials_keysecret", "away"))
        assert assistant.status() == 503
        installation.python(rename.format("away", "credentials_keysecret"))
        assert assistant.status() == 200
