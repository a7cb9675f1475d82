"""Calls pass whole, are never sent twice, and end plainly when a server fails."""

import json
from contextlib import ExitStack

import pytest

from studio.accounts.permissions import COMMAND_LINE
from studio.activity.models import Call
from studio.flows import ceilings, people, revocation
from studio.flows import servers as server_flows
from studio.servers import in_flight, sessions
from tests.support.assistant import HANDSHAKE, MODERN, at_once, envelope, http
from tests.support.installation import until
from tests.support.mcp_server import event, text_result, tool

pytestmark = pytest.mark.slow
BOTH = [MODERN, HANDSHAKE]
SECRET = "upstream-secret-0123456789"


def last_result(events):
    return json.loads(next(events).removeprefix("data:"))["result"]


@pytest.mark.parametrize("streams", [False, True])
@pytest.mark.parametrize("theirs", BOTH)
@pytest.mark.parametrize("ours", BOTH)
def test_definitions_arguments_and_results_pass_whole(servers, person, ours, theirs, streams):
    schema = {"type": "object", "$defs": {"n": {"default": None}}, "properties": {"b": {}, "a": {}}}
    extras = {"inputSchema": schema, "outputSchema": schema, "_meta": {"x/y": 1}, "vendor": [None]}
    remote = servers.remote(
        tool("get.it", **extras), tool("b"), version=theirs, streams=streams, page_size=1
    )
    result = {
        "content": [{"type": "image", "data": "AA==", "mimeType": "image/png", "vendor": 1}],
        "structuredContent": {"none": None, "big": 2**70, "z": 1.0},
        "isError": True,
        "_meta": {"x/trace": 2**100},
    }
    remote.behaviours["get.it"] = lambda seen, reply: remote.finish(seen, reply, result)
    added = servers.add(remote)
    assistant = added.key(person).using(version=ours)
    name = f"{added.name}_get_it"
    assert assistant.tools() == [
        tool("b") | {"name": f"{added.name}_b"},
        remote.tools[0] | {"name": name},
    ]
    assert list(assistant.tools()[1]["inputSchema"]["properties"]) == ["b", "a"]

    arguments = {"action": "x", "sessionId": 5, "n": "7", "none": None, "big": 2**70}
    params = {"name": name, "arguments": arguments, "_meta": {"traceparent": "00-1", "x/n": 2**100}}
    got = assistant.post("tools/call", params).json()["result"]
    got["_meta"].pop("io.modelcontextprotocol/serverInfo", None)
    assert got == result | ({"resultType": "complete"} if ours == MODERN else {})
    [sent] = remote.calls
    assert (sent.json["params"]["name"], sent.json["params"]["arguments"]) == ("get.it", arguments)
    assert sent.json["params"]["_meta"]["traceparent"] == "00-1"
    assert assistant.secret not in str(sent.headers) and "Authorization" not in sent.headers


def test_what_the_older_generation_cannot_hold_is_left_out_for_it(servers, person):
    remote = servers.remote(tool("rows", outputSchema={"type": "array"}))
    result = text_result("[1]", structuredContent=[1])
    remote.behaviours["rows"] = lambda seen, reply: remote.finish(seen, reply, result)
    added = servers.add(remote)
    modern, name = added.key(person), f"{added.name}_rows"
    assert "outputSchema" in modern.tools()[0] and modern.result(name)["structuredContent"] == [1]
    older = modern.using(version=HANDSHAKE)
    assert "outputSchema" not in older.tools()[0] and older.result(name) == text_result("[1]")


def test_text_that_was_cut_inside_an_emoji_still_arrives(servers, person):
    added = servers.add(remote := servers.remote())
    cut = text_result("ok 😀 \\ud83d \ud83d")
    remote.behaviours["echo"] = lambda seen, reply: remote.finish(seen, reply, cut)
    [block] = added.key(person).result(f"{added.name}_echo")["content"]
    assert block["text"] == "ok 😀 \\ud83d \ufffd"


def test_arguments_that_a_server_wants_in_headers_are_checked_and_sent(servers, person):
    schema = {
        "type": "object",
        "properties": {"region": {"type": "string", "x-mcp-header": "Region"}},
    }
    added = servers.add(servers.remote(tool("run", inputSchema=schema)))
    assistant, params = (
        added.key(person),
        {"name": f"{added.name}_run", "arguments": {"region": "eu"}},
    )
    assert assistant.post("tools/call", params, {"Mcp-Param-Region": "us"}).status_code == 400
    assistant.using(version=HANDSHAKE).post("tools/call", params)
    assert [call.headers["Mcp-Param-Region"] for call in added.remote.calls] == ["eu"]


