"""Overwriting a file through the real filesystem server, with the official client and a phone."""

import json
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from django.utils import timezone
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp_types import ElicitResult
from playwright.sync_api import expect

from studio.accounts.permissions import COMMAND_LINE
from studio.approvals.models import Approval
from studio.flows import revocation
from tests.support import real_servers
from tests.support.approvals import approval_in, text_of
from tests.support.assistant import official_client, run
from tests.support.engines import status
from tests.support.installation import until
from tests.support.mcp_server import McpServer
from tests.support.members import members_of
from tests.support.notices import Receiver
from tests.support.processes import AssistantAt, connection_to
from tests.support.servers import Servers

pytestmark = pytest.mark.slow

PHONE = {"width": 375, "height": 700}
WRITE = "files_write_file"


class Files:
    def __init__(self, folder, added):
        self.folder, self.added = folder, added

    def begin(self, person, name):
        self.file = self.folder / name
        self.file.write_text("old")
        self.key = self.added.key(person, ask_first=("files:delete",))

    @property
    def writes(self):
        """How often the server has been asked to write this file."""
        received = self.folder.parent / "received"
        return sum(str(self.file) in line for line in received.read_text().splitlines())

    def overwrite(self, content="new", mode="auto", key=None):
        async def call():
            client = key or self.key
            async with official_client(client.url, mode, headers=client.headers) as connected:
                return await connected.call_tool(
                    WRITE, {"path": str(self.file), "content": content}
                )

        return run(call())

    def ask(self, **details):
        result = self.overwrite(**details)
        assert result.is_error and self.file.read_text() == "old"
        return approval_in(result.content[0].text)


@pytest.fixture(scope="module")
def files(site, node_modules, tmp_path_factory):
    folder = tmp_path_factory.mktemp("approvals") / "files"
    folder.mkdir()
    program = node_modules(*real_servers.FROM_NPM) / "node_modules/.bin/mcp-server-filesystem"
    command = ["sh", "-c", 'tee -a "$1" | "$0" "$2"', program, folder.parent / "received", folder]
    with Servers() as servers:
        yield Files(folder, servers.add_program(*command, name="files", shared_session=True))


@pytest.fixture
def scene(files, person, request):
    files.begin(person, f"{request.node.name}.txt")
    return files


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_file_is_written_once_after_a_tap_on_a_phone(scene, person, new_tab, mode):
    with Receiver() as receiver, ThreadPoolExecutor(1) as thread:
        receiver.add(events=["approval"])
        approval = scene.ask(mode=mode)
        link = receiver.event("approval.requested", approval=approval.pk)["data"]["url"]
        repeat = thread.submit(scene.overwrite, mode=mode)
        tab = new_tab(person, viewport=PHONE, has_touch=True, is_mobile=True)
        tab.goto(link)
        expect(tab.locator("#arguments pre")).to_have_text([str(scene.file), "new"])
        assert not repeat.done() and scene.file.read_text() == "old"
        tab.get_by_role("button", name="Allow once").tap()
        assert not repeat.result().is_error
    assert (scene.file.read_text(), scene.writes) == ("new", 1)
    expect(tab.get_by_role("heading", level=1)).to_contain_text(WRITE)


def test_other_arguments_and_another_person_write_nothing(scene, person, outsider, new_tab):
    approval = scene.ask()
    assert new_tab(outsider).goto(approval.get_absolute_url()).status == 404
    tab = new_tab(person, viewport=PHONE)
    tab.goto("/keys/")
    tab.get_by_role("link", name="Review").click()
    tab.get_by_role("button", name="Allow once").click()
    expect(tab.get_by_text("The call runs once")).to_be_visible()
    assert scene.ask(content="other") != approval
    assert scene.ask(key=scene.added.key(outsider, ask_first=(WRITE,))) != approval
    assert scene.writes == 0


def test_a_denial_by_enter_writes_nothing(scene, person, new_tab):
    tab = new_tab(person, viewport=PHONE)
    tab.goto(scene.ask().get_absolute_url())
    tab.get_by_label("A reason to deny it").fill("That is the live copy")
    tab.keyboard.press("Enter")
    expect(tab.get_by_text("The assistant is told so")).to_be_visible()
    assert "That is the live copy" in scene.overwrite().content[0].text and scene.writes == 0


