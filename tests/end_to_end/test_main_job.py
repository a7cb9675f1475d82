"""From an empty folder to a PNG and a revoked key, as a person and their assistant would."""

import json
import re
import signal

import psutil
import pytest
from playwright.sync_api import expect

from tests.support import contract
from tests.support.assistant import Assistant, http, official_client, run
from tests.support.browser import previewed
from tests.support.installation import Installation, until
from tests.support.pictures import SVG, opened
from tests.support.web import Visitor


async def render_and_download(config, mode):
    async with official_client(config["url"], mode, headers=config["headers"]) as client:
        names = [tool.name for tool in (await client.list_tools()).tools]
        started = await client.call_tool("generate", {"modelId": "svg-render", "prompt": SVG})
        which = {"generationId": started.structured_content["generationId"]}
        done = await client.call_tool("wait_generation", which)
        assert done.structured_content["status"] == "completed"
        facts, preview = (await client.call_tool("download_output", which)).content
        assert preview.type == "image"
        return names, json.loads(facts.text)["outputUrl"]


def test_the_whole_walk(tmp_path, new_tab):
    tab = new_tab(permissions=["clipboard-read", "clipboard-write"])
    with Installation(tmp_path).serving() as server:
        link = re.search(r"http\S+/setup\S+", server.log)[0]
        tab.goto(link)
        tab.get_by_label("Email").fill("first@example.com")
        tab.get_by_label("Password").fill("a long test password")
        tab.get_by_role("button", name="Create account").click()
        tab.get_by_role("link", name="New key").click()

        expect(tab.get_by_text("It sees no tools")).to_be_visible()
        tab.get_by_label("Name", exact=True).fill("Laptop")
        tab.check("[name=scopes][value=generate]")
        expect(tab.get_by_text("but not follow it")).to_be_visible()
        assert previewed(tab) == contract.GENERATE
        tab.get_by_role("button", name="Create and follow").click()
        expect(tab.get_by_text("It sees these 9 tools")).to_be_visible()
        tab.uncheck("[name=scopes][value=models]")
        expect(tab.get_by_text("It sees these 8 tools")).to_be_visible()
        promised = previewed(tab)
        tab.get_by_role("button", name="Create key").click()

        tab.get_by_text("Cursor", exact=True).click()
        tab.locator("[data-client=Cursor] [data-copy]").click()
        expect(tab.get_by_text("Copied")).to_be_visible()
        config = json.loads(tab.evaluate("navigator.clipboard.readText()"))["mcpServers"]["studio"]
        key = tab.inner_text("#key")
        tab.reload()
        assert key not in tab.content()

        tab.get_by_role("link", name="Overview").click()
        for mode in ("auto", "legacy"):
            names, output_url = run(render_and_download(config, mode))
            assert names == promised == contract.TOOLS_OF["read generate"]
            png = opened(http.get(output_url).content)
            assert (png.format, png.size) == ("PNG", (120, 80))
            assert png.convert("RGB").getpixel((5, 5)) == (255, 0, 0)
        expect(tab.get_by_text("Your assistant has reached this server")).to_be_visible()

        tab.get_by_role("link", name="Keys", exact=True).click()
        expect(tab.locator("tbody tr")).to_have_count(1)
        tab.get_by_role("button", name="Revoke").click()
        expect(tab.get_by_role("dialog")).to_contain_text("Laptop")
        tab.get_by_role("button", name="Revoke key").click()
        expect(tab.get_by_text("Revoked “Laptop”")).to_be_visible()
        assert Assistant(server.url, key).status() == 401
        assert http.get(output_url).status_code == 403
        assert http.get(link).status_code == 404
        processes = server.descendants()
    assert server.process.returncode == 0
    assert not psutil.wait_procs(processes, 5)[1]
    assert "Traceback" not in server.log


def test_the_set_up_link_needs_its_token_and_dies_with_the_first_admin(installation):
    with installation.serving("--no-worker") as server:
        link = re.search(r"http\S+/setup\S+", server.log)[0]
        visitor = Visitor(server.url)
        assert visitor.get("/setup").status == visitor.get(link + "x").status == 404
        page = visitor.get(link)
        weak = visitor.submit(page, email="first@example.com", password="short")
        assert "too short" in weak.error_beside("password")
        installation.json("user", "create", "other@example.com", "--admin")
        assert visitor.submit(page, email="a@example.com", password="a long password").status == 404
    with installation.serving("--no-worker") as server:
        assert "/setup" not in server.log


def memory_of(server):
    processes = [psutil.Process(server.process.pid), *server.descendants()]
    return sum(process.memory_info().rss for process in processes)


@pytest.mark.own_set_up
def test_idle_memory_with_the_media_libraries_loaded(tmp_path, migrated):
    installation = migrated(Installation(tmp_path, embedded=True))
    key = installation.key_for_new_person()["key"]
    with installation.serving() as server:
        assistant = Assistant(server.url, key)
        drawn = assistant.start("svg-render", SVG, wait=True)
        assistant.output(assistant.start("image-vectorize", "", inputGenerationId=drawn))
        # It is not idle until the last sandbox has exited.
        [fork_server] = server.children("studio.generations.media.fork_server")
        until(lambda: not fork_server.children())
        assert memory_of(server) < 400e6


def test_idle_memory_and_nothing_left_after_a_kill(installation):
    key = installation.key_for_new_person()["key"]
    with installation.serving() as server:
        assistant = Assistant(server.url, key)
        assistant.output(assistant.start())
        assert memory_of(server) < 400e6
        processes = server.descendants()
        server.process.send_signal(signal.SIGKILL)
        server.process.wait()

        def running(process):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

        until(lambda: not any(map(running, processes)))


@pytest.mark.parametrize("role", ["web", "worker"])
def test_a_killed_process_is_replaced(installation, role):
    key = installation.key_for_new_person()["key"]
    with installation.serving() as server:
        server.children(role)[0].kill()
        assistant = Assistant(server.url, key)
        assert assistant.output(assistant.start()).startswith(b"\x89PNG")
