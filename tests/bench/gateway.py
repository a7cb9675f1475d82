"""Forwarding to other servers: against other gateways, with many tools, and with many calls."""

import asyncio
import json
import shutil
import statistics
import sys
from contextlib import ExitStack, contextmanager
from functools import partial

from tests.bench import growth
from tests.bench.stage import heading, median_ms, milliseconds, row
from tests.bench.throughput import HERE, PEER_TOKEN, WORK, fastmcp_python, load, medians, peer
from tests.bench.timings import consent_query, register_client
from tests.bench.waits import while_open
from tests.support import node, venvs
from tests.support.assistant import HANDSHAKE, MODERN, Assistant, envelope, http
from tests.support.installation import ROOT, until
from tests.support.web import Visitor

VERSIONS = (MODERN, HANDSHAKE)
ARGUMENTS = {"owner": "acme", "repo": "export", "number": 7}
LIST = ("tools/list", {}, "record_")
TWENTY = [f"team{number}" for number in range(20)]
SLOW_CALLS = 1000


def call(tool, expected="fifty rows"):
    return "tools/call", {"name": tool, "arguments": ARGUMENTS}, expected


@contextmanager
def upstream():
    """Yields what gives the address of a server with so many tools."""
    with peer(sys.executable, HERE / "peers/upstream.py") as url:
        yield lambda tools: f"{url}/{tools}/mcp"


def with_servers(stage, places, size="small", postgres=False):
    """A copy of an installation, with a server for each URL or command."""
    made = stage.copy(size, postgres)
    keys = made.seeded["keys"]
    made.python(f"from tests.bench.seed import add_servers; add_servers({places!r}, {keys!r})")
    return made


def _listed(url, secret, version):
    """Returns the names of a gateway's tools, or None if it does not speak this generation."""
    accept = {"Accept": "application/json, text/event-stream"}
    reply = Assistant(url, secret, version, accept).post("tools/list")
    if reply.status_code == 400:
        return None
    message = json.loads(reply.raise_for_status().text.rpartition("data: ")[2])
    return [tool["name"] for tool in message["result"]["tools"]]


def _plans(url, secrets):
    """The arguments of `load` for each cell that a gateway can fill."""
    plans = {}
    for version in VERSIONS:
        if names := _listed(url, secrets[0], version):
            assert len(names) >= 200, names
            [tool] = [name for name in names if name.endswith("get_issue")]
            plans["tools/call", version] = url, secrets, call(tool), version
            plans["tools/list", version] = url, secrets, LIST, version
    return plans


def against_gateways(stage):
    packages = (f"@modelcontextprotocol/{part}@2" for part in ("server", "node", "client"))
    relay = shutil.copy(HERE / "peers/typescript_relay.mjs", node.install(*packages))
    slow_peers = {
        "FastMCP's proxy": [fastmcp_python(), HERE / "peers/fast_mcp_proxy.py"],
        "LiteLLM": [
            venvs.install("litellm[proxy]==1.108.*"),
            HERE / "peers/lite_llm.py",
            stage.folder / "litellm.yaml",
        ],
    }
    with ExitStack() as stack:
        behind, result = stack.enter_context(upstream())(200), {}
        # Each alone and with few connections, or its backlog would take the next one's time.
        for name, command in slow_peers.items():
            with peer(*command, behind) as url:
                for cell, plan in _plans(url, [PEER_TOKEN]).items():
                    result[name, cell] = load(*plan, seconds=4, connections=4)
        url = stack.enter_context(peer("node", relay, behind))
        quick = {"TypeScript relay": _plans(url, [PEER_TOKEN])}
        for name, postgres in (("SQLite", False), ("PostgreSQL", True)):
            made = with_servers(stage, {"forge": behind}, postgres=postgres)
            quick[name] = _plans(stack.enter_context(made.serving()).url, made.seeded["keys"])
        cells = list(quick["SQLite"])
        runs = {(name, cell): quick[name][cell] for cell in cells for name in quick}
        result |= medians(runs, rounds=5, seconds=1)
    heading("Requests a second (p99 in ms)", *map(", ".join, cells))
    for name in (*slow_peers, *quick):
        row(name, *(result.get((name, cell), "Not spoken") for cell in cells))
    peers = [*slow_peers, "TypeScript relay"]
    fastest = {c: max(result[p, c] for p in peers if (p, c) in result) for c in cells}
    for name in ("SQLite", "PostgreSQL"):
        row(f"{name} ÷ fastest peer", *(result[name, c].against(fastest[c]) for c in cells))


def with_many_tools(stage):
    """Built-in tools, without and with 500 more from 20 servers."""
    with upstream() as address:
        few, many = stage.copy("small"), with_servers(stage, dict.fromkeys(TWENTY, address(25)))
        with few.serving() as without, many.serving() as beside:
            runs = {
                (name, version): (server.url, few.seeded["keys"], WORK["get_credits"], version)
                for version in VERSIONS
                for name, server in (("9 tools", without), ("509 tools", beside))
            }
            assert len(Assistant(beside.url, few.seeded["keys"][0]).tools()) == 509
            result = medians(runs, rounds=9, seconds=1)
    heading("get_credits, requests a second (p99 in ms)", *VERSIONS)
    for name in ("9 tools", "509 tools"):
        row(name, *(result[name, version] for version in VERSIONS))
    row("Ratio", *(result["509 tools", v].against(result["9 tools", v]) for v in VERSIONS))


def _admin(installation, server):
    visitor = Visitor(server.url)
    visitor.http.cookies.set("studio_session", installation.seeded["session"])
    return visitor


