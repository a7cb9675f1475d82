"""The installations that the benchmarks share, each filled once."""

import json
import statistics
import time
import uuid
from contextlib import ExitStack
from itertools import count

from tests.support import services
from tests.support.installation import Installation, new_database


class Stage(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder, self._made, self._services = folder, {}, None
        self._redis_numbers = count()

    def _scaled(self, template=None):
        self._services = self._services or self.enter_context(services.running())
        database, redis = self._services
        return {
            "DATABASE_URL": new_database(database.url, template),
            "REDIS_URL": f"{redis.url}/{next(self._redis_numbers)}",
        }

    def installation(self, size="large", postgres=False):
        """Its `seeded` holds the secrets and ids that the seed printed."""
        if (size, postgres) not in self._made:
            settings = self._scaled() if postgres else {}
            made = Installation(self.folder / f"{size}-{postgres}", embedded=True, **settings)
            made.seeded = json.loads(
                made.python(f"from tests.bench.seed import fill; fill({size!r})")
            )
            self._made[size, postgres] = made
        return self._made[size, postgres]

    def copy(self, size, postgres=False):
        """For a benchmark that changes what the others measure."""
        original = self.installation(size, postgres)
        database = original.settings.get("DATABASE_URL", "").rpartition("/")[2]
        settings = self._scaled(database) if postgres else {}
        made = Installation(self.folder / uuid.uuid4().hex, original, embedded=True, **settings)
        made.seeded = original.seeded
        return made


def milliseconds(work):
    began = time.perf_counter()
    work()
    return (time.perf_counter() - began) * 1000


def median_ms(work, times=21):
    work()
    return statistics.median(milliseconds(work) for _ in range(times))


def row(*cells):
    print(
        "| " + " | ".join(f"{c:,.2f}" if isinstance(c, float) else str(c) for c in cells) + " |",
        flush=True,
    )


def heading(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))
