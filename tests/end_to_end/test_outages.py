"""Results that arrive during an outage are kept, and health says which part is down."""

import json
import signal
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager

import psutil
import pytest

from tests.support import services
from tests.support.assistant import Assistant, http
from tests.support.engines import OpenAI
from tests.support.installation import Installation, new_database, until

pytestmark = [pytest.mark.own_set_up, pytest.mark.slow]

# Longer than a lease, and than SQLite waits for its lock.
OUTAGE_SECONDS = 25


@pytest.fixture
def servers():
    if not services.available():
        pytest.skip("PostgreSQL and Redis are not installed")
    with services.running() as running:
        yield running


def on_postgresql(folder, servers):
    postgres, redis = servers
    return Installation(
        folder, embedded=True, DATABASE_URL=new_database(postgres.url), REDIS_URL=redis.url
    )


@contextmanager
def stopped(service):
    service.stop()
    try:
        yield
    finally:
        service.start()


@contextmanager
def locked(installation):
    with closing(sqlite3.connect(installation.data / "studio.sqlite3", timeout=30)) as database:
        database.execute("BEGIN IMMEDIATE")
        yield


@contextmanager
def frozen(processes):
    with ExitStack() as stack:
        for process in processes:
            process.send_signal(signal.SIGSTOP)
            stack.callback(process.send_signal, signal.SIGCONT)
        yield


@pytest.mark.parametrize("fault", ["postgresql down", "sqlite locked", "machine", "worker"])
def test_no_result_is_lost(tmp_path, request, migrated, fault):
    servers = request.getfixturevalue("servers") if fault == "postgresql down" else None
    installation = (
        on_postgresql(tmp_path, servers)
        if servers
        else migrated(Installation(tmp_path, embedded=True))
    )
    key = installation.key_for_new_person()["key"]
    with OpenAI() as early, OpenAI() as late:
        for name, engine in (("early", early), ("late", late)):
            installation.add_model(name, engine, "--concurrency", 3)
            engine.finish.clear()
        with installation.serving() as server:
            assistant = Assistant(server.url, key)
            ids = [assistant.start(model) for model in ("early", "late") * 3]
            until(lambda: len(early.seen) == len(late.seen) == 3)
            outage = {
                "postgresql down": lambda: stopped(servers[0]),
                "sqlite locked": lambda: locked(installation),
                "machine": lambda: frozen(server.descendants()),
                "worker": lambda: frozen(server.children("worker")),
            }[fault]
            with outage():
                early.finish.set()
                time.sleep(OUTAGE_SECONDS)
            # Through a few sweeps, in which these are still running.
            time.sleep(6)
            late.finish.set()
            until(lambda: assistant.status() == 200)
            assert all(assistant.output(pk) for pk in ids)
            assert assistant.credits() == (40, 0) and len(early.seen + late.seen) == 6
    # An output and a preview each.
    assert sum(path.is_file() for path in (installation.data / "files").rglob("*")) == 12


def test_reads_go_on_while_writers_wait_for_a_lock(tmp_path, migrated):
    installation = migrated(Installation(tmp_path, embedded=True))
    keys = [installation.key_for_new_person(f"{name}@example.com")["key"] for name in "abc"]
    with installation.serving() as server, ThreadPoolExecutor(24) as threads:
        *writers, reader = (Assistant(server.url, key) for key in keys)
        earlier = reader.wait(reader.start())
        with locked(installation):
            orders = [threads.submit(writer.start) for writer in writers * 12]
            time.sleep(1)
            assert reader.credits() == (99, 0)
            assert reader.output(earlier["generationId"])
            assert http.get(f"{server.url}/accounts/login/").status_code == 200
            assert not any(order.done() for order in orders)
        assert len({order.result() for order in orders}) == 24


def test_health_and_doctor_name_the_part_that_is_down(tmp_path, servers):
    installation = on_postgresql(tmp_path, servers)
    key = installation.key_for_new_person()["key"]
    with installation.serving() as server:
        assistant, health = Assistant(server.url, key), f"{server.url}/healthz"
        for service, words in zip(servers, ("The database", "Redis"), strict=True):
            with stopped(service):
                for reply in (http.get(health), assistant.post("tools/list")):
                    assert reply.status_code == 503 and f"{words} cannot be reached" in reply.text
                findings = json.loads(installation.run("doctor", "--json").stdout)
                failed = {finding["check"] for finding in findings if not finding["ok"]}
                assert failed >= ({"broker", "cache"} if words == "Redis" else {"database"})
            until(lambda: http.get(health).status_code == 200 and assistant.status() == 200)


def test_health_fails_when_the_disk_takes_no_more(tmp_path, migrated):
    with migrated(Installation(tmp_path, embedded=True)).serving("--no-worker") as server:
        [web] = server.children("web")
        before = web.rlimit(psutil.RLIMIT_FSIZE)
        # A write past this limit fails as one to a full disk does.
        web.rlimit(psutil.RLIMIT_FSIZE, (1000, before[1]))
        assert http.get(f"{server.url}/healthz").status_code == 503
        web.rlimit(psutil.RLIMIT_FSIZE, before)
        assert http.get(f"{server.url}/healthz").status_code == 200