def test_progress_comes_under_the_clients_own_token(servers, person):
    added = servers.add(remote := servers.remote())

    def work(seen, reply):
        remote.begin_stream(reply)
        remote.report(seen, reply, 1, total=2, message="Half")
        reply.wfile.write(
            event({"jsonrpc": "2.0", "method": "notifications/message", "params": {}})
        )
        reply.wfile.write(
            event({"jsonrpc": "2.0", "id": seen.json["id"], "result": text_result("Done")})
        )

    remote.behaviours["echo"] = work
    params = {"name": f"{added.name}_echo", "_meta": {"progressToken": "mine"}}
    reply = added.key(person).post("tools/call", params, {"Accept": "text/event-stream"})
    progress, done = (
        json.loads(line[5:]) for line in reply.text.splitlines() if line[:5] == "data:"
    )
    assert progress["params"] == {
        "progressToken": "mine",
        "progress": 1,
        "total": 2,
        "message": "Half",
    }
    assert done["result"]["content"][0]["text"] == "Done"


@pytest.mark.parametrize("theirs", BOTH)
def test_hanging_up_cancels_the_call(servers, person, theirs):
    added = servers.add(remote := servers.remote(version=theirs))
    remote.behaviours["echo"] = remote.hang
    with added.key(person).open_call(f"{added.name}_echo"):
        pass
    assert remote.hung_up.wait(30)
    if theirs == HANDSHAKE:
        [notice] = until(lambda: remote.messages("notifications/cancelled"))
        assert notice.json["params"]["requestId"] == remote.calls[0].json["id"]


def test_a_notice_cancels_only_the_senders_own_call(servers, person, outsider):
    added = servers.add(remote := servers.remote())
    remote.behaviours["echo"] = remote.hang
    mine, theirs = (added.key(each).using(version=HANDSHAKE) for each in (person, outsider))
    notice = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}}
    with mine.open_call(f"{added.name}_echo") as events:
        assert http.post(theirs.url, json=notice, headers=theirs.headers).status_code == 202
        assert not remote.hung_up.wait(0.8)
        http.post(mine.url, json=notice, headers=mine.headers)
        assert "cancelled" in last_result(events)["content"][0]["text"]
    assert remote.hung_up.wait(30)


@pytest.mark.parametrize("ending", ["revoked", "ceiling", "left out", "removed"])
def test_losing_the_tool_ends_a_call_in_flight_and_refunds_it(servers, person, ending):
    added = servers.add(remote := servers.remote())
    remote.behaviours["echo"] = remote.hang
    added.set_tool("echo", price=7)
    assistant, watcher = added.key(person), person.key("read")
    end = {
        "revoked": lambda: revocation.revoke(COMMAND_LINE, assistant.credential),
        "ceiling": lambda: ceilings.set_own(COMMAND_LINE, person.user, ["read"]),
        "left out": lambda: added.set_tool("echo", left_out=True),
        "removed": lambda: server_flows.remove(COMMAND_LINE, added.row),
    }
    with assistant.open_call(f"{added.name}_echo") as events:
        assert watcher.credits() == (93, 7)
        end[ending]()
        result = last_result(events)
    assert result["isError"] and "The call was ended" in result["content"][0]["text"]
    assert remote.hung_up.wait(30) and watcher.credits() == (100, 0)


def test_each_person_has_one_session_of_their_own(servers, person, outsider):
    added = servers.add(remote := servers.remote(version=HANDSHAKE))
    keys, name = [added.key(person), added.key(person), added.key(outsider)], f"{added.name}_echo"
    at_once(9, lambda number: keys[number % 3].result(name, key=number % 3))
    # As another web process, which knows only what the database does.
    sessions._known.clear()
    keys[0].result(name, key=0)
    used = [
        {
            c.headers["Mcp-Session-Id"]
            for c in remote.calls
            if c.json["params"]["arguments"]["key"] == k
        }
        for k in range(3)
    ]
    assert used[0] == used[1] != used[2] and len(used[0]) == len(used[2]) == 1


def test_a_shared_server_has_one_session(servers, person, outsider):
    added = servers.add(servers.remote(version=HANDSHAKE), shared_session=True)
    for each in (person, outsider):
        added.key(each).result(f"{added.name}_echo")
    assert len({call.headers["Mcp-Session-Id"] for call in added.remote.calls}) == 1


def test_a_server_that_forgot_its_session_or_changed_generation_runs_the_call_once(servers, person):
    added = servers.add(remote := servers.remote())
    assistant, ran = added.key(person), []
    remote.behaviours["add"] = lambda seen, reply: (ran.append(1), remote.echo(seen, reply))
    for restart in (
        lambda: None,
        lambda: setattr(remote, "version", HANDSHAKE),
        remote.sessions.clear,
    ):
        restart()
        assert not assistant.result(f"{added.name}_add").get("isError")
    assert len(ran) == 3


