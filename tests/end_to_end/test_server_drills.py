"""Forwarding with two web processes: what they share, and what is left when something dies."""

import os
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial

import httpx2
import psutil
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.support import real_servers
from tests.support.assistant import HANDSHAKE, MODERN, Assistant
from tests.support.installation import Installation, Server, free_port, until
from tests.support.mcp_server import HINTS, McpServer, tool, unique_name
from tests.support.members import members_of
from tests.support.processes import AssistantAt, connection_to, is_running, wait_until_gone
from tests.support.real_servers import LONG_OPERATION
from tests.support.servers import PROGRAM

pytestmark = pytest.mark.slow

PRICE = 3
# Each lasts until it is ended from outside.
PAID = ("program_hang", "remote_hang")
CANCELLATION = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}}


class Stage:
    """An installation with two web processes, a stdio program and a server with sessions."""

    def __init__(self, installation, remote):
        self.installation, self.remote, self._port = installation, remote, free_port()
        self.url, self._logs = f"http://127.0.0.1:{self._port}", ""
        self.running = None
        remote.behaviours["hang"] = remote.hang
        self.admin, *self._unused = members_of(installation, self.url, 14)

    def start(self):
        self._logs = self.log
        arguments = ["serve", "--port", str(self._port), "--workers", "2", "--no-worker"]
        self.running = Server(self.installation, arguments, {"STUDIO_RATE_LIMIT": "1000000"})
        self.running.ready()

    @property
    def log(self):
        return self._logs + (self.running.log if self.running else "")

    def add(self, name, paid_tool, *where):
        done = self.installation.run("server", "add", name, *where)
        assert done.returncode == 0, done.stderr
        self.save(f"/admin/server/{name}/review/", for_everyone="on")
        self.save(f"/admin/tools/{name}_{paid_tool}/", price=PRICE)

    def save(self, path, admin=None, **fields):
        """Sends an admin's form, and accepts its effects on credentials if it has any."""
        admin = admin or self.admin.web
        page = admin.submit(path, **fields)
        if page.html.select("[name=accepted]"):
            page = admin.accept(page, **fields)
        assert page.status == 200 and page.response.history, page.text

    def webs(self):
        """The first is the one that runs the programs."""

        def both():
            with suppress(psutil.NoSuchProcess):
                return len(webs := self.running.children("web")) == 2 and webs

        found = until(both, what="a killed web process to be replaced")
        return sorted(found, key=lambda web: "STUDIO_PROGRAMS_LISTENER" not in web.environ())

    def new_key(self, scopes="program:delete remote:read"):
        return self._unused.pop().key(f"read {scopes}").secret


@pytest.fixture(scope="module")
def stage(blank, tmp_path_factory):
    installation = Installation(tmp_path_factory.mktemp("drills"), blank)
    with McpServer(tool("echo"), tool("hang"), version=HANDSHAKE) as remote:
        stage = Stage(installation, remote)
        try:
            stage.start()
            stage.add("program", "hang", "--", *PROGRAM)
            stage.add("remote", "hang", "--url", remote.endpoint)
            yield stage
        finally:
            stage.running.stop()
    assert "Traceback" not in stage.log, stage.log


class Caller(ExitStack):
    """A person with a hundred credits, who can choose the web process for each call."""

    def __init__(self, stage, secret):
        super().__init__()
        self.stage, self.secret = stage, secret
        self._threads = ThreadPoolExecutor(8)
        self.callback(self._threads.shutdown, wait=False)

    def at(self, web, version=MODERN):
        connection = connection_to(web, self.stage.url)
        self.callback(connection.close)
        return AssistantAt(connection, self.secret, version)

    def credits(self):
        assistant = Assistant(self.stage.url, self.secret, headers={"Connection": "close"})
        return assistant.credits()

    def facts(self, web, name):
        return self.at(web).result(f"program_{name}")["structuredContent"]

    def stubborn_program(self):
        """Returns their program and its child, neither of which ends when asked politely."""
        return [psutil.Process(pid) for pid in self.facts(self.stage.webs()[0], "spawn").values()]

    def begin(self, web, name, version=MODERN, **arguments):
        """Returns the future of a paid call's result, once its price is held."""
        (_, held), arrived = self.credits(), len(self.stage.remote.calls)
        call = self._threads.submit(partial(self.at(web, version).result, name, **arguments))
        until(lambda: self.credits()[1] == held + PRICE, what="the price to be held")
        if name == "remote_hang":
            until(lambda: len(self.stage.remote.calls) > arrived, what="the call to arrive")
        elif name == "program_hang":
            # The program reads its calls in order, and this one follows the same way.
            self.facts(web, "about")
        return call

    def assert_refunded_and_served(self):
        until(lambda: self.credits() == (100, 0), what="every hold to be refunded")
        for web in self.stage.webs():
            assert self.facts(web, "about")["pid"]
            assert self.at(web).result("remote_echo", a=1)["structuredContent"] == {"a": 1}


@pytest.fixture
def caller(stage):
    with Caller(stage, stage.new_key()) as found:
        yield found


