"""Published servers, added by the commands, answer the official clients as they do directly."""

import json
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from functools import cache

import pytest
from click.testing import CliRunner
from mcp import Client, StdioServerParameters

from studio import cli
from tests.clients.python_client import whole
from tests.support import real_servers, venvs
from tests.support.assistant import run
from tests.support.installation import CLEAN_ENVIRONMENT, ROOT, until
from tests.support.oauth import CALLBACK
from tests.support.processes import wait_until_gone
from tests.support.real_servers import GIT_VARIABLES, LONG_OPERATION
from tests.support.servers import Added, remove_all

pytestmark = pytest.mark.slow

NAMES = ["everything", "remote", "files", "git", "browser"]
NEEDS_TASKS = "simulate-research-query"
# One fetches a URL, one runs code outside the page, and one's answer is meant to differ.
NOT_TOURED = {"gzip-file-as-resource", "browser_run_code_unsafe", "get-env", NEEDS_TASKS}
# What differs between two direct calls too: the time of day, a file named by it, a session's id.
VARYING = re.compile(
    r"\d+:\d\d:\d\d(\s[AP]M)?|\d{4}-\d\d-\d\dT[\d-]+Z|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
)


def run_here(*arguments):
    """Runs a command in this process, which saves the seconds that another takes to start."""
    done = CliRunner().invoke(cli.studio, [*arguments, "--json"], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout)


def our_name(server, tool):
    return tool if tool.startswith(f"{server}_") else f"{server}_{tool}"


def comparable(result):
    """Leaves out who answered and in which generation, since that is us and the client's own."""
    kept = {name: value for name, value in result.items() if name != "resultType"}
    meta = kept.pop("_meta", {})
    meta = {k: v for k, v in meta.items() if k != "io.modelcontextprotocol/serverInfo"}
    return json.loads(VARYING.sub("…", json.dumps(kept | {"_meta": meta}, ensure_ascii=False)))


class RealServers:
    def __init__(self, folder, modules, chromium_path, remote, pages):
        self.folder, self.pages, programs = folder, pages, modules / "node_modules/.bin"
        # A copy of what the stdio everything server is sent.
        self.received = folder / "received"
        browser = ["--headless", "--isolated", "--no-sandbox", "--executable-path", chromium_path]
        patient = ["--timeout-action", 60_000, "--timeout-settle", 0]
        everything = programs / "mcp-server-everything"
        self.places = {
            "everything": ["sh", "-c", 'tee -a "$1" | "$0"', everything, self.received],
            "remote": remote.endpoint,
            "files": [programs / "mcp-server-filesystem", folder / "files"],
            "git": [venvs.install(*real_servers.GIT_SERVER), "-I", "-m", "mcp_server_git"],
            "browser": [programs / "playwright-mcp", *browser, *patient, "--output-dir", folder],
        }
        self.tour("files")
        self.directly = cache(lambda name: run(self._directly(name)))

    def tour(self, name):
        """Each tour ends with a call that fails."""
        return {
            "files": lambda: real_servers.filesystem_tour(self.folder / "files"),
            "git": lambda: real_servers.git_tour(self.folder / "repository"),
            "browser": lambda: real_servers.browser_tour(self.pages),
        }.get(name, real_servers.everything_tour)()

    def add_to(self, installation):
        self._workplace, self.added = installation.folder, {}
        for name, place in self.places.items():
            variables = ["--env", ",".join(GIT_VARIABLES)] if name == "git" else []
            where = ["--url", place] if name == "remote" else [*variables, "--", *place]
            done = installation.run("server", "add", name, *where, **GIT_VARIABLES)
            assert done.returncode == 0, done.stderr
            run_here("server", "accept", name)
            self.added[name] = Added(name)
        self.scopes = ["read", *(s for each in self.added.values() for s in each.row.scopes)]

    def allow(self, person):
        for added in self.added.values():
            added.allow(person)
        return person

    async def _directly(self, name):
        """Returns the server's own definitions, and its answers to the tour."""
        place = self.places[name]
        if name != "remote":
            command, *arguments = map(str, place)
            place = StdioServerParameters(
                command=command, args=arguments, env=GIT_VARIABLES, cwd=self._workplace
            )
        async with Client(place) as client:
            tools = [whole(tool) for tool in (await client.list_tools()).tools]
            return tools, [whole(await client.call_tool(*call)) for call in self.tour(name)]


@pytest.fixture(scope="module")
def real(server, shared, node_modules, chromium_path, tmp_path_factory):
    modules = node_modules(*real_servers.FROM_NPM)
    with real_servers.EverythingOverHttp(modules) as remote, real_servers.Pages() as pages:
        found = RealServers(tmp_path_factory.mktemp("real"), modules, chromium_path, remote, pages)
        try:
            found.add_to(shared)
            yield found
        finally:
            remove_all()


@pytest.fixture(scope="module")
def owner(real, new_person):
    return real.allow(new_person())


