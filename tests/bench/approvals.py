"""How long asking, answering and the approved call take."""

import re
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

from tests.bench.stage import heading, median_ms, milliseconds, row
from tests.support.assistant import Assistant
from tests.support.web import Visitor


def _one_approval(assistant, owner, limit):
    """`limit` makes each call's arguments its own."""
    began = time.perf_counter()
    sentence = assistant.error("list_generations", limit=limit)
    asking = (time.perf_counter() - began) * 1000
    path = re.search(r"/approvals/\w+/", sentence)[0]
    page = median_ms(lambda: owner.get(path), 1)
    click = owner.fill(path, "#form", answer="once")
    with ThreadPoolExecutor(1) as thread:
        repeat = thread.submit(assistant.call, "list_generations", limit=limit)
        time.sleep(0.3)
        return asking, page, milliseconds(lambda: (owner.post(*click, False), repeat.result()))


def asking_first(stage):
    heading("Median of 15, ms", "Asking", "Its page", "From the click to the result")
    for postgres in (False, True):
        installation = stage.installation(postgres=postgres)
        who = ("--user", "admin@example.com", "--name", "Asks")
        key = installation.json("key", "create", *who, "--scopes", "read", "--ask-first", "read")
        with installation.serving() as server:
            assistant, owner = Assistant(server.url, key["key"]), Visitor(server.url)
            owner.http.cookies.set("studio_session", installation.seeded["session"])
            rounds = [_one_approval(assistant, owner, limit) for limit in range(1, 16)]
        row(
            "PostgreSQL" if postgres else "SQLite",
            *map(statistics.median, zip(*rounds, strict=True)),
        )
