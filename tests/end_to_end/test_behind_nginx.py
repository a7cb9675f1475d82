"""The whole walk through the nginx file in deploy/, with TLS."""

import os
import re
import shutil
import ssl
import subprocess

import pytest
from playwright.sync_api import expect

from tests.support import assistant as plain
from tests.support import services
from tests.support.assistant import Assistant, official_client, run
from tests.support.installation import ROOT, free_port, until
from tests.support.loopback import StandIn
from tests.support.oauth import Flow, query_of
from tests.support.people import PASSWORD
from tests.support.pictures import SVG, picture

pytestmark = pytest.mark.own_set_up


@pytest.fixture
def nginx(tmp_path):
    program = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
    if not program:
        pytest.skip("nginx is not installed")
    public, upstream = free_port(), free_port()
    certificate = [
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-subj",
        "/CN=localhost",
        "-addext",
        "subjectAltName=DNS:localhost",
    ]
    subprocess.run(
        ["openssl", "req", *certificate, "-keyout", "privkey.pem", "-out", "fullchain.pem"],
        cwd=tmp_path,
        check=True,
        capture_output=True,
    )
    site = (ROOT / "deploy/nginx.conf").read_text()
    for shipped, ours in {
        "listen 443": f"listen 127.0.0.1:{public}",
        ":8000": f":{upstream}",
        "/etc/ssl/studio": tmp_path,
        "/var/log/nginx": tmp_path,
    }.items():
        site = site.replace(shipped, str(ours))
    scratch = "".join(
        f"{kind}_temp_path {tmp_path}/{kind};"
        for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (tmp_path / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {tmp_path}/pid; {'user root;' * (os.geteuid() == 0)} events {{}} http {{ {scratch}\n{site} }}"
    )
    with subprocess.Popen([program, "-c", tmp_path / "nginx.conf", "-e", "stderr"]) as process:
        try:
            until(lambda: services.listening(public))
            yield (
                f"https://localhost:{public}",
                upstream,
                ssl.create_default_context(cafile=tmp_path / "fullchain.pem"),
            )
        finally:
            process.terminate()


def test_the_whole_walk(installation, nginx, new_tab, monkeypatch):
    url, upstream, trust = nginx
    monkeypatch.setattr(plain, "http", http := plain.httpx2.Client(verify=trust, timeout=120))
    tab = new_tab(ignore_https_errors=True)
    with (
        installation.serving(
            port=upstream, STUDIO_URL=f"{url}/", STUDIO_TRUSTED_PROXIES="127.0.0.1"
        ) as server,
        StandIn() as callback,
    ):
        tab.goto(re.search(r"https\S+/setup\S+", server.log)[0])
        tab.get_by_label("Email").fill("first@example.com")
        tab.get_by_label("Password").fill(PASSWORD)
        tab.get_by_role("button", name="Create account").click()
        tab.get_by_role("link", name="New key").click()
        assert all(cookie["secure"] for cookie in tab.context.cookies())
        tab.get_by_label("Name", exact=True).fill("Behind nginx")
        tab.get_by_role("button", name="Create and follow").click()
        expect(tab.get_by_text("these 9 tools")).to_be_visible()
        tab.get_by_text("Finer limits").click()
        tab.get_by_label("Allowed addresses").fill("127.0.0.1")
        tab.get_by_role("button", name="Create key").click()
        assistant = Assistant(url, tab.inner_text("#key"))

        reserved, heard = assistant.reserve(), []

        async def feed_once_waiting(*progress):
            heard.append(progress)
            if len(heard) == 1:
                http.put(
                    reserved["uploadUrl"], content=picture().ljust(25 * 2**20, b"\0")
                ).raise_for_status()

        async def wait():
            async with official_client(
                assistant.url, headers=assistant.headers, verify=trust
            ) as client:
                which = {"generationId": reserved["generationId"]}
                return await client.call_tool(
                    "wait_generation", which, progress_callback=feed_once_waiting
                )

        assert run(wait()).structured_content["outputUrl"].startswith(url)
        assert assistant.output(assistant.start("svg-render", SVG)).startswith(b"\x89PNG")

        issuer = http.get(f"{url}/.well-known/oauth-authorization-server").json()
        client = http.post(
            issuer["registration_endpoint"],
            json={"redirect_uris": [callback.url], "token_endpoint_auth_method": "none"},
        ).json()
        flow = Flow(assistant, client["client_id"], callback.url)
        tab.goto(url + flow.path(resource=f"{url}/mcp"))
        tab.get_by_role("button", name="Allow").click()
        tab.wait_for_url(f"{callback.url}/**")
        returned = query_of(tab.url)
        assert returned["iss"] == issuer["issuer"] == url
        form = {
            "grant_type": "authorization_code",
            "code": returned["code"],
            "code_verifier": flow.verifier,
            "client_id": flow.client_id,
        }
        assert (
            Assistant(
                url, http.post(issuer["token_endpoint"], data=form).json()["access_token"]
            ).status()
            == 200
        )

        tab.goto(f"{url}/keys/")
        tab.get_by_role("button", name="Revoke").click()
        tab.get_by_role("button", name="Revoke key").click()
        expect(tab.get_by_text("Revoked “")).to_be_visible()
        assert assistant.status() == 401
        assert "strict-transport-security" in http.get(url).headers
    access_log = (installation.folder / "studio.log").read_text()
    assert (
        "/outputs/" in access_log and "signature" not in access_log and "token=" not in access_log
    )
