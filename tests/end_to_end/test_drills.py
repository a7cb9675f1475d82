"""Faults under load. Afterwards no work is left hanging, no credit is wrong, and service is back.

DRILL_ROUNDS sets the number of rounds over both set-ups, and DRILL_SEED their order and timing.
"""

import json
import os
import random
import signal
import sqlite3
import threading
import time
from contextlib import ExitStack, closing, contextmanager, suppress

import httpx2
import pytest

from tests.support import services
from tests.support.assistant import Assistant
from tests.support.engines import SECRET
from tests.support.hosted_engines import Fal, Replicate
from tests.support.installation import Installation, Server, free_port, new_database, until
from tests.support.pictures import SVG

pytestmark = [pytest.mark.own_set_up, pytest.mark.slow]

FAULTS = [
    "kill_worker",
    "kill_web",
    "kill_serve",
    "restart_database",
    "restart_broker",
    "break_storage",
]
ROUNDS_EACH = int(os.environ.get("DRILL_ROUNDS", 2 * len(FAULTS))) // 2
SEED = int(os.environ.get("DRILL_SEED", 1))
CREDITS = 10**6

AUDIT = """
import collections, json
from studio.generations.models import Generation
from studio.ledger.models import Account
[account] = Account.objects.all()
steps = collections.defaultdict(list)
for reference, kind in account.entries.exclude(kind="grant").order_by("pk").values_list("reference", "kind"):
    steps[str(reference)].append(kind)
rows = Generation.objects.values_list("pk", "status", "idempotency_key")
print(json.dumps({"account": [account.balance, account.held], "steps": steps, "rows": [[str(pk), *rest] for pk, *rest in rows]}))
"""


