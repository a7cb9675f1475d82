"""What open waits cost the web process, the database and other calls."""

import asyncio
import json
import statistics
import time
from functools import partial

import psycopg

from tests.bench.stage import heading, row
from tests.bench.throughput import WORK, load
from tests.support.assistant import Assistant, envelope

ROUNDS, IDLE_SECONDS = 15, 10
ACTIVITY = (
    "SELECT numbackends, xact_commit FROM pg_stat_database WHERE datname = current_database()"
)


async def while_open(url, calls, meanwhile):
    """Each call is a key, a tool and its arguments, and must outlast `meanwhile`."""
    host, port = url.removeprefix("http://").split(":")
    writers = []
    for key, tool, arguments in calls:
        body = json.dumps(envelope("tools/call", {"name": tool, "arguments": arguments}, None)[0])
        reader, writer = await asyncio.open_connection(host, port)
        writer.write(
            f"POST /mcp HTTP/1.1\r\nHost: {host}\r\nAuthorization: Bearer {key}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        writers.append((asyncio.create_task(reader.read(1)), writer))
    await asyncio.sleep(2)
    result = await asyncio.to_thread(meanwhile)
    assert not any(reply.done() for reply, _ in writers), "a call ended early"
    for reply, writer in writers:
        reply.cancel()
        writer.close()
    return result


def _open_waits(url, waits, meanwhile):
    calls = [
        (key, "wait_generation", {"generationId": generation_id, "timeoutSeconds": 300})
        for key, generation_id in waits
    ]
    return while_open(url, calls, meanwhile)


def _database_activity(installation):
    """The connections now and the transactions so far, which SQLite does not count."""
    if "DATABASE_URL" not in installation.settings:
        return 0, 0
    with psycopg.connect(installation.settings["DATABASE_URL"]) as database:
        connections, transactions = database.execute(ACTIVITY).fetchone()
    return connections - 1, transactions


def _idle_cost(installation, server):
    [web] = server.children("web")
    # PostgreSQL counts an idle connection's last transactions up to ten seconds late.
    time.sleep(12)
    _, before = _database_activity(installation)
    idle = web.cpu_percent(IDLE_SECONDS)
    connections, after = _database_activity(installation)
    database = (connections, round((after - before) / IDLE_SECONDS)) if connections else ("", "")
    return web.num_threads(), f"{idle:.0f}%", *database


def _share_of_rate(installation, server, waits):
    """From pairs of runs close in time, so that the machine's noise falls on both."""

    def rate():
        return load(server.url, installation.seeded["keys"], WORK["get_credits"]).rate

    def rate_with(open_waits):
        return asyncio.run(_open_waits(server.url, open_waits, rate))

    return statistics.median(rate_with(waits) / rate_with([]) for _ in range(ROUNDS))


def with_open_waits(stage):
    for postgres in (False, True):
        installation = stage.installation(postgres=postgres)
        heading(
            f"Open waits on {'PostgreSQL' if postgres else 'SQLite'}",
            *("Threads", "Idle CPU", "Connections", "Idle transactions a second"),
        )
        with installation.serving() as server:
            keys = installation.seeded["one_key_each"]
            waits = [(key, Assistant(server.url, key).reserve()["generationId"]) for key in keys]
            idle_cost = partial(_idle_cost, installation, server)
            share = _share_of_rate(installation, server, waits)
            for count in (0, 100, len(waits)):
                row(count, *asyncio.run(_open_waits(server.url, waits[:count], idle_cost)))
            print(f"\nWith {len(waits):,} open, get_credits keeps {share:.0%} of its rate.")
            for key, generation_id in waits:
                Assistant(server.url, key).call("cancel_generation", generationId=generation_id)
