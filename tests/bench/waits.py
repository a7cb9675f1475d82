"""What open waits cost the web process, the database and other calls."""

import asyncio
import json
import statistics
from functools import partial

import psycopg

from tests.bench.stage import heading, row
from tests.bench.throughput import load
from tests.support.assistant import Assistant, envelope

COUNTS, ROUNDS, IDLE_SECONDS = (0, 100, 1000), 5, 4
ACTIVITY = (
    "SELECT numbackends, xact_commit FROM pg_stat_database WHERE datname = current_database()"
)


async def _open_waits(url, waits, meanwhile):
    host, port = url.removeprefix("http://").split(":")
    writers = []
    for key, generation_id in waits:
        arguments = {"generationId": generation_id, "timeoutSeconds": 300}
        body = json.dumps(
            envelope("tools/call", {"name": "wait_generation", "arguments": arguments}, None)[0]
        )
        reader, writer = await asyncio.open_connection(host, port)
        writer.write(
            f"POST /mcp HTTP/1.1\r\nHost: {host}\r\nAuthorization: Bearer {key}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        writers.append((asyncio.create_task(reader.read(1)), writer))
    await asyncio.sleep(3)
    result = await asyncio.to_thread(meanwhile)
    assert not any(reply.done() for reply, _ in writers), "a wait ended early"
    for reply, writer in writers:
        reply.cancel()
        writer.close()
    return result


def _database_activity(installation):
    """The connections now and the transactions so far, which SQLite does not count."""
    if "DATABASE_URL" not in installation.settings:
        return 0, 0
    with psycopg.connect(installation.settings["DATABASE_URL"]) as database:
        connections, transactions = database.execute(ACTIVITY).fetchone()
    return connections - 1, transactions


def _measure(installation, server):
    [web] = server.children("web")
    _, before = _database_activity(installation)
    idle = web.cpu_percent(IDLE_SECONDS)
    connections, after = _database_activity(installation)
    rate = load(server.url, installation.seeded["keys"], "get_credits").rate
    return rate, web.num_threads(), idle, connections, (after - before) / IDLE_SECONDS


def with_open_waits(stage):
    heading(
        "Set-up",
        "Open waits",
        "get_credits a second",
        "Share of the rate with none",
        "Threads",
        "Idle CPU",
        "Connections",
        "Idle transactions a second",
    )
    for postgres in (False, True):
        installation = stage.installation(postgres=postgres)
        with installation.serving() as server:
            keys = installation.seeded["one_key_each"]
            waits = [(key, Assistant(server.url, key).reserve()["generationId"]) for key in keys]
            measure = partial(_measure, installation, server)
            # In turn, so that the machine's noise falls on all. The first round warms up.
            rounds = [
                [asyncio.run(_open_waits(server.url, waits[:count], measure)) for count in COUNTS]
                for _ in range(ROUNDS + 1)
            ][1:]
            medians = [
                list(map(statistics.median, zip(*samples, strict=True)))
                for samples in zip(*rounds, strict=True)
            ]
            for count, (rate, threads, idle, *database) in zip(COUNTS, medians, strict=True):
                row(
                    "PostgreSQL" if postgres else "SQLite",
                    count,
                    f"{rate:,.0f}",
                    f"{rate / medians[0][0]:.0%}",
                    threads,
                    f"{idle:.0f}%",
                    *(round(figure) if postgres else "" for figure in database),
                )
            for key, generation_id in waits:
                Assistant(server.url, key).call("cancel_generation", generationId=generation_id)