class Drill:
    def __init__(self, installation, hosted, postgres=None, redis=None):
        self.installation, self.postgres, self.redis = installation, postgres, redis
        self.chance, self.port = random.Random(SEED), free_port()
        key = installation.key_for_new_person("owner@example.com", CREDITS)["key"]
        self.assistant = Assistant(f"http://127.0.0.1:{self.port}", key)
        self.accepted, self.trespasses, self.hosted = {}, [], hosted
        for model, service in hosted.items():
            service.add_to(installation, model, "ENGINE_SECRET")
        self.start()

    def start(self):
        self.server = Server(self.installation, ["serve", "--port", str(self.port)], {}).ready()

    def kill_worker(self):
        self.server.children("worker")[0].kill()

    def kill_web(self):
        self.server.children("web")[0].kill()

    def kill_serve(self):
        """Starting it again is what systemd would do, and the only help that a drill gives."""
        self.server.process.send_signal(signal.SIGKILL)
        self.server.process.wait()
        until(lambda: not services.listening(self.port))
        self.start()

    def restart_database(self):
        if self.postgres:
            self.postgres.stop()
            time.sleep(self.chance.uniform(0.5, 4))
            return self.postgres.start()
        # SQLite has no server, so it is held locked instead.
        with closing(
            sqlite3.connect(self.installation.data / "studio.sqlite3", timeout=30)
        ) as database:
            database.execute("BEGIN IMMEDIATE")
            return time.sleep(self.chance.uniform(1, 6))

    def restart_broker(self):
        if self.redis:
            self.redis.stop()
            time.sleep(self.chance.uniform(0.5, 4))
            return self.redis.start()
        until_then = time.monotonic() + 2
        while time.monotonic() < until_then:
            for message in (self.installation.data / "queue").glob("*.msg"):
                message.unlink(missing_ok=True)
        return None

    def break_storage(self):
        """With a file where the folder should be, since permissions do not stop root."""
        folder, aside = self.installation.data / "files", self.installation.data / "aside"
        blocked = self.installation.data / "blocked"
        blocked.touch()
        for target in (blocked, aside):
            (link := folder.with_name("link")).symlink_to(target)
            link.replace(folder)
            time.sleep(2 * (target == blocked))

    def order(self, chance):
        key = f"{chance.getrandbits(64):x}"
        model, prompt = chance.choice(
            [("qr-code", key), ("svg-render", SVG), *((each, key) for each in self.hosted)]
        )
        # As an assistant does after a time-out: the same request again, with the same key.
        for _ in range(2):
            with suppress(httpx2.TransportError, KeyError):
                result = self.assistant.attempt(
                    "generate", modelId=model, prompt=prompt, idempotencyKey=key
                ).json()["result"]
                generation_id = result["structuredContent"]["generationId"]
                assert self.accepted.setdefault(key, generation_id) == generation_id
                if chance.random() < 0.2:
                    self.assistant.attempt("cancel_generation", generationId=generation_id)

    def trespass(self, revoked):
        with suppress(httpx2.TransportError):
            if (status := revoked.status()) not in (401, 503):
                self.trespasses.append(status)

    @contextmanager
    def under_load(self, revoked):
        stop, failures = threading.Event(), []

        def work(chance):
            try:
                while not stop.wait(chance.uniform(0, 0.25)):
                    self.order(chance)
                    self.trespass(revoked)
            except Exception as error:
                failures.append(error)

        threads = [
            threading.Thread(target=work, args=[random.Random(self.chance.random())])
            for _ in range(3)
        ]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            stop.set()
            for thread in threads:
                thread.join()
        assert failures == []

    def settled(self):
        with suppress(httpx2.TransportError, AssertionError):
            return self.assistant.credits()[1] == 0
        return False

    def round(self, fault):
        doomed = self.installation.json(
            "key", "create", "--user", "owner@example.com", "--name", "doomed", "--scopes", "read"
        )
        revoked = Assistant(self.assistant.base_url, doomed["key"])
        assert revoked.status() == 200
        self.installation.json("key", "revoke", doomed["id"])
        with self.under_load(revoked):
            time.sleep(self.chance.uniform(0.3, 1.5))
            getattr(self, fault)()
            ended = time.monotonic()
            time.sleep(1)
        until(self.settled, 180, f"every generation to end after {fault}")
        assert self.assistant.output(self.assistant.start())
        recovery = time.monotonic() - ended
        self.audit()
        return recovery

    def audit(self):
        found = json.loads(self.installation.python(AUDIT))
        settlement = {"completed": "spend", "failed": "refund", "cancelled": "refund"}
        assert found["steps"] == {
            pk: ["hold", settlement[status]] for pk, status, _ in found["rows"]
        }
        assert found["account"] == [
            CREDITS - sum(status == "completed" for _, status, _ in found["rows"]),
            0,
        ]
        keyed = [(key, pk) for pk, _, key in found["rows"] if key]
        assert len(dict(keyed)) == len(keyed) and self.accepted.items() <= set(keyed)
        assert self.trespasses == []
        sent = [job.fields["prompt"] for each in self.hosted.values() for job in each.jobs.values()]
        assert len(set(sent)) == len(sent)


@pytest.mark.parametrize("set_up", ["embedded", "postgresql"])
def test_drills(tmp_path, migrated, set_up):
    with ExitStack() as stack:
        parts, settings = (), {"STUDIO_ENGINE_CHECK_SECONDS": "5"}
        if set_up == "postgresql":
            if not services.available():
                pytest.skip("PostgreSQL and Redis are not installed")
            postgres, redis = parts = stack.enter_context(services.running())
            settings |= {"DATABASE_URL": new_database(postgres.url), "REDIS_URL": redis.url}
        installation = Installation(tmp_path, embedded=True, ENGINE_SECRET=SECRET, **settings)
        if set_up == "embedded":
            migrated(installation)
        (installation.data / "aside").mkdir(parents=True)
        (installation.data / "files").symlink_to("aside")
        hosted = {"fal": stack.enter_context(Fal()), "replicate": stack.enter_context(Replicate())}
        drill = Drill(installation, hosted, *parts)
        stack.callback(lambda: drill.server.stop())
        faults = (FAULTS * ROUNDS_EACH)[:ROUNDS_EACH]
        drill.chance.shuffle(faults)
        recoveries = [drill.round(fault) for fault in faults]
        assert len(drill.accepted) > len(faults) and all(each.jobs for each in hosted.values())
        print(
            f"\n{set_up}: {len(faults)} rounds, {len(drill.accepted)} generations, slowest recovery {max(recoveries):.0f} s"
        )
