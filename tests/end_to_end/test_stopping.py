"""Stopping the server loses no paid work, and leaves no caller without an id."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor
from subprocess import TimeoutExpired

import pytest

from tests.support.assistant import HANDSHAKE, Assistant
from tests.support.engines import ComfyUI, OpenAI
from tests.support.installation import until


def test_a_stop_finishes_paid_jobs_and_starts_no_more(installation):
    key = installation.key_for_new_person()["key"]
    with OpenAI() as paid, ComfyUI() as comfy:
        installation.add_model("paid", paid, "--concurrency", 2)
        installation.add_model("comfy", comfy)
        paid.finish.clear()
        comfy.finish.clear()
        with installation.serving() as server, ThreadPoolExecutor(1) as threads:
            assistant = Assistant(server.url, key)
            ids = [assistant.start("comfy"), *(assistant.start("paid") for _ in range(5))]
            waiting = threads.submit(
                assistant.call, "generate", modelId="paid", prompt="x", wait=True
            )
            until(lambda: len(paid.seen) == 2 and comfy.queue and assistant.credits()[1] == 70)
            older = assistant.using(version=HANDSHAKE)
            with assistant.open_wait(ids[1]) as one, older.open_wait(ids[1]) as other:
                server.process.send_signal(signal.SIGTERM)
                for events in (one, other):
                    streamed = json.loads(next(events).removeprefix("data:"))["result"]
                    assert streamed["structuredContent"]["timedOut"]
            assert waiting.result()["timedOut"]
            ids.append(waiting.result()["generationId"])
            until(lambda: f"{ids[1]} on paid" in server.log)
            with pytest.raises(TimeoutExpired):
                server.process.wait(10)
            paid.finish.set()
            assert server.process.wait(90) == 0
            assert len(paid.seen) == 2 and "Traceback" not in server.log
        comfy.finish.set()
        with installation.serving() as server:
            assistant = Assistant(server.url, key)
            assert [assistant.wait(pk)["status"] for pk in ids] == ["completed"] * 7
            assert (len(paid.seen), len(comfy.requests("/prompt"))) == (6, 1)
            assert assistant.credits() == (30, 0)


def test_a_second_signal_stops_at_once(installation):
    key = installation.key_for_new_person()["key"]
    with OpenAI() as paid:
        installation.add_model("paid", paid)
        paid.finish.clear()
        with installation.serving() as server:
            Assistant(server.url, key).start("paid")
            until(lambda: paid.seen)
            [worker] = server.children("worker")
            server.process.send_signal(signal.SIGTERM)
            until(lambda: "A second signal stops at once" in server.log)
            server.process.send_signal(signal.SIGTERM)
            server.process.wait(60)
            assert not worker.is_running()