def error_of(call):
    result = call.result(100)
    assert result["isError"], result
    return result["content"][0]["text"]


def same_group(process, other):
    with suppress(ProcessLookupError):
        return os.getpgid(process.pid) == os.getpgid(other.pid)
    return False


def test_a_person_has_one_program_and_one_session_in_both_web_processes(stage, caller):
    def used_by(someone, web):
        someone.at(web).result("remote_echo")
        return someone.facts(web, "about")["pid"], stage.remote.calls[-1].headers["Mcp-Session-Id"]

    with Caller(stage, stage.new_key()) as other:
        [mine] = {used_by(caller, web) for web in stage.webs()}
        [theirs] = {used_by(other, web) for web in reversed(stage.webs())}
    assert set(mine).isdisjoint(theirs)


def test_a_cancellation_notice_ends_a_call_in_the_other_web_process(stage, caller):
    first, second = stage.webs()
    told = len(stage.remote.messages("notifications/cancelled"))
    for name in PAID:
        for calling, cancelling in ((first, second), (second, first)):
            call = caller.begin(calling, name, HANDSHAKE)
            assert caller.at(cancelling).send(CANCELLATION).status_code == 202
            assert "cancelled" in error_of(call) and caller.credits() == (100, 0)
    until(lambda: caller.facts(first, "cancelled") == {"count": 2})
    until(lambda: len(stage.remote.messages("notifications/cancelled")) == told + 2)


def test_a_killed_program_takes_its_children_with_it(stage, caller):
    program, child = caller.stubborn_program()
    calls = [caller.begin(web, "program_hang") for web in stage.webs()]
    group = [each for each in stage.running.descendants() if same_group(each, program)]
    assert child in group
    program.kill()
    assert all("has stopped. The call may have run" in error_of(call) for call in calls)
    wait_until_gone(group)
    caller.assert_refunded_and_served()


def test_a_killed_http_server_fails_its_calls_and_serves_again_once_it_is_back(stage, node_modules):
    with real_servers.EverythingOverHttp(node_modules(*real_servers.FROM_NPM)) as everything:
        stage.add("real", LONG_OPERATION, "--url", everything.endpoint)
        secret, paid = stage.new_key("real:read"), f"real_{LONG_OPERATION}"
        with Caller(stage, secret) as caller:
            both = [caller.at(web) for web in stage.webs()]
            assert not any(each.result("real_echo", message="1").get("isError") for each in both)
            with Assistant(stage.url, secret).open_call(paid, duration=600, steps=6000) as events:
                assert caller.credits() == (100 - PRICE, PRICE)
                everything.kill()
                assert "The call may have run, and was not sent again" in next(events)
            assert all("The call did not run" in each.error(paid) for each in both)
            assert caller.credits() == (100, 0)
            everything.start()
            assert not any(each.result(paid, duration=0, steps=1).get("isError") for each in both)
            assert caller.credits() == (100 - 2 * PRICE, 0)


@pytest.mark.parametrize("runs_programs", [True, False])
def test_a_killed_web_process(stage, caller, runs_programs):
    killed, spared = stage.webs()[:: 1 if runs_programs else -1]
    program, _ = caller.stubborn_program()
    lost = [caller.begin(killed, name) for name in PAID]
    through_the_other = caller.begin(spared, "program_hang", HANDSHAKE)
    its_own, sent = killed.children(recursive=True), len(stage.remote.calls)
    assert (program in its_own) == runs_programs
    killed.kill()
    assert all(isinstance(call.exception(100), httpx2.TransportError) for call in lost)
    wait_until_gone([killed, *its_own])
    if runs_programs:
        assert "The call may have run" in error_of(through_the_other)
    else:
        # Its hold outlasts those that were abandoned.
        until(lambda: caller.credits() == (100 - PRICE, PRICE), what="the lost calls' refunds")
        assert is_running(program) and not through_the_other.done()
        caller.at(spared).send(CANCELLATION)
        assert "cancelled" in error_of(through_the_other)
    assert len(stage.remote.calls) == sent
    caller.assert_refunded_and_served()


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL], ids=["stopped", "killed"])
def test_the_end_of_serve(stage, caller, ending):
    program, child = caller.stubborn_program()
    calls = [caller.begin(web, name) for web in stage.webs() for name in PAID]
    everything, sent = stage.running.descendants(), len(stage.remote.calls)
    assert {program, child} < set(everything)
    stage.running.process.send_signal(ending)
    try:
        assert all("may have run" in error_of(call) for call in calls)
        stage.running.process.wait(60)
        wait_until_gone(everything)
    finally:
        stage.start()
    assert len(stage.remote.calls) == sent
    caller.assert_refunded_and_served()


TOOLS, CATEGORIES = ("a", "b", "c"), list(HINTS)
_tools, _categories = st.sampled_from(TOOLS), st.sampled_from(CATEGORIES)
_steps = st.one_of(
    st.tuples(st.just("offer"), _tools, _categories),
    st.tuples(st.sampled_from(["accept", "withdraw", "leave_out", "put_back"]), _tools),
    st.tuples(st.just("overrule"), _tools, _categories),
)


