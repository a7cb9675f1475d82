"""Throwaway PostgreSQL and Redis servers on loopback.

`python -m tests.support.services COMMAND…` runs a command with the test suite pointed at them.
"""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.installation import REDIS_DATABASES, free_port, until


def postgres_programs():
    debians = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    found = debians[-1] if debians else shutil.which("initdb")
    return found and Path(found).resolve().parent


def available():
    return bool(postgres_programs() and shutil.which("redis-server"))


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Postgres:
    def __init__(self, folder, options=""):
        self._options = options
        self.data, self.port = folder / "postgres", free_port()
        self.url = f"postgresql://studio@127.0.0.1:{self.port}"
        self.data.mkdir()
        # PostgreSQL refuses to run as root.
        self._user = "postgres" if os.geteuid() == 0 else None
        if self._user:
            folder.chmod(0o755)
            shutil.chown(self.data, self._user)
        self._run("initdb", "--username=studio", "--auth=trust", "--encoding=UTF8", "--no-sync")

    def _run(self, program, *arguments):
        command = [postgres_programs() / program, "-D", self.data, *arguments]
        subprocess.run(command, user=self._user, cwd="/", check=True, stdout=subprocess.DEVNULL)

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k '' -c max_connections=200 {self._options}"
        self._run("pg_ctl", "start", "--wait", "-o", options, "-l", self.data / "log")

    def stop(self):
        """Without a clean shutdown, as in a crash."""
        self._run("pg_ctl", "stop", "--mode=immediate")


class Redis:
    def __init__(self, folder):
        self._folder, self.port = folder, free_port()
        self.url = f"redis://127.0.0.1:{self.port}"

    def start(self, *more):
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", "", *more]
        self._process = subprocess.Popen(
            ["redis-server", *options], cwd=self._folder, stdout=subprocess.DEVNULL
        )
        until(lambda: listening(self.port))

    def stop(self):
        """Everything in it is lost."""
        self._process.kill()
        self._process.wait()


@contextmanager
def running(postgres_options="", redis_options=()):
    with tempfile.TemporaryDirectory(prefix="studio-services-") as folder:
        postgres, redis = Postgres(Path(folder), postgres_options), Redis(Path(folder))
        postgres.start()
        redis.start(*redis_options)
        try:
            yield postgres, redis
        finally:
            redis.stop()
            postgres.stop()


if __name__ == "__main__":
    # Room for several test processes, each with servers of its own.
    roomy = "-c max_connections=800 -c fsync=off", ("--databases", str(REDIS_DATABASES))
    with running(*roomy) as (postgres, redis):
        addresses = {"TEST_POSTGRES_URL": postgres.url, "TEST_REDIS_URL": redis.url}
        sys.exit(subprocess.run(sys.argv[1:], env=os.environ | addresses).returncode)
