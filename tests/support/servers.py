"""Servers that are added, accepted and removed through the product's own flows."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from studio.accounts.permissions import COMMAND_LINE
from studio.core.database import recycled_connection
from studio.flows import ceilings, server_tools, servers
from studio.servers import locations
from studio.servers.models import Server
from tests.support.mcp_server import McpServer, unique_name

PROGRAM = [sys.executable, "-S", str(Path(__file__).with_name("stdio_server.py"))]


def on_a_thread(work):
    """Flows that reach a server start an event loop, and Playwright has the main thread's."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(recycled_connection()(work)).result()


class Added:
    def __init__(self, name, remote=None):
        self.name, self.remote = name, remote
        self.page = f"/admin/server/{name}/"
        self.scopes = " ".join(self.row.scopes)

    @property
    def row(self):
        return Server.objects.get(name=self.name)

    def tool(self, remote_name):
        return self.row.tools.get(remote_name=remote_name)

    def sync(self):
        on_a_thread(lambda: servers.sync(COMMAND_LINE, self.row))
        return self

    def accept(self, *remote_names, for_everyone=False):
        tools = [t for t in self.row.tools.all() if t.awaits_review]
        chosen = [self.tool(name) for name in remote_names] or tools
        server_tools.accept(COMMAND_LINE, self.row, chosen, for_everyone)
        return self

    def set_tool(self, remote_name, **changes):
        tool = self.tool(remote_name)
        values = {name: getattr(tool, name) for name in ("category", "price", "left_out")}
        server_tools.change(COMMAND_LINE, tool, **values | changes)

    def allow(self, person):
        person.user.refresh_from_db()
        ceilings.set_own(COMMAND_LINE, person.user, (*person.user.ceiling, *self.row.scopes))
        person.user.refresh_from_db()
        return person

    def key(self, person, scopes=None, **limits):
        return self.allow(person).key(scopes or self.scopes, **limits)


class Servers(ExitStack):
    """Servers are everyone's, so all are removed at its end."""

    def __exit__(self, *details):
        remove_all()
        return super().__exit__(*details)

    def remote(self, *tools, **details):
        return self.enter_context(McpServer(*tools, **details))

    def _add(self, name, location, remote, accept, settings):
        on_a_thread(lambda: servers.add(COMMAND_LINE, name, location, **settings))
        added = Added(name, remote)
        return added.accept() if accept else added

    def add(self, remote=None, name=None, secret="", accept=True, **settings):
        remote = remote or self.remote()
        location = locations.of_url(remote.endpoint, secret)
        return self._add(name or unique_name(), location, remote, accept, settings)

    def add_program(self, *command, name=None, environment=None, accept=True, **settings):
        where = (str(Path.cwd()), os.environ["PATH"])
        location = locations.of_command([*map(str, command or PROGRAM)], environment or {}, *where)
        return self._add(name or unique_name(), location, None, accept, settings)


def remove_all():
    for server in Server.objects.all():
        servers.remove(COMMAND_LINE, server)


# For code that has no fixture at hand. It is closed along with the models that a file added.
ADDED_BY_THIS_FILE = Servers()
