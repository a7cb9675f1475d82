"""The MCP App in Chromium, under the official host bridge."""

import os
import subprocess

import pytest
from playwright.sync_api import expect

from studio.builtin.app_page import URI
from tests.support.assistant import HANDSHAKE, http
from tests.support.engines import OpenAI, recording, variations
from tests.support.hosted_engines import Replicate
from tests.support.installation import ROOT
from tests.support.pictures import picture

PACKAGES = (
    "@modelcontextprotocol/ext-apps@2.2.0",
    *("@modelcontextprotocol/client@2", "@modelcontextprotocol/core@2", "zod@4", "esbuild"),
)


@pytest.fixture(scope="module")
def host_script(node_modules):
    modules = node_modules(*PACKAGES) / "node_modules"
    bundling = [modules / ".bin/esbuild", ROOT / "tests/clients/app_host.mjs", "--bundle"]
    found_in = os.environ | {"NODE_PATH": str(modules)}
    return subprocess.run(bundling, env=found_in, check=True, capture_output=True, text=True).stdout


@pytest.fixture
def show(new_tab, host_script, request):
    """Calls generate and shows its result. Returns the host's tab, the app, and the app's calls."""

    def show(assistant, theme="light", **arguments):
        client, tab, calls = (
            assistant.using(version=HANDSHAKE),
            new_tab(viewport={"width": 640, "height": 420}),
            [],
        )
        tabs.append(tab)

        def relay(name, given):
            calls.append(name)
            # This thread also drives the browser, so it must not be held for long.
            return client.result(name, **given | ({"timeoutSeconds": 0} if "wait" in name else {}))

        tab.expose_function("relayCall", relay)
        tab.goto(assistant.base_url + "/healthz")
        tab.set_content(f'<html style="color-scheme: {theme}"><body>')
        tab.evaluate(f"() => {{ {host_script} }}")
        [page] = client.post("resources/read", {"uri": URI}).json()["result"]["contents"]
        result = client.result("generate", **arguments)
        tab.evaluate(
            "showApp", {"page": page, "input": arguments, "result": result, "theme": theme}
        )
        return tab, tab.frame_locator("iframe"), calls

    tabs = []
    yield show
    for tab in tabs:
        if folder := os.environ.get("SCREENSHOTS"):
            tab.screenshot(path=f"{folder}/app/{request.node.name}-{tabs.index(tab)}.png")
        assert tab.evaluate("bridge.teardownResource({})") == {}


def test_it_takes_the_files_and_shows_progress_and_results(show, assistant):
    with OpenAI() as engine:
        engine.finish.clear()
        order = {"modelId": engine.add_model(most_inputs=2), "prompt": "a hat", "count": 3}
        tab, app, _ = show(assistant, **order, inputs=["upload"] * 2, title="<i>Hats</i>")
        expect(app.get_by_role("heading")).to_have_text("<i>Hats</i>")
        for label, content in (("Image", b"junk"), ("Image", picture()), ("Mask", picture())):
            file = {"name": "a.png", "mimeType": "image/png", "buffer": content}
            app.get_by_label(label).set_input_files(file)
            expect(app.get_by_role("alert")).to_have_count(int(content == b"junk"))
        expect(app.get_by_role("progressbar")).to_be_visible()
        engine.finish.set()
        expect(app.get_by_role("img")).to_have_count(3)
    expect(app.get_by_alt_text("Output 2")).to_have_js_property("naturalWidth", 65)
    app.get_by_role("button", name="Open", exact=True).last.click()
    app.get_by_role("button", name="Open in Scope Studio").click()
    tab.wait_for_function("opened.length == 2")
    output, page = tab.evaluate("opened")
    assert http.get(output).content == variations(3)[2] and "/generations/" in page


def test_a_video_plays_without_another_call(show, assistant):
    with Replicate() as service:
        service.makes = "webm", recording("", "webm", video="libvpx")
        order = {"modelId": service.add_model(output="video"), "prompt": "a fox", "wait": True}
        _, app, calls = show(assistant, "dark", **order)
    video = app.locator("video[poster]")
    assert (
        video.evaluate("video => (video.muted = true, video.play().then(() => video.videoWidth))")
        == 64
    )
    assert calls == []


def test_it_calls_nothing_that_the_credential_lacks_and_says_what_went_wrong(show, person):
    limited = person.key(tools=("generate",))
    _, app, calls = show(limited, modelId="image-resize", options={"width": 8})
    expect(app.get_by_role("status")).to_have_text("Waiting for your files")
    assert app.locator("input").count() == 0 and calls == []
    expect(show(limited, modelId="qr-code")[1].get_by_role("alert")).to_contain_text(
        "needs a prompt"
    )