@contextmanager
def steered(command, **variables):
    """Gives a function that tells a client one thing, and returns its next event."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=CLEAN_ENVIRONMENT | variables, **pipes) as client:

        def tell(message):
            print(json.dumps(message), file=client.stdin, flush=True)
            event = json.loads(client.stdout.readline())
            assert "failed" not in event, event
            return event

        try:
            yield tell
        finally:
            client.kill()


@pytest.fixture(
    scope="module", params=["python-key", "python-oauth", "typescript-key", "typescript-oauth"]
)
def tell(request, real, owner, node_modules, tmp_path_factory):
    language, credential = request.param.split("-")
    command = [sys.executable, ROOT / "tests/clients/python_client.py"]
    if language == "typescript":
        folder = tmp_path_factory.mktemp("client")
        modules = node_modules("@modelcontextprotocol/client@2") / "node_modules"
        (folder / "node_modules").symlink_to(modules)
        command = ["node", shutil.copy(ROOT / "tests/clients/typescript_client.mjs", folder)]
    key = {"STUDIO_KEY": owner.key(" ".join(real.scopes)).secret} if credential == "key" else {}
    with steered([*command, f"{owner.url}/mcp", CALLBACK], **key) as tell:
        if not key:
            consent = tell({})["authorize"]
            unasked = {"scopes": real.scopes, "ask_deleting": []}
            allowed = owner.web.submit(consent, follow=False, allow="", **unasked)
            assert allowed.status == 302, allowed.text
            tell(allowed.location)
        yield tell


def test_definitions_equal_the_direct_ones_but_for_the_name(real, tell):
    listed = {tool["name"]: tool for tool in tell({"definitions": True})["result"]}
    for server in NAMES:
        expected = {
            our_name(server, tool["name"]): tool | {"name": our_name(server, tool["name"])}
            for tool in real.directly(server)[0]
            if tool["name"] != NEEDS_TASKS
        }
        assert {n: tool for n, tool in listed.items() if n.startswith(f"{server}_")} == expected


@pytest.mark.parametrize("name", NAMES)
def test_every_harmless_tool_answers_as_it_does_directly(real, tell, name):
    (definitions, direct), tour = real.directly(name), real.tour(name)
    assert {tool for tool, _ in tour} == {each["name"] for each in definitions} - NOT_TOURED
    assert [result for result in direct if result.get("isError")] == direct[-1:]
    calls = [(our_name(name, tool), arguments) for tool, arguments in tour]
    for call, ours, theirs in zip(tour, tell({"calls": calls})["result"], direct, strict=True):
        assert comparable(ours) == comparable(theirs), call


@pytest.mark.parametrize("name", ["everything", "remote"])
def test_progress_and_cancellation_pass(real, owner, tell, name):
    real.added[name].set_tool(LONG_OPERATION, price=1)
    tool, watcher = our_name(name, LONG_OPERATION), owner.key("read")
    balance, _ = watcher.credits()
    reports = tell({"follow": {"tool": tool, "args": {"duration": 0.15, "steps": 3}}})["result"]
    assert reports == [[1, 3], [2, 3], [3, 3]]

    def notices():
        return real.received.read_text().count("notifications/cancelled")

    before, endless = notices(), {"duration": 3600, "steps": 18_000}
    assert tell({"follow": {"tool": tool, "args": endless, "cancel": True}}) == {"cancelled": True}
    until(lambda: watcher.credits() == (balance - 1, 0), what="the cancelled call's refund")
    if name == "everything":
        until(lambda: notices() == before + 1, what="the notice to reach the program")
    tell("Go on")


def test_the_tool_that_requires_tasks_is_unusable(real):
    tools = run_here("server", "show", "everything")["tools"]
    [unusable] = [tool for tool in tools if tool["state"] != "accepted"]
    assert (unusable["remote_name"], unusable["state"]) == (NEEDS_TASKS, "unusable")
    assert "task" in unusable["flaw"]


def test_a_program_is_given_none_of_our_settings(real, owner):
    [block] = real.added["everything"].key(owner).result("everything_get-env")["content"]
    names = list(json.loads(block["text"]))
    assert "PATH" in names
    assert [n for n in names if re.match("STUDIO|DJANGO|DATABASE|REDIS|TEST|GIT", n)] == []


def test_each_person_has_a_browser_of_their_own_which_ends_with_its_program(
    real, server, person, outsider
):
    def said(assistant, tool, **arguments):
        result = assistant.result(f"browser_{tool}", **arguments)
        assert not result.get("isError"), result
        return result["content"][0]["text"]

    def started_by(assistant, page):
        """Returns the program that opens the page, and then all that it has started."""
        before = server.descendants()
        said(assistant, "navigate", url=f"{real.pages.url}/{page}")
        [program] = [
            each
            for each in server.children("web")[0].children()
            if each not in before and "--isolated" in each.cmdline()
        ]
        assert program.children()
        return [program, *program.children(recursive=True)]

    mine, my_other, theirs = (real.added["browser"].key(p) for p in (person, person, outsider))
    my_processes, their_processes = started_by(mine, "my-page"), started_by(theirs, "their-page")
    said(mine, "evaluate", function="() => document.cookie = localStorage.note = 'my=note'")
    stored = {"function": "() => [document.cookie, localStorage.note]"}
    assert said(my_other, "evaluate", **stored).count("my=note") == 2
    assert "my=note" not in said(theirs, "evaluate", **stored)
    for assistant, page in ((my_other, "my-page"), (theirs, "their-page")):
        assert set(re.findall(r"\w+-page", said(assistant, "tabs", action="list"))) == {page}

    # Playwright starts the browser in a process group of its own.
    my_processes[0].kill()
    wait_until_gone(my_processes)
    assert "their-page" in said(theirs, "snapshot")
    run_here("user", "deactivate", outsider.email)
    wait_until_gone(their_processes)
