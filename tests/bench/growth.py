"""How tools, pages and commands fare when there is a hundred or a thousand times as much."""

import base64
import json
import statistics
import subprocess
from functools import partial

import psutil

from tests.bench.stage import heading, milliseconds, row
from tests.support.assistant import Assistant
from tests.support.pictures import picture
from tests.support.web import Visitor

PAGES = """
    / /keys/ /keys/new/ /connections/ /connect/ /preview/ /preview/matrix/ /preview/compare/
    /credentials/{credential}/ /credentials/{credential}/narrow/ /generations/ /generations/?status=failed
    /generations/?q=lighthouse /generations/?q=photo /generations/?last=2001-01-01 /approvals/ /notices/
    /generations/?model=speech /generations/?credential={credential} /generations/new/ /credits/ /activity/
    /activity/?show=changes /activity/?outcome=refused /admin/ /admin/credentials/
    /admin/credentials/?q={credential} /admin/credentials/?q={head} /admin/credentials/?q=person7@example.com
    /admin/credentials/?q=nobody /admin/credentials/?state=idle /admin/credentials/?state=revoked
    /admin/credentials/?state=expiring /admin/credentials/?state=never+used
    /admin/credentials/?state=paused /admin/credentials/?state=active /admin/credentials/?state=expired /admin/credentials/?state=no+budget
    /admin/credentials/?kind=key&scope=read /admin/credentials/?q=assistant /admin/credentials/?q=person7
    /admin/credentials/?person=2 /admin/people/ /admin/people/2/
    /admin/clients/ /admin/models/ /admin/activity/ /admin/activity/?show=changes
    /admin/activity/?outcome=refused /admin/activity/?tool=upload_input
    /admin/activity/?outcome=error /admin/activity/?credential=nobody
    /admin/activity/?credential=assistant /admin/activity/?credential=assistant&tool=upload_input
    /admin/activity/?credential=assistant+42
    /admin/activity/?credential=assistant+42&show=changes /admin/activity/?tool=upload_input&outcome=error
    /admin/activity/?credential={credential}&tool=generate /admin/activity/?credential={credential}&outcome=refused
    /admin/activity/?person=person7@example.com /admin/activity/?person=nobody@example.com /admin/settings/
""".split()  # noqa: SIM905
COMMANDS = [
    "preview --credential {credential}",
    "key list --user person7@example.com",
    "key create --user person7@example.com --name x --scopes read",
    "credits grant person7@example.com 1",
    "model list",
]
COUNT_QUERIES = """
import json
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
client = Client(headers={{"Host": "localhost"}})
client.cookies["studio_session"] = {session!r}
def count(path):
    with CaptureQueriesContext(connection) as queries:
        assert client.get(path).status_code == 200
    return len(queries)
print(json.dumps([count(path) for path in {paths!r}]))
"""


def filled(text, installation):
    return text.format(
        credential=installation.seeded["credential"], head=installation.seeded["key"][:8]
    )


def compared(works, times):
    """The small and the large take turns, so that noise falls on both."""
    samples = [[work() for work in works] for _ in range(times + 1)][1:]
    small, large = map(statistics.median, zip(*samples, strict=True))
    return small, large, large / small


def page_ms(client, path):
    return milliseconds(lambda: client.get(path).raise_for_status())


def tool_timers(assistant):
    done, image = assistant.start(wait=True), base64.b64encode(picture()).decode()

    def timed(tool, **arguments):
        return milliseconds(lambda: assistant.call(tool, **arguments))

    def reserve_then(tool, **arguments):
        which = assistant.reserve()["generationId"]
        taken = timed(tool, generationId=which, **arguments)
        assistant.wait(which)
        return taken

    return {
        "list_models": lambda: timed("list_models"),
        "generate, to the end": lambda: timed("generate", modelId="qr-code", prompt="x", wait=True),
        "upload_input": lambda: reserve_then("upload_input", imageBase64=image),
        "cancel_generation": lambda: reserve_then("cancel_generation"),
        **{
            tool: lambda tool=tool: timed(tool, generationId=done)
            for tool in ("get_generation", "wait_generation", "download_output")
        },
        "list_generations": lambda: timed("list_generations"),
        "list_generations by status": lambda: timed("list_generations", status="failed"),
        **{
            f"list_generations, for {query}": partial(timed, "list_generations", query=query)
            for query in ("lighthouse", "photo", "photo lighthouse", "bada", "zz")
        },
    }


def time_and_peak(installation, *command):
    """Seconds and peak megabytes of a command whose output is thrown away."""
    peak = 0

    def run():
        nonlocal peak
        with psutil.Popen(
            command, env=installation.environment(), stdout=subprocess.DEVNULL
        ) as process:
            while process.poll() is None:
                peak = max(peak, process.memory_info().rss)
                psutil.wait_procs([process], 0.05)

    return f"{milliseconds(run) / 1000:.1f} s, {peak / 1e6:.0f} MB"


REVOKE_EVERYTHING = """
from studio.cli.startup import prepare; prepare()
from django.db import transaction
from studio.accounts.permissions import COMMAND_LINE
from studio.credentials.models import Credential
from studio.flows.revocation import revoke_all
with transaction.atomic():
    assert revoke_all(COMMAND_LINE, Credential.objects.all()) >= 1000
    transaction.set_rollback(True)
"""


def both_sizes(stage):
    """For each set-up, its name and its small and large installations."""
    for postgres in (False, True):
        sizes = [stage.installation(size, postgres) for size in ("small", "large")]
        yield "PostgreSQL" if postgres else "SQLite", sizes


def tools(stage):
    for set_up, both in both_sizes(stage):
        with both[0].serving() as small, both[1].serving() as large:
            heading(f"Tool on {set_up}, ms", "100 generations", "100,000", "Ratio")
            timers = [
                tool_timers(Assistant(server.url, each.seeded["key"]))
                for each, server in zip(both, (small, large), strict=True)
            ]
            for name in timers[0]:
                row(name, *compared([timer[name] for timer in timers], 21))


def query_counts(installation):
    paths = [filled(path, installation) for path in PAGES]
    source = COUNT_QUERIES.format(session=installation.seeded["session"], paths=paths)
    return json.loads(installation.python(source))


def pages(stage):
    for set_up, both in both_sizes(stage):
        with both[0].serving() as small, both[1].serving() as large:
            clients = [Visitor(server.url).http for server in (small, large)]
            for each, client in zip(both, clients, strict=True):
                client.cookies.set("studio_session", each.seeded["session"])
            heading(f"Page on {set_up}, ms", "1,000 credentials", "100,000", "Ratio", "Queries")
            for path, *counts in zip(PAGES, *map(query_counts, both), strict=True):
                works = [
                    partial(page_ms, client, filled(path, each))
                    for each, client in zip(both, clients, strict=True)
                ]
                row(path, *compared(works, 11), "{} and {}".format(*counts))


def command_ms(installation, command):
    arguments = filled(command, installation).split()
    return milliseconds(lambda: installation.run(*arguments).check_returncode())


def commands(stage):
    for set_up, both in both_sizes(stage):
        heading(f"Command on {set_up}, ms", "1,000 credentials", "100,000", "Ratio")
        for command in COMMANDS:
            row(command, *compared([partial(command_ms, each, command) for each in both], 3))
        for command in ("key list", "key list --json", "activity export"):
            row(command, *(time_and_peak(each, *each.command, *command.split()) for each in both))
        row(
            "Revoking everything",
            *(time_and_peak(each, each.command[0], "-c", REVOKE_EVERYTHING) for each in both),
        )
