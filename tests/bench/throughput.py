"""Requests a second, against the peers and over a long run."""

import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from tests.bench.stage import heading, row
from tests.support import node, venvs
from tests.support.assistant import HANDSHAKE, MODERN, envelope
from tests.support.installation import free_port, until
from tests.support.services import listening

HERE = Path(__file__).parent
PEER_TOKEN = "peer-token"
SECONDS, ROUNDS = 2, 9
# Each request, and what its reply must hold.
WORK = {
    "tools/list": ("tools/list", {}, '"name":"list_generations"'),
    "get_credits": ("tools/call", {"name": "get_credits", "arguments": {}}, '"balance":'),
}


class Result(NamedTuple):
    rate: float
    p99: float
    requests: int = 0
    # Of each round, if this is their median.
    rates: tuple[float, ...] = ()

    def against(self, other):
        """Round by round, since the machine's speed moves less within one."""
        if not (self.rates and other.rates):
            return self.rate / other.rate
        return statistics.median(a / b for a, b in zip(self.rates, other.rates, strict=True))

    def __str__(self):
        return f"{self.rate:,.{int(self.rate < 10)}f} ({self.p99:.0f})"


def load(url, secrets, work, version=MODERN, seconds=SECONDS, connections=32):
    method, params, expected = work
    body, headers = envelope(method, params, version)
    headers |= {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    with tempfile.NamedTemporaryFile("w") as plan:
        print(
            json.dumps(body),
            expected,
            ";".join(f"{k}:{v}" for k, v in headers.items()),
            *secrets,
            sep="\n",
            file=plan,
            flush=True,
        )
        command = [
            "wrk",
            "-t1",
            f"-c{connections}",
            f"-d{seconds}s",
            "--timeout=10s",
            "-s",
            HERE / "load.lua",
            f"{url}/mcp",
            "--",
            plan.name,
        ]
        outcome = json.loads(
            subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()[
                -1
            ]
        )
    assert outcome["requests"] and not outcome["failed"], f"{url} {work} {version}: {outcome}"
    return Result(outcome["requests"] / outcome["seconds"], outcome["p99"], outcome["requests"])


def medians(runs, rounds=ROUNDS, seconds=SECONDS):
    """Loads each in turn, which spreads the machine's noise, after a round to warm them up."""
    for plan in runs.values():
        load(*plan)
    taken = [
        {key: load(*plan, seconds=seconds) for key, plan in runs.items()} for _ in range(rounds)
    ]

    def median(key):
        rates, p99s, *_ = zip(*(each[key] for each in taken), strict=True)
        return Result(statistics.median(rates), statistics.median(p99s), rates=rates)

    return {key: median(key) for key in runs}


def fastmcp_python():
    """FastMCP gets an environment of its own, so that it cannot change our dependencies."""
    return venvs.install("fastmcp>=4.2,<5", "uvicorn[standard]")


@contextmanager
def peer(*command):
    port = free_port()
    with subprocess.Popen([*command, str(port), PEER_TOKEN]) as process:
        try:
            until(lambda: listening(port), 60)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


def against_peers(stage):
    embedded, scaled = stage.installation(), stage.installation(postgres=True)
    definitions = stage.folder / "tools.json"
    definitions.write_text(
        json.dumps(embedded.json("preview", "--scopes", "models,read,generate")["tools"])
    )
    typescript = shutil.copy(
        HERE / "peers/typescript_sdk.mjs",
        node.install("@modelcontextprotocol/server@2", "@modelcontextprotocol/node@2"),
    )
    commands = {
        "TypeScript SDK": ["node", typescript],
        "Python SDK": [sys.executable, HERE / "peers/python_sdk.py"],
        "FastMCP": [fastmcp_python(), HERE / "peers/fast_mcp.py"],
    }
    with ExitStack() as stack:
        servers = {
            name: (stack.enter_context(peer(*command, definitions)), [PEER_TOKEN])
            for name, command in commands.items()
        }
        for label, installation in (("SQLite", embedded), ("PostgreSQL", scaled)):
            url = stack.enter_context(installation.serving()).url
            servers |= {
                f"{label}, {kind}": (url, installation.seeded[kind]) for kind in ("keys", "tokens")
            }
        cells = [(work, version) for version in (MODERN, HANDSHAKE) for work in WORK]
        result = medians(
            {
                (name, (work, version)): (*server, WORK[work], version)
                for work, version in cells
                for name, server in servers.items()
            }
        )
    heading("Requests a second (p99 in ms)", *(f"{work}, {version}" for work, version in cells))
    for name in servers:
        row(name, *(result[name, cell] for cell in cells))
    for label, rivals in (("SQLite", commands), ("PostgreSQL", ["Python SDK"])):
        ours = [
            min(result[f"{label}, {kind}", cell].rate for kind in ("keys", "tokens"))
            for cell in cells
        ]
        theirs = [max(result[rival, cell].rate for rival in rivals) for cell in cells]
        row(
            f"{label} ÷ {'fastest peer' if len(rivals) > 1 else rivals[0]}",
            *(a / b for a, b in zip(ours, theirs, strict=True)),
        )


def memory(stage):
    installation = stage.installation()
    heading("Requests served", "Web process, MB")
    with installation.serving() as server:
        [web], served = server.children("web"), 0
        deadline = time.monotonic() + 1200
        for mark in (0, 100_000, 250_000, 500_000, 750_000, 1_000_000):
            while served < mark and time.monotonic() < deadline:
                served += sum(
                    load(server.url, installation.seeded["keys"], work).requests
                    for work in WORK.values()
                )
            row(f"{served:,}", round(web.memory_info().rss / 1e6))
        everything = [server.process.pid, *(process.pid for process in server.descendants())]
        row(
            "All of `serve`, idle afterwards",
            round(sum(type(web)(pid).memory_info().rss for pid in everything) / 1e6),
        )