def test_a_stream_that_the_server_ends_early_is_resumed(servers, person):
    added = servers.add(remote := servers.remote(version=HANDSHAKE))

    def pause(seen, reply):
        def resume(again, reply):
            assert (again.method, again.headers["Last-Event-ID"]) == ("GET", "e1")
            remote.begin_stream(reply)
            reply.wfile.write(
                event({"jsonrpc": "2.0", "id": seen.json["id"], "result": text_result("Late")})
            )

        remote.script("/mcp", resume)
        remote.begin_stream(reply)
        reply.wfile.write(b"id: e1\nretry: 10\ndata:\n\n")

    remote.behaviours["echo"] = pause
    assert added.key(person).result(f"{added.name}_echo")["content"][0]["text"] == "Late"
    assert len(remote.calls) == 1


def _endless(remote, seen, reply):
    remote.begin_stream(reply)
    while not remote.closing.is_set():
        reply.wfile.write(b"data: " + b"x" * 2**16)


FAILURES = {
    "broke off its reply. The call may have run": lambda remote, seen, reply: reply.cut(),
    "broke off its reply. The call may": lambda remote, seen, reply: remote.begin_stream(reply),
    "HTTP 502. The call may have run": lambda remote, seen, reply: reply.send(f"{remote.url} {SECRET}".encode(), 502),
    "HTTP 429. The call did not run": lambda remote, seen, reply: reply.send(b"", 429),
    "HTTP 202. The call may have run": lambda remote, seen, reply: reply.send(b"", 202),
    "It said: Charged, but no such session": lambda remote, seen, reply: reply.send(
        {"jsonrpc": "2.0", "id": seen.json["id"], "error": {"code": -32603, "message": "Charged, but no such session"}}, 400
    ),
    "must replace the server's secret": lambda remote, seen, reply: reply.send(SECRET.encode(), 401),
    "redirects to another origin": lambda remote, seen, reply: reply.send(b"", 307, {"Location": remote.url.replace("127.0.0.1", "localhost")}),
    "not MCP": lambda remote, seen, reply: reply.send(b"<html>"),
    "is not MCP": lambda remote, seen, reply: remote.finish(seen, reply, {"content": "text"}),
    "that is not MCP": lambda remote, seen, reply: reply.send({"jsonrpc": "2.0", "id": "another", "result": {}}),
    "over its limit of 1 MiB. The": lambda remote, seen, reply: remote.finish(seen, reply, text_result("x" * 2**20)),
    "over its limit of 1 MiB": _endless,
    "within 1 seconds": lambda remote, seen, reply: remote.hang(seen, reply),
    "questions are not forwarded": lambda remote, seen, reply: remote.finish(seen, reply, {"resultType": "input_required"}),
    "It said: No [removed] at [removed]": lambda remote, seen, reply: remote.finish(
        seen, reply, error={"code": -32602, "message": f"No {SECRET} at {remote.endpoint}"}
    ),
}  # fmt: skip


@pytest.mark.parametrize("words", FAILURES)
def test_a_failure_is_a_plain_tool_error_that_costs_nothing(servers, person, words, recent_log):
    remote = servers.remote()
    remote.behaviours["add"] = lambda seen, reply: FAILURES[words](remote, seen, reply)
    seconds = 1 if "seconds" in words else 60
    added = servers.add(remote, secret=SECRET, timeout_seconds=seconds, largest_reply_mb=1)
    added.set_tool("add", price=5)
    assistant = added.key(person, f"read {added.scopes}")
    said = assistant.error(f"{added.name}_add")
    assert words in said and len(remote.calls) == 1
    assert assistant.credits() == (100, 0)
    noted = "" if "It said" in words else until(lambda: added.row.call_failure)
    assert SECRET not in said + noted + recent_log() and "127.0.0.1" not in said
    until(Call.objects.filter(tool=f"{added.name}_add", outcome="error").exists)


def test_a_dead_server_stays_listed_and_its_page_names_the_cause(servers, person, admin):
    added = servers.add(remote := servers.remote())
    assistant = added.key(person)
    remote.__exit__()
    assert len(assistant.tool_names()) == 3
    assert "cannot be reached. The call did not run." in assistant.error(f"{added.name}_echo")
    assert "Connection refused" in admin.web.get(added.sync().page).one("#problem").get_text()
    assert len(assistant.tool_names()) == 3


