"""Usage: python -m tests.bench [SECTION…]"""

import os
import platform
import sys
import tempfile
from pathlib import Path

from tests.bench import (
    approvals,
    fairness,
    gateway,
    growth,
    hosted,
    spending,
    throughput,
    timings,
    waits,
)
from tests.bench.stage import Stage

SECTIONS = {
    "tools": growth.tools,
    "pages": growth.pages,
    "commands": growth.commands,
    "spending": spending.page,
    "latency": timings.job_latency,
    "stages": timings.job_stages,
    "others": timings.everything_else,
    "fairness": fairness.beside_a_heavy_user,
    "approvals": approvals.asking_first,
    "hosted": hosted.waiting_jobs,
    "gateway": gateway.against_gateways,
    "registry": gateway.with_many_tools,
    "previews": gateway.previews,
    "calls": gateway.kinds_of_call,
    "servers": gateway.server_pages,
    # Last, since they add millions of calls to the log.
    "peers": throughput.against_peers,
    "waits": waits.with_open_waits,
    "memory": throughput.memory,
}

if unknown := set(sys.argv[1:]) - SECTIONS.keys():
    sys.exit(f"No section {min(unknown)}. Choose from: {', '.join(SECTIONS)}.")
print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
with tempfile.TemporaryDirectory(prefix="studio-bench-") as folder, Stage(Path(folder)) as stage:
    for name in sys.argv[1:] or SECTIONS:
        print(f"\n## {name}", flush=True)
        SECTIONS[name](stage)