def _request_ms(send, path, **request):
    def answer():
        page = send(path, **request)
        assert page.status == 200, (path, page.status)

    return milliseconds(answer)


def _preview_timers(installation, admin, servers):
    """Every scope is ticked, so that every tool is listed."""
    scopes = ["models", "read", "generate"]
    scopes += [f"{name}:{kind}" for name in servers for kind in ("read", "write", "delete")]
    ticked, get = {"scopes": scopes}, partial(partial, _request_ms, admin.get)
    asked = consent_query(register_client(admin.origin)) | {"scope": " ".join(scopes)}
    live = {"fields": ticked, "headers": {"X-Preview": "1"}}
    return {
        "The preview page": get("/preview/", params=ticked),
        "…its result, after a change": get(
            "/preview/", params=ticked, headers={"HX-Request": "true"}
        ),
        "The key form": get("/keys/new/", params=ticked),
        "…its live preview": partial(_request_ms, admin.post, "/keys/new/", **live),
        "Consent": get("/authorize", params=asked),
        "`studio preview`": partial(
            growth.command_ms, installation, f"preview --scopes {','.join(scopes)}"
        ),
    }


def previews(stage):
    with upstream() as address:
        few, many = stage.copy("small"), with_servers(stage, dict.fromkeys(TWENTY, address(25)))
        with few.serving() as without, many.serving() as beside:
            timers = [
                _preview_timers(few, _admin(few, without), []),
                _preview_timers(many, _admin(many, beside), TWENTY),
            ]
            heading("Median, ms", "9 tools", "509 tools", "Ratio")
            for name in timers[0]:
                times = 3 if name == "`studio preview`" else 21
                row(name, *growth.compared([timer[name] for timer in timers], times))


def _effects_ms(admin, path, **fields):
    """The form is sent but not confirmed, so nothing changes."""
    target, fields = admin.fill(path, **fields)

    def send():
        assert "This affects" in admin.post(target, fields).response.text

    return statistics.median(milliseconds(send) for _ in range(3))


def server_pages(stage):
    with upstream() as address:
        made = with_servers(stage, dict.fromkeys(TWENTY, address(25)), "large")
        made.json("server", "add", "fresh", "--url", address(200))
        with made.serving() as server:
            admin, tool = _admin(made, server), "/admin/tools/team0_get_issue/"
            heading("On the large installation", "Median, ms")
            pages = ("servers", "server/team0", "server/fresh/review", "tools/get_credits")
            for path in (*(f"/admin/{page}/" for page in pages), tool):
                row(path, median_ms(partial(_request_ms, admin.get, path), 3))
            row("The effects of leaving a tool out", _effects_ms(admin, tool, left_out="on"))
            path = "/admin/settings/ceiling/"
            ceiling = admin.fill(path)[1]["ceiling"]
            for scope in ("team0:read", "read"):
                rest = [each for each in ceiling if each != scope]
                row(f"…of taking {scope} from the ceiling", _effects_ms(admin, path, ceiling=rest))


def _beside_slow_calls(server, keys):
    [web], assistant = server.children("web"), Assistant(server.url, keys[0])
    quick = partial(assistant.call, "forge_get_issue", **ARGUMENTS)

    def measure(count):
        until(lambda: assistant.call("forge_count_waiting") == count)
        taken = [milliseconds(quick) for _ in range(500)]
        p99 = statistics.quantiles(taken, n=100)[-1]
        megabytes, idle = round(web.memory_info().rss / 1e6), f"{web.cpu_percent(2):.0f}%"
        return web.num_threads(), megabytes, idle, statistics.median(taken), p99

    slow = [(keys[n % len(keys)], "forge_wait_for_build", ARGUMENTS) for n in range(SLOW_CALLS)]
    for count in (0, SLOW_CALLS):
        yield count, *asyncio.run(while_open(server.url, slow[:count], partial(measure, count)))
    until(lambda: assistant.call("forge_count_waiting") == 0)


def _large_result_ms(url, tool, headers):
    body, routing = envelope(*call(tool)[:2])

    def fetch():
        assert len(http.post(url, json=body, headers=routing | headers).content) > 10 * 2**20

    return median_ms(fetch, 7)


def kinds_of_call(stage):
    program = [sys.executable, "-S", str(ROOT / "tests/support/stdio_server.py")]
    works = {
        "Plain": call("forge_get_issue"),
        "To a stdio program": call("local_cancelled", '"count"'),
    }
    for name, postgres in (("SQLite", False), ("PostgreSQL", True)):
        with upstream() as address:
            places = {"forge": address(200), "paid": address(5), "local": program}
            made = with_servers(stage, places, postgres=postgres)
            made.json("server", "set-tool", "paid", "get_issue", "--price", 1)
            keys = made.seeded["keys"]
            with made.serving() as server:
                columns = ("Threads", "Web process, MB", "Idle CPU", "A quick call, ms", "p99")
                heading(f"Slow calls in flight, on {name}", *columns)
                for figures in _beside_slow_calls(server, keys):
                    row(*figures)
                bearer = {"Authorization": f"Bearer {keys[0]}"}
                through = _large_result_ms(f"{server.url}/mcp", "forge_get_archive", bearer)
                direct = _large_result_ms(address(200), "get_archive", {})
                runs = {kind: (server.url, keys, work) for kind, work in works.items()}
                heading(f"Call on {name}", "Requests a second (p99 in ms)")
                for kind, result in medians(runs, rounds=3, seconds=1).items():
                    row(kind, result)
                # Last and longer, since its calls queue for the database.
                row("Priced", load(server.url, keys, call("paid_get_issue"), seconds=5))
                print(f"\nA 10 MiB result takes {through:.0f} ms, and {direct:.0f} ms directly.")
