"""A throwaway installation, run through the real `studio` command."""

import json
import os
import random
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
import psutil

ROOT = Path(__file__).resolve().parents[2]
# Given these, every installation gets a database and a Redis number of its own.
POSTGRES_URL = os.environ.get("TEST_POSTGRES_URL")
REDIS_URL = os.environ.get("TEST_REDIS_URL")
# The developer's own settings must never reach a test.
CLEAN_ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if not name.startswith(("STUDIO_", "DJANGO_", "AWS_"))
    and name not in ("DATABASE_URL", "REDIS_URL")
}
REDIS_DATABASES = 1024
# Below the ports that the system hands out by itself.
_PORTS = range(20_000, 32_000)
_port_claims = []
_http = httpx2.Client(timeout=120, headers={"Connection": "close"})


def until(condition, seconds=60, what=None):
    """Polls until the condition gives something true, and returns that."""
    deadline, pause = time.monotonic() + seconds, 0.005
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what or condition}"
        time.sleep(pause := min(2 * pause, 0.1))
    return result


def free_port():
    """Returns a port that stays this process's own, even while nothing listens on it.

    The UDP port of the same number is held as a claim, which other test processes respect.
    """
    for port in random.SystemRandom().sample(_PORTS, 100):
        claim = socket.socket(type=socket.SOCK_DGRAM)
        try:
            claim.bind(("127.0.0.1", port))
            socket.create_server(("127.0.0.1", port)).close()
        except OSError:
            claim.close()
        else:
            _port_claims.append(claim)
            return port
    raise AssertionError("no port is free")


def new_database(server_url=POSTGRES_URL, template=None):
    import psycopg

    name = f"studio_{uuid.uuid4().hex}"
    with psycopg.connect(f"{server_url}/postgres", autocommit=True) as database:
        database.execute(f"CREATE DATABASE {name}" + (f" TEMPLATE {template}" if template else ""))
    return f"{server_url}/{name}"


def new_redis_database():
    """Number 0 counts the others out, so that no two test processes get the same."""
    import redis

    with redis.Redis.from_url(REDIS_URL) as counter:
        number = counter.incr("databases")
    assert number < REDIS_DATABASES, "every Redis database is taken"
    return f"{REDIS_URL}/{number}"


class Installation:
    def __init__(self, folder, copy_of=None, embedded=False, command=None, **settings):
        """`copy_of` saves running the migrations again."""
        self.folder = Path(folder)
        self.data = self.folder / "data"
        self.command = command or [sys.executable, "-m", "studio.cli"]
        # Or a regular check could be counted as a job's request, or take the reply scripted for one.
        self.settings = {"STUDIO_DATA_DIR": str(self.data), "STUDIO_ENGINE_CHECK_SECONDS": "0"}
        self.folder.mkdir(parents=True, exist_ok=True)
        if copy_of:
            shutil.copytree(copy_of.data, self.data)
        if POSTGRES_URL and not embedded:
            template = copy_of and copy_of.settings["DATABASE_URL"].rpartition("/")[2]
            self.settings["DATABASE_URL"] = new_database(template=template)
            self.settings["REDIS_URL"] = new_redis_database()
        self.settings |= settings

    def environment(self, **more):
        return CLEAN_ENVIRONMENT | self.settings | more

    def run(self, *arguments, stdin=None, **settings):
        return subprocess.run(
            [*self.command, *map(str, arguments)],
            env=self.environment(**settings),
            cwd=self.folder,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=300,
        )

    def json(self, *arguments, stdin=None):
        done = self.run(*arguments, "--json", stdin=stdin)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def python(self, source):
        """Runs source with this installation's Django loaded, and returns what it prints."""
        preamble = "from studio.cli.startup import prepare; prepare()\n"
        done = subprocess.run(
            [sys.executable, "-c", preamble + source],
            env=self.environment(),
            cwd=self.settings.get("PYTHONPATH", ROOT),
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def key_for_new_person(self, email="owner@example.com", credits=100, *options):
        self.json("user", "create", email, "--credits", credits)
        scopes = ["--scopes", "models,read,generate", "--rate-limit", 1_000_000]
        return self.json("key", "create", "--user", email, "--name", "test", *scopes, *options)

    def add_model(self, name, engine, *options, output="image"):
        """Adds a stand-in engine as a model that costs 10 credits."""
        defaults = engine.defaults()
        if "workflow" in defaults:
            (self.folder / "workflow.json").write_text(json.dumps(defaults["workflow"]))
            options = ("--workflow", "workflow.json", *options)
        where = ("--engine", defaults["engine"], "--url", defaults["url"])
        return self.json(
            "model", "add", name, *where, "--output", output, "--credits", 10, *options
        )

    @contextmanager
    def serving(self, *options, port=0, **settings):
        server = Server(self, ["serve", "--port", str(port), *options], settings)
        try:
            yield server.ready()
        finally:
            server.stop()

    @contextmanager
    def working(self, **settings):
        worker = Server(self, ["worker"], settings)
        try:
            yield worker
        finally:
            worker.stop()


class Server:
    def __init__(self, installation, arguments, settings, command=None):
        self.installation = installation
        self._log = installation.folder / f"{uuid.uuid4().hex}.log"
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [*(command or installation.command), *arguments],
                env=installation.environment(**settings),
                cwd=installation.folder,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    @property
    def log(self):
        return self._log.read_text()

    def ready(self, seconds=180):
        until(lambda: "Press Ctrl-C" in self.log or self.process.poll() is not None, seconds)
        found = re.search(r"Scope Studio is at (\S+)(?: \((\S+)\))?", self.log)
        assert found, self.log
        self.url = found[2] or found[1]
        assert _http.get(f"{self.url}/healthz").status_code == 200, self.log
        return self

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def children(self, role):
        own = psutil.Process(self.process.pid).children()
        return [c for c in own if c.status() != psutil.STATUS_ZOMBIE and role in c.cmdline()]

    def stop(self):
        """As Ctrl-C does, and again if a job holds it up."""
        for seconds in (15, 60):
            if self.process.poll() is None:
                os.killpg(self.process.pid, signal.SIGINT)
            with suppress(subprocess.TimeoutExpired):
                return self.process.wait(seconds)
        raise AssertionError(f"it does not stop: {self.log}")