def test_a_full_server_refuses_at_once_and_holds_up_no_other(servers, person):
    slow, other = servers.add(most_calls=1), servers.add()
    slow.remote.behaviours["echo"] = slow.remote.hang
    busy, free = slow.key(person), other.key(person)
    with busy.open_call(f"{slow.name}_echo"):
        assert "at its limit of 1 calls at once" in busy.error(f"{slow.name}_add")
        assert "isError" not in free.result(f"{other.name}_echo")
    until(lambda: "isError" not in busy.result(f"{slow.name}_add"))


def test_a_servers_own_question_is_declined_and_the_call_goes_on(servers, person):
    added = servers.add(remote := servers.remote(version=HANDSHAKE))

    def ask(seen, reply):
        remote.begin_stream(reply)
        reply.wfile.write(event({"jsonrpc": "2.0", "id": 9, "method": "elicitation/create"}))
        [answer] = until(lambda: remote.messages(None))
        result = text_result(answer.json["error"]["message"])
        reply.wfile.write(event({"jsonrpc": "2.0", "id": seen.json["id"], "result": result}))

    remote.behaviours["echo"] = ask
    assistant = added.key(person)
    assert "only tool calls" in assistant.result(f"{added.name}_echo")["content"][0]["text"]
    assert all(m.json["params"]["capabilities"] == {} for m in remote.messages("initialize"))
    assert list(assistant.post("server/discover").json()["result"]["capabilities"]) == ["tools"]
    assert assistant.post("prompts/list").json()["error"]["code"] == -32601


def test_a_redirect_within_the_origin_is_followed_and_no_cookie_is_kept(servers, person):
    added = servers.add(remote := servers.remote(), secret=SECRET)
    assistant = added.key(person)
    assistant.result(f"{added.name}_echo")
    moved = {"Location": "/mcp/", "Set-Cookie": "who=1"}
    remote.script("/mcp", lambda seen, reply: reply.send(b"", 307, moved))
    assert assistant.result(f"{added.name}_echo", a=1)["structuredContent"] == {"a": 1}
    last = remote.calls[-1]
    assert (last.path, last.headers["Authorization"], last.headers["Cookie"]) == (
        "/mcp/",
        f"Bearer {SECRET}",
        None,
    )


def test_a_large_and_pretty_printed_call_passes(servers, person):
    added = servers.add(servers.remote(streams=True))
    assistant, arguments = added.key(person), {"text": "é\n" * 2**19}
    body, headers = envelope("tools/call", {"name": f"{added.name}_echo", "arguments": arguments})
    reply = http.post(
        assistant.url, content=json.dumps(body, indent=2), headers=assistant.headers | headers
    )
    assert reply.json()["result"]["structuredContent"] == arguments


def test_chatter_in_a_stream_holds_up_no_large_reply_and_news_of_a_change_is_followed(
    servers, person
):
    added = servers.add(remote := servers.remote())

    def chatter(seen, reply):
        remote.begin_stream(reply)
        log = event(
            {"jsonrpc": "2.0", "method": "notifications/message", "params": {"data": "x" * 9999}}
        )
        changed = event({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"})
        reply.wfile.write(b"data: ping\n\ndata: {}\n\n" + log * 40 + changed)
        remote.report(seen, reply, 1)
        reply.connection.recv(1)

    remote.behaviours["echo"], assistant = chatter, added.key(person)
    del remote.tools[2]
    with ExitStack() as calls:
        for _ in range(5):
            calls.enter_context(assistant.open_call(f"{added.name}_echo"))
        assert assistant.result(f"{added.name}_add", text="x" * 2**20)["structuredContent"]
    until(lambda: added.tool("drop").state == "gone")


def test_a_notice_that_fits_two_calls_never_ends_the_one_that_is_left(servers, person):
    added = servers.add(remote := servers.remote())
    remote.behaviours["echo"] = remote.hang
    assistant = added.key(person).using(version=HANDSHAKE)
    notice = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}}
    with assistant.open_call(f"{added.name}_echo"):
        with assistant.open_call(f"{added.name}_echo"):
            http.post(assistant.url, json=notice, headers=assistant.headers)
            until(lambda: all(flight.passed_notice for flight in list(in_flight._flights)))
        assert remote.hung_up.wait(30)
        remote.hung_up.clear()
        assert not remote.hung_up.wait(0.8)


def test_sessions_are_ended_at_the_server_with_their_person_and_their_server(
    servers, person, outsider
):
    added = servers.add(remote := servers.remote(version=HANDSHAKE))
    for each in (person, outsider):
        added.key(each).result(f"{added.name}_echo")
    people.deactivate(COMMAND_LINE, person.user)
    until(lambda: remote.sessions == {remote.calls[1].headers["Mcp-Session-Id"]})
    server_flows.remove(COMMAND_LINE, added.row)
    until(lambda: not remote.sessions)
