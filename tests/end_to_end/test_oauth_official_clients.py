"""Each official client goes from a bare URL to a finished generation, with Chromium signing in."""

import json
import shutil
import subprocess
import sys

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from studio.oauth.models import AccessToken, RefreshToken
from tests.support import contract
from tests.support.assistant import http
from tests.support.installation import ROOT
from tests.support.loopback import StandIn
from tests.support.oauth import Flow
from tests.support.people import PASSWORD

CLIENTS = ROOT / "tests/clients"


@pytest.fixture(params=["python", "typescript"])
def command(request):
    if request.param == "python":
        return [sys.executable, CLIENTS / "python_client.py"]
    folder = request.getfixturevalue("node_modules")("@modelcontextprotocol/client@2")
    return ["node", shutil.copy(CLIENTS / "typescript_client.mjs", folder)]


def sign_in(tab, person):
    tab.get_by_label("Email").fill(person.email)
    tab.get_by_label("Password").fill(PASSWORD)
    tab.get_by_role("button", name="Sign in", exact=True).click()


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_connect_refresh_step_up_and_revoke(new_person, new_tab, command, host):
    person, tab = new_person(password=PASSWORD), new_tab()
    base = person.url.replace("127.0.0.1", host)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        StandIn() as callback,
        subprocess.Popen([*command, f"{base}/mcp", f"{callback.url}/callback"], **pipes) as client,
    ):

        def tell(message):
            print(json.dumps(message), file=client.stdin, flush=True)
            return json.loads(client.stdout.readline())

        def allow():
            tab.get_by_role("button", name="Allow").click()
            tab.wait_for_url(f"{callback.url}/**")
            return tell(tab.url)["result"]

        tab.goto(tell({})["authorize"])
        sign_in(tab, person)
        expect(tab.get_by_text("will see these 9 tools")).to_be_visible()
        tab.uncheck("[value=generate]")
        expect(tab.get_by_text("will see these 6 tools")).to_be_visible()
        assert allow() == contract.TOOLS_OF["models read"]

        AccessToken.objects.filter(user=person.user).update(expires=timezone.now())
        assert tell({"expired": True}) == {"result": contract.TOOLS_OF["models read"]}
        assert RefreshToken.objects.filter(user=person.user).count() == 2

        order = {"modelId": "qr-code", "prompt": "hello", "wait": True}
        tab.goto(tell({"tool": "generate", "args": order})["authorize"])
        expect(tab.get_by_text("is asking to add")).to_contain_text("generate")
        done = allow()
        assert done["outputUrl"].startswith(base)
        assert http.get(done["outputUrl"]).content.startswith(b"\x89PNG")

        tab.goto(f"{base}/connections/")
        tab.get_by_role("button", name="Revoke").first.click()
        tab.get_by_role("button", name="Revoke connection").click()
        expect(tab.get_by_text("Revoked “")).to_be_visible()
        # Neither its token nor its refresh works, so all it can do is ask again.
        assert "authorize" in tell({"expired": True})
        client.kill()


def test_an_error_reaches_the_client_even_straight_after_signing_in(new_person, new_tab):
    person, tab = new_person(password=PASSWORD), new_tab()
    with StandIn() as callback:
        flow = Flow(person, None, callback.url, redirect_uris=[callback.url])
        tab.goto(person.url + flow.path(code_challenge_method="plain"))
        sign_in(tab, person)
        tab.wait_for_url(f"{callback.url}/?error=invalid_request*")
