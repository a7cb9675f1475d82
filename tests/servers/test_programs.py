"""Stdio programs: what they are given, one process for each person, and that none is left."""

import json
from pathlib import Path

import psutil
import pytest
from django.test import override_settings

from studio.accounts.permissions import COMMAND_LINE, Actor, Forbidden
from studio.errors import Refusal
from studio.flows import people
from studio.flows import servers as server_flows
from studio.servers import locations, program_host
from tests.support.installation import until
from tests.support.servers import PROGRAM

pytestmark = pytest.mark.slow
TOKEN = "program-token-0123456789"


def facts(added, assistant, tool="about"):
    return assistant.result(f"{added.name}_{tool}")["structuredContent"]


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("generation", ["handshake", "modern"])
def test_it_gets_its_own_variables_and_none_of_ours(servers, person, generation):
    added = servers.add_program(*PROGRAM, generation, environment={"SAMPLE_TOKEN": TOKEN})
    about = facts(added, added.key(person))
    harmless = {
        "HOME",
        "LANG",
        "LC_ALL",
        "LC_CTYPE",
        "LOGNAME",
        "SHELL",
        "TERM",
        "TMPDIR",
        "TZ",
        "USER",
    }
    assert about["environment"].keys() - harmless == {"PATH", "SAMPLE_TOKEN"}
    assert (about["environment"]["SAMPLE_TOKEN"], about["folder"]) == (TOKEN, str(Path.cwd()))


@pytest.mark.parametrize(("shared", "processes"), [(False, 2), (True, 1)])
def test_people_share_a_process_only_if_it_is_marked_so(
    servers, person, outsider, shared, processes
):
    added = servers.add_program(shared_session=shared)
    keys = [added.key(each) for each in (person, person, outsider)]
    assert len({facts(added, key)["pid"] for key in keys * 2}) == processes


def test_one_that_dies_gives_its_cause_to_admins_and_is_started_again(servers, person):
    added = servers.add_program(environment={"SAMPLE_TOKEN": TOKEN})
    assistant = added.key(person)
    first = facts(added, assistant)["pid"]
    said = assistant.error(f"{added.name}_die")
    assert "has stopped. The call may have run" in said and "Fatal" not in said
    assert "exited with 1. Fatal: the token [removed] is bad" in until(
        lambda: added.row.call_failure
    )
    assert facts(added, assistant)["pid"] != first


def test_progress_cancellation_questions_and_size(servers, person):
    added = servers.add_program(largest_reply_mb=1)
    assistant = added.key(person)
    with assistant.open_call(f"{added.name}_hang"):
        assert facts(added, assistant, "cancelled") == {"count": 0}
    until(lambda: facts(added, assistant, "cancelled") == {"count": 1})
    assert facts(added, assistant, "ask")["answer"]["error"]["code"] == -32601
    assert "over its limit of 1 MiB" in assistant.error(f"{added.name}_flood")
    assert facts(added, assistant)["pid"]


@pytest.mark.parametrize("cause", ["removal", "deactivation", "idleness"])
def test_it_ends_with_all_that_it_started(servers, person, monkeypatch, cause):
    added = servers.add_program()
    pids = facts(added, added.key(person), "spawn").values()
    assert not any(map(is_gone, pids))
    if cause == "removal":
        server_flows.remove(COMMAND_LINE, added.row)
    elif cause == "deactivation":
        people.deactivate(COMMAND_LINE, person.user)
    else:
        monkeypatch.setattr(program_host, "IDLE_SECONDS", 0)
    until(lambda: all(map(is_gone, pids)))


def test_at_the_cap_an_idle_one_makes_way_and_a_busy_one_does_not(
    servers, person, outsider, monkeypatch
):
    added = servers.add_program()
    mine, theirs = added.key(person), added.key(outsider)
    monkeypatch.setattr(program_host, "_EVICTABLE_AFTER_SECONDS", 0.01)
    with override_settings(MAX_PROGRAMS=1):
        first = facts(added, mine)["pid"]
        with mine.open_call(f"{added.name}_hang"):
            until(lambda: "so many programs" in json.dumps(theirs.result(f"{added.name}_about")))
        until(lambda: "isError" not in theirs.result(f"{added.name}_about"))
    until(lambda: is_gone(first))


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (["no-such-program"], "No such file"),
        (["sh", "-c", "echo No module >&2; exit 3"], "exited with 3. No module"),
    ],
)
def test_one_that_does_not_start_is_refused_with_the_cause(servers, command, cause):
    with pytest.raises(Refusal, match=cause):
        servers.add_program(*command)


def test_not_even_an_admin_adds_one_but_by_the_command_line(admin):
    location = locations.of_command(PROGRAM, {}, "/", "")
    with pytest.raises(Forbidden, match="command line"):
        server_flows.add(Actor.person(admin.user), "program", location)


def test_sloppy_output_is_read_or_fails_at_once(servers, person):
    added = servers.add_program()
    assistant = added.key(person)
    assert facts(added, assistant, "sloppy") == {"done": True}
    assert "not MCP" in assistant.error(f"{added.name}_nan")


def test_one_that_is_stuck_is_replaced_and_one_that_is_merely_slow_is_kept(servers, person):
    added = servers.add_program(timeout_seconds=2)
    assistant = added.key(person)
    first = until(lambda: assistant.result(f"{added.name}_about").get("structuredContent"))["pid"]
    assert "within 2 seconds" in assistant.error(f"{added.name}_hang")
    assert "within 2 seconds" in assistant.error(f"{added.name}_wedge") and not is_gone(first)
    until(lambda: is_gone(first))
    assert until(lambda: assistant.result(f"{added.name}_about").get("structuredContent"))