def test_a_lapse_and_a_revocation_write_nothing(scene, person):
    def approved():
        approval = scene.ask()
        person.web.submit(approval.get_absolute_url(), "#form", answer="once")
        return approval

    Approval.objects.filter(pk=approved().pk).update(expires_at=timezone.now())
    approved()
    revocation.revoke(COMMAND_LINE, scene.key.credential)
    assert scene.key.attempt(WRITE, path=str(scene.file), content="new").status_code == 401
    assert (scene.file.read_text(), scene.writes) == ("old", 0)


def test_a_client_that_opens_urls_needs_one_call(scene, person):
    opened = []

    async def open_page(_, params):
        opened.append(params.url)
        assert scene.file.read_text() == "old"
        person.web.submit(params.url, "#form", answer="once")
        return ElicitResult(action="accept")

    async def call():
        async with (
            httpx2.AsyncClient(timeout=120, headers=scene.key.headers) as http,
            Client(
                streamable_http_client(scene.key.url, http_client=http),
                elicitation_callback=open_page,
            ) as client,
        ):
            return await client.call_tool(WRITE, {"path": str(scene.file), "content": "new"})

    assert not run(call()).is_error
    assert (len(opened), scene.file.read_text(), scene.writes) == (1, "new", 1)


def test_the_box_for_deleting_appears_with_a_delete_scope(files, person, new_tab):
    tab = new_tab(files.added.allow(person))
    tab.goto("/keys/new/")
    box = tab.get_by_label("Ask before anything is deleted")
    expect(box).to_be_hidden()
    tab.get_by_label("files:delete", exact=True).check()
    expect(box).to_be_checked()
    expect(tab.locator("#preview h2")).to_contain_text("ask first")
    box.uncheck()
    expect(tab.locator("#preview h2")).not_to_contain_text("ask first")


def test_ten_repeats_across_two_processes_run_once(installation):
    with McpServer() as remote, installation.serving("--workers", "2", "--no-worker") as server:
        installation.json("server", "add", "wiki", "--url", remote.endpoint)
        installation.json("server", "accept", "wiki", "--for-everyone")
        [owner] = members_of(installation, server.url, 1)
        secret = owner.key("wiki:delete", ask_deleting="on").secret
        clients = [
            AssistantAt(connection_to(web, server.url), secret)
            for web in server.children("web") * 5
        ]
        link = clients[0].error("wiki_drop", page=7).split(server.url)[1].split()[0]
        with ThreadPoolExecutor(10) as threads:
            repeats = [threads.submit(client.result, "wiki_drop", page=7) for client in clients]
            owner.web.submit(link, "#form", answer="once")
            until(lambda: remote.calls)
            # A repeat that came too late to wait has asked anew, and others may wait for that.
            for late in installation.json("approval", "list"):
                installation.json("approval", "deny", late["id"])
        assert [text_of(repeat.result()) for repeat in repeats].count("drop") == 1
        assert len(remote.calls) == 1


def test_a_notice_made_while_nothing_runs_or_answers_arrives_after_a_restart(installation, mailbox):
    key = installation.key_for_new_person()
    with Receiver() as receiver:
        made = installation.run("notify", "add", "-", "--json", stdin=f"{receiver.url}/hook\n")
        receiver.secret = json.loads(made.stdout)["secret"]
        receiver.script("/hook", status(503, {}))
        installation.settings["STUDIO_EMAIL_URL"], mailbox.down = mailbox.url, True
        installation.json("key", "revoke", key["id"], "--reason", "It was in a screenshot")
        with installation.serving("--no-worker") as server:
            until(lambda: receiver.seen and "Mail was not sent" in server.log)
        mailbox.down = False
        with installation.serving("--no-worker") as server:
            until(lambda: len(receiver.seen) > 1 and mailbox.bodies, 120)
            first, second = receiver.events()[:2]
        # The server has another port now.
        del first["data"]["url"], second["data"]["url"]
        assert first == second and first["data"]["credential"] == key["id"]
        assert "It was in a screenshot" in mailbox.bodies[0] and receiver.secret not in server.log
