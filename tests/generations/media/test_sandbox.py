"""The sandbox's children share nothing, and their fork server comes and goes unseen."""

import os
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from studio.generations.media import sandbox
from tests.support.installation import until

pytestmark = pytest.mark.own_set_up


@pytest.fixture
def run(tmp_path):
    return lambda function, seconds=30, **arguments: sandbox.run(
        function, arguments, tmp_path, seconds
    )


def test_each_call_has_a_process_of_its_own_and_no_secret(run, tmp_path):
    assert len({run("os:getpid"), run("os:getpid"), os.getpid()}) == 3
    assert run("os:getcwd") == str(tmp_path)
    assert os.environ["TEST_ENGINE_SECRET"] and run("os:getenv", key="TEST_ENGINE_SECRET") is None
    run("os:environ.setdefault", key="LEFT_BEHIND", value="yes")
    assert run("os:getenv", key="LEFT_BEHIND") is None


@pytest.mark.slow
def test_a_crash_and_a_runaway_cost_only_their_child(run):
    server = psutil.Process(run("os:getppid"))
    with pytest.raises(sandbox.Exhausted, match="crashed"):
        run("os:abort")
    with pytest.raises(sandbox.Exhausted, match="server failed"):
        run("os:stat", path="missing")
    with pytest.raises(sandbox.Exhausted, match="more than 1 seconds"):
        run("signal:pause", seconds=1)
    until(lambda: not server.children())
    assert run("os:getppid") == server.pid


def test_a_fork_server_that_has_ended_is_replaced(run):
    server = psutil.Process(run("os:getppid"))
    server.kill()
    until(lambda: not server.is_running())
    assert run("os:getppid") != server.pid


def test_a_fork_server_and_its_children_end_with_the_last_caller(run, monkeypatch):
    calls = sandbox.start_fork_server()
    monkeypatch.setattr(sandbox.fork_server, "_calls", calls)
    server = psutil.Process(run("os:getppid"))
    with ThreadPoolExecutor() as threads:
        until(lambda: not server.children())
        waiting = threads.submit(run, "signal:pause")
        until(server.children)
        calls.close()
        assert "crashed" in str(waiting.exception())
    until(lambda: not server.is_running())
