"""What a thousand jobs that wait at a hosted engine cost the worker."""

import time

from tests.bench.stage import heading, row
from tests.support.assistant import Assistant, at_once
from tests.support.engines import SECRET
from tests.support.hosted_engines import Fal
from tests.support.installation import Installation, until

PEOPLE, EACH, WATCHED_SECONDS = 10, 100, 10


def waiting_jobs(stage):
    installation = Installation(stage.folder / "hosted", embedded=True, ENGINE_SECRET=SECRET)
    keys = [
        installation.key_for_new_person(f"p{n}@example.com", EACH)["key"] for n in range(PEOPLE)
    ]
    heading(
        "Hosted jobs",
        "Seconds to get there",
        "Worker, MB",
        "Threads",
        "CPU",
        "Bytes written a second",
    )
    with Fal() as fal:
        fal.finish.clear()
        fal.add_to(installation, "painter", "ENGINE_SECRET")
        installation.json("model", "set", "painter", "--concurrency", PEOPLE * EACH)
        with installation.serving() as server:
            [worker], assistants = (
                server.children("worker"),
                [Assistant(server.url, k) for k in keys],
            )

            def report(stage_name, began):
                taken, before = time.monotonic() - began, worker.io_counters().write_bytes
                busy = worker.cpu_percent(WATCHED_SECONDS)
                written = (worker.io_counters().write_bytes - before) // WATCHED_SECONDS
                megabytes = round(worker.memory_info().rss / 1e6)
                row(
                    stage_name,
                    round(taken),
                    megabytes,
                    worker.num_threads(),
                    f"{busy:.0f}%",
                    written,
                )

            began = time.monotonic()
            at_once(
                PEOPLE, lambda n: [assistants[n].start("painter", "a fox") for _ in range(EACH)]
            )
            until(lambda: len(fal.jobs) == PEOPLE * EACH, 300)
            time.sleep(1)
            report(f"{PEOPLE * EACH:,} waiting", began)
            began = time.monotonic()
            fal.finish.set()
            until(
                lambda: time.sleep(1) or all(each.credits() == (0, 0) for each in assistants), 300
            )
            report("All delivered", began)
