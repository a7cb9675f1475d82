"""What one person's uploads and blocked writes cost everyone else."""

import base64
import json
import os
import sqlite3
import statistics
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from multiprocessing import get_context

from PIL import Image

from tests.bench.stage import heading, milliseconds, row
from tests.support.assistant import Assistant, at_once, envelope, http
from tests.support.installation import until
from tests.support.pictures import encoded

UPLOADS, WRITERS, LOCKED_SECONDS, QUIET_SECONDS = 60, 24, 8, 5


def _noise():
    """A PNG that is 15 MiB as base64."""
    return encoded(Image.frombytes("RGB", (1980, 1980), os.urandom(3 * 1980**2)), compress_level=0)


def _by_tool(assistant, reservations):
    payload = base64.b64encode(_noise())

    def upload(number):
        arguments = {"generationId": reservations[number]["generationId"], "imageBase64": "@"}
        body, headers = envelope("tools/call", {"name": "upload_input", "arguments": arguments})
        head, tail = json.dumps(body).encode().split(b"@")
        headers |= assistant.headers | {"Content-Length": str(len(head + tail) + len(payload))}
        reply = http.post(assistant.url, content=iter([head, payload, tail]), headers=headers)
        assert not reply.json()["result"]["isError"], reply.text

    at_once(UPLOADS, upload)


def _by_link(_, reservations):
    image = _noise()
    at_once(
        UPLOADS, lambda n: http.put(reservations[n]["uploadUrl"], content=image).raise_for_status()
    )


def _order_while_locked(assistant, database_file):
    with closing(sqlite3.connect(database_file, timeout=30, check_same_thread=False)) as database:
        database.execute("BEGIN IMMEDIATE")
        threading.Timer(LOCKED_SECONDS, database.rollback).start()
        at_once(WRITERS, lambda _: assistant.start())


def _observe(name, server, probes, goes_on):
    [web] = server.children("web")
    timings, memory = [[] for _ in probes], 0
    while goes_on():
        for probe, taken in zip(probes, timings, strict=True):
            taken.append(milliseconds(probe))
            memory = max(memory, web.memory_info().rss)
            time.sleep(0.02)
    figures = (
        figure
        for taken in timings
        for figure in (statistics.median(taken), statistics.quantiles(taken, n=20)[-1], max(taken))
    )
    row(name, round(memory / 1e6), *figures)


def beside_a_heavy_user(stage):
    installation = stage.installation()
    heavy_key = installation.key_for_new_person("heavy@example.com", 1000)["key"]
    # Another process, so that sending does not slow the timing of the replies.
    with installation.serving() as server, ProcessPoolExecutor(1, get_context("spawn")) as sender:
        heavy, other = (
            Assistant(server.url, key) for key in (heavy_key, installation.seeded["key"])
        )
        sender.submit(os.nice, 10).result()
        cookie = {"Cookie": f"studio_session={installation.seeded['session']}"}
        probes = [
            lambda: other.call("get_credits"),
            lambda: http.get(f"{server.url}/keys/", headers=cookie).raise_for_status(),
        ]
        heading(
            "Meanwhile", "Web MB", "get_credits ms", "p95", "Worst", "A page ms", "p95", "Worst"
        )
        for name in ("Warming up", "Quiet"):
            ends = time.monotonic() + QUIET_SECONDS
            _observe(name, server, probes, lambda ends=ends: time.monotonic() < ends)
        for name, work in (
            ("upload_input", _by_tool),
            ("PUT", _by_link),
            ("Locked", _order_while_locked),
        ):
            given = (
                installation.data / "studio.sqlite3"
                if work is _order_while_locked
                else [heavy.reserve() for _ in range(UPLOADS)]
            )
            sending = sender.submit(work, heavy, given)
            _observe(name, server, probes, lambda sending=sending: not sending.done())
            sending.result()
            until(lambda: heavy.credits()[1] == 0, 120)
