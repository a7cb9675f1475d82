"""A private CA, TLS to Redis and mail, a SOCKS proxy, and a volume that another user owns."""

import json
import os
import shutil
import ssl
import sys

import pytest
import trustme

from tests.support import services
from tests.support.assistant import Assistant
from tests.support.engines import ComfyUI, OpenAI
from tests.support.installation import Installation, until
from tests.support.mailbox import Mailbox
from tests.support.socks import SocksProxy

pytestmark = pytest.mark.own_set_up


@pytest.fixture
def authority(tmp_path):
    made = trustme.CA()
    made.file = str(tmp_path / "ca.pem")
    made.cert_pem.write_to_path(made.file)
    made.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    made.issue_cert("127.0.0.1").configure_cert(made.context)
    return made


def doctor(installation, **settings):
    findings = json.loads(installation.run("doctor", "--json", **settings).stdout)
    return {finding["check"]: "ok" if finding["ok"] else finding["detail"] for finding in findings}


def test_engines_and_mail_behind_a_private_ca(installation, authority):
    key, trusting = installation.key_for_new_person()["key"], {"STUDIO_CA_FILE": authority.file}
    with (
        OpenAI().behind_tls(authority.context) as paid,
        ComfyUI().behind_tls(authority.context) as comfy,
        Mailbox().behind_tls(authority.context) as mailbox,
    ):
        installation.add_model("paid", paid)
        installation.add_model("comfy", comfy)
        installation.settings["STUDIO_EMAIL_URL"] = mailbox.url
        found = doctor(installation)
        assert all("STUDIO_CA_FILE" in found[name] for name in ("model paid", "mail"))
        assert "not trusted" in installation.run("user", "reset", "owner@example.com").stderr
        with installation.serving() as server:
            assistant = Assistant(server.url, key)
            assert "certificate" in assistant.wait(assistant.start("paid"))["error"]
        assert paid.seen == mailbox.bodies == []

        installation.settings |= trusting
        comfy.finish.clear()
        with installation.serving() as server:
            assistant = Assistant(server.url, key)
            assert assistant.output(assistant.start("paid"))
            generation_id = assistant.start("comfy")
            until(lambda: assistant.state(generation_id)["progress"] == 40)
            comfy.finish.set()
            assert assistant.output(generation_id)
            assert set(doctor(installation).values()) == {"ok"}
        for command in ("create", "reset"):
            made = installation.json("user", command, "new@example.com")
            assert made["mailed"] and made["link"] in mailbox.bodies.pop()


@pytest.mark.parametrize("certified_as", ["127.0.0.1", "elsewhere.example"])
def test_redis_gets_its_password_only_after_its_certificate_is_checked(
    tmp_path, migrated, authority, certified_as
):
    if not services.available():
        pytest.skip("Redis is not installed")
    redis, pem = services.Redis(tmp_path), tmp_path / "redis.pem"
    authority.issue_cert(certified_as).private_key_and_cert_chain_pem.write_to_path(pem)
    tls = f"--port 0 --tls-port {redis.port} --tls-auth-clients no --requirepass sesame".split()
    redis.start(*tls, "--tls-cert-file", pem, "--tls-key-file", pem)
    try:
        url = f"rediss://:sesame@127.0.0.1:{redis.port}"
        installation = migrated(Installation(tmp_path, embedded=True, REDIS_URL=url))
        trusting = {"STUDIO_CA_FILE": authority.file}
        found = doctor(installation, **({} if certified_as == "127.0.0.1" else trusting))
        assert all("certificate is not trusted" in found[name] for name in ("broker", "cache"))
        if certified_as == "127.0.0.1":
            installation.settings |= trusting
            key = installation.key_for_new_person()["key"]
            with installation.serving() as server:
                assistant = Assistant(server.url, key)
                assert assistant.output(assistant.start()) and "sesame" not in server.log
    finally:
        redis.stop()


@pytest.mark.parametrize("scheme", ["socks", "socks5h"])
def test_an_engine_through_a_socks_proxy(installation, scheme):
    key = installation.key_for_new_person()["key"]
    with OpenAI() as near, OpenAI() as far, SocksProxy(far.url) as proxy:
        far.url = "http://engine.invalid"
        installation.add_model("near", near)
        installation.add_model("far", far)
        unset = dict.fromkeys(("http_proxy", "HTTP_PROXY", "no_proxy", "NO_PROXY"), "")
        installation.settings |= unset | {"all_proxy": f"{scheme}://{proxy.address}"}
        with installation.serving() as server:
            assistant = Assistant(server.url, key)
            assert all(assistant.output(assistant.start(model)) for model in ("near", "far"))
            assert proxy.names == ["engine.invalid"]
            assert set(doctor(installation).values()) == {"ok"}


def test_a_volume_that_belongs_to_another_user(tmp_path):
    if not shutil.which("setpriv"):
        pytest.skip("setpriv is not on PATH")
    # Without this right, root cannot change the mode of a folder that it does not own.
    command = ["setpriv", "--bounding-set=-fowner", sys.executable, "-m", "studio.cli"]
    installation = Installation(tmp_path, embedded=True, command=command)
    installation.data.mkdir()
    installation.data.chmod(0o777)
    os.chown(installation.data, 12345, 12345)
    key = installation.key_for_new_person()["key"]
    with installation.serving() as server:
        assistant = Assistant(server.url, key)
        assert assistant.output(assistant.start())
        assert installation.data.stat().st_mode & 0o777 == 0o777
        assert [path for path in installation.data.iterdir() if path.stat().st_mode & 0o077] == []


# Only root can give a folder away. It is not a skip, which would fail `.ci/run` for anyone else.
test_a_volume_that_belongs_to_another_user.__test__ = os.geteuid() == 0
