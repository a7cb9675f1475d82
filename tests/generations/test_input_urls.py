"""An input is fetched only from a public host that an admin has listed."""

import socket
import ssl

import pytest
import trustme

from studio.core import outbound
from studio.generations.media.limits import MAX_INPUT_BYTES
from tests.support.approvals import answer, ask
from tests.support.engines import status
from tests.support.loopback import StandIn
from tests.support.pictures import opened, picture

HOST = "cdn.example.com"
RESIZE = {"modelId": "image-resize", "options": {"width": 8}}


class Files(StandIn):
    def answer(self, seen, reply):
        reply.send(picture())


@pytest.fixture
def host(site, monkeypatch, policy):
    """A listed host. Every name at example.com leads to it, on loopback."""
    authority, resolve = trustme.CA(), socket.getaddrinfo
    serving, trusting = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.create_default_context()
    authority.issue_cert("*.example.com").configure_cert(serving)
    authority.configure_trust(trusting)

    def resolve_here(name, *more, **options):
        return resolve(
            "127.0.0.1" if str(name).endswith(".example.com") else name, *more, **options
        )

    monkeypatch.setattr(socket, "getaddrinfo", resolve_here)
    monkeypatch.setattr(outbound, "tls_context", lambda: trusting)
    monkeypatch.setenv("no_proxy", "*")
    policy(input_hosts=(HOST,))
    with Files().behind_tls(serving) as files:
        files.link = files.url.replace("127.0.0.1", HOST) + "/a.png?token=private"
        yield files


@pytest.fixture
def public(host, monkeypatch):
    monkeypatch.setattr(outbound, "_is_public", lambda address: True)
    return host


def test_it_is_fetched_once_and_not_for_a_repeat(public, assistant, recent_log):
    order = RESIZE | {"inputs": [public.link], "idempotencyKey": "k"}
    first, second = (assistant.call("generate", **order)["generationId"] for _ in "12")
    assert opened(assistant.output(first)).size == (8, 4) and first == second
    [seen] = public.seen
    assert seen.headers["Host"].startswith(HOST) and "private" not in recent_log()


def test_a_listed_host_with_a_private_address_is_not_asked(host, assistant):
    assert "not a public address" in assistant.error("generate", **RESIZE, inputs=[host.link])
    assert host.seen == []


@pytest.mark.parametrize(
    ("hosts", "old", "new", "cause"),
    [
        ((), "", "", "No input is fetched"),
        ((HOST,), "cdn.", "evilcdn.", "only from cdn.example.com"),
        (("*.cdn.example.com",), "cdn.", "evilcdn.", "only from"),
        ((HOST,), "https", "http", "must begin with https"),
        ((HOST,), "cdn.", "cdn.example.com@other.", "no password"),
    ],
)
def test_no_other_host_is_asked(public, assistant, policy, hosts, old, new, cause):
    policy(input_hosts=hosts)
    assert cause in assistant.error("generate", **RESIZE, inputs=[public.link.replace(old, new)])
    assert public.seen == []


def test_a_bad_answer_names_its_cause_and_costs_nothing(public, assistant):
    for answered, cause in (
        (status(302, Location=public.link.replace("cdn", "other")), "only from"),
        (status(404), "HTTP 404"),
        (status(200, b"<html>Sign in</html>"), "not an image"),
        (lambda seen, reply: reply.begin(200, MAX_INPUT_BYTES + 1), "over 25 MiB"),
    ):
        public.script("/a.png", answered)
        refusal = assistant.error("generate", **RESIZE, inputs=[public.link])
        assert cause in refusal and "private" not in refusal
    assert (len(public.seen), assistant.credits()) == (4, (100, 0))


def test_it_is_no_way_around_upload_input_or_an_approval(public, person):
    order = RESIZE | {"inputs": [public.link]}
    assert "upload_input" in person.key(tools=("generate",)).error("generate", **order)
    asking = person.key(ask_first=("generate",))
    approval = ask(asking, "generate", **order)
    assert public.seen == []
    answer(person, approval, "once")
    assert asking.call("generate", **order)["generationId"] and len(public.seen) == 1


def test_an_admin_lists_hosts_as_they_are_pasted(admin, policy):
    saved = admin.web.submit(
        "/admin/settings/", input_hosts="https://CDN.example.com/a.png, *.b.example"
    )
    assert saved.one("#id_input_hosts")["value"] == "cdn.example.com, *.b.example"
    assert "not a host name" in admin.web.submit(saved, input_hosts="*").error_beside("input_hosts")