class Review:
    """Does an admin's steps on the pages, and works out by itself what should then be served."""

    def __init__(self, stage, remote):
        self.stage, self.remote, self.name = stage, remote, unique_name()
        self.admin, self.page = stage.admin.web, f"/admin/server/{self.name}/"
        # Each definition is a category and a description.
        self.offered = {"a": ("read", "First"), "b": ("write", "First")}
        self.accepted, self.overruled, self.left_out = dict(self.offered), {}, set()
        self._publish()
        self.save("/admin/servers/new/", name=self.name, url=remote.endpoint)
        self.save(self.page + "review/", for_everyone="on")

    def save(self, path, **fields):
        self.stage.save(path, self.admin, **fields)

    def _publish(self):
        self.remote.tools = [tool(n, c, description=text) for n, (c, text) in self.offered.items()]

    def _sync(self):
        self._publish()
        assert "read just now" in self.admin.post(self.page + "sync/").text

    def _is_less_safe(self, name):
        new, old = (CATEGORIES.index(each[name][0]) for each in (self.offered, self.accepted))
        return new > old

    def offer(self, name, category):
        self.offered[name] = (category, unique_name())
        self._sync()

    def withdraw(self, name):
        self.offered.pop(name, None)
        self._sync()

    def accept(self, name):
        if name not in self.left_out and self.offered.get(name) not in (
            None,
            self.accepted.get(name),
        ):
            self.save(self.page + "review/", tools=[f"{self.name}_{name}"])
            if name in self.accepted:
                kept, hinted = self._category(name), self.offered[name][0]
                if self._is_less_safe(name):
                    kept = max(kept, hinted, key=CATEGORIES.index)
                self.overruled[name] = kept != hinted and kept
            self.accepted[name] = self.offered[name]

    def leave_out(self, name):
        if name in self.accepted:
            self.save(f"/admin/tools/{self.name}_{name}/", left_out="on")
            self.left_out.add(name)

    def put_back(self, name):
        if name in self.accepted:
            self.save(f"/admin/tools/{self.name}_{name}/", left_out=[])
            self.left_out.discard(name)

    def overrule(self, name, category):
        if name in self.accepted and category != self._category(name):
            self.save(f"/admin/tools/{self.name}_{name}/", category=category)
            self.overruled[name] = category != self.accepted[name][0] and category

    def remove(self):
        self.save(self.page + "remove/")
        self.accepted = {}

    def _category(self, name):
        return self.overruled.get(name) or self.accepted[name][0]

    def served(self, categories, names):
        """Returns the name and description of each tool that such a key should have."""
        return [
            (f"{self.name}_{name}", self.accepted[name][1])
            for name in names
            if name in self.accepted.keys() & self.offered.keys() - self.left_out
            and not self._is_less_safe(name)
            and self._category(name) in categories
        ]


def previewed(page):
    """Parsing so many pages would take longer than all the rest."""
    assert 'id="preview"' in page.response.text
    return re.findall(r'data-tool="([^"]+)"', page.response.text)


EVERY_KIND_OF_STEP = [
    *(("offer", "c", "read"), ("accept", "c"), ("offer", "b", "read"), ("accept", "b")),
    *(("offer", "a", "delete"), ("accept", "a"), ("overrule", "a", "read")),
    *(("leave_out", "b"), ("put_back", "b"), ("withdraw", "c"), ("offer", "c", "read")),
]


@settings(max_examples=3)
@given(steps=st.lists(_steps, min_size=3, max_size=5))
@example(steps=EVERY_KIND_OF_STEP)
def test_the_preview_the_list_and_the_callable_set_agree_in_both_web_processes(stage, steps):
    with McpServer() as remote, ExitStack() as stack:
        review, keys = Review(stage, remote), []
        for categories, takes_new in ((CATEGORIES, True), (["read"], True), (CATEGORIES, False)):
            scopes = " ".join(f"{review.name}:{category}" for category in categories)
            secret, page = stage.admin.key(scopes, new_tools=["on"] * takes_new)
            names = TOOLS if takes_new else tuple(review.accepted)
            keys.append((secret, page, categories, names))
        visitors = [stage.admin.visitor(connection_to(web, stage.url)) for web in stage.webs()]
        for visitor in visitors:
            stack.callback(visitor.http.close)
        every_name = [f"{review.name}_{name}" for name in TOOLS]

        for number, (step, *arguments) in enumerate([*steps, ("remove",)]):
            # The process that did not make the change is asked first, with no pause.
            visitors.reverse()
            review.admin = visitors[1]
            getattr(review, step)(*arguments)
            for visitor in visitors:
                for secret, page, categories, names in keys:
                    assistant = AssistantAt(visitor.http, secret, (MODERN, HANDSHAKE)[number % 2])
                    expected = review.served(categories, names)
                    assert [(t["name"], t["description"]) for t in assistant.tools()] == expected
                    assert (
                        previewed(visitor.get(page))
                        == [n for n in every_name if "result" in assistant.attempt(n).json()]
                        == [name for name, _ in expected]
                    )
