"""Published MCP servers, and for each a tour that calls every harmless tool of it."""

import os
import shutil
import subprocess
from pathlib import Path

from tests.support.installation import free_port, until
from tests.support.loopback import StandIn
from tests.support.pictures import picture
from tests.support.services import listening

FROM_NPM = (
    "@modelcontextprotocol/server-everything@2026.8.31",
    "@modelcontextprotocol/server-filesystem@2026.8.31",
    "@playwright/mcp@0.0.88",
)
# Later versions of GitPython need a newer Git than Debian 12 has.
GIT_SERVER = ("mcp-server-git==2026.10.19", "gitpython==3.1.62")
LONG_OPERATION = "trigger-long-running-operation"
# With these, the same commit has the same hash every time.
GIT_VARIABLES = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "A"), ("EMAIL", "a@example.com"), ("DATE", "1700000000 +0000"))
}


class EverythingOverHttp:
    """The everything server in its Streamable HTTP mode. It keeps its port when it starts again."""

    def __init__(self, modules):
        self._program, self._port = modules / "node_modules/.bin/mcp-server-everything", free_port()
        self.endpoint = f"http://127.0.0.1:{self._port}/mcp"

    def start(self):
        loopback_only = Path(__file__).with_name("loopback_only.mjs")
        self._process = subprocess.Popen(
            ["node", "--import", loopback_only, self._program, "streamableHttp"],
            env={"PATH": os.environ["PATH"], "PORT": str(self._port)},
            stdout=subprocess.DEVNULL,
        )
        until(lambda: listening(self._port), what="the everything server to listen")
        return self

    def kill(self):
        self._process.kill()
        self._process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()


def everything_tour():
    return [
        ("echo", {"message": 'Grüße 😀\n"quoted"'}),
        ("get-annotated-message", {"messageType": "error", "includeImage": True}),
        ("get-resource-links", {"count": 3}),
        ("get-resource-reference", {"resourceType": "Text", "resourceId": 2}),
        ("get-structured-content", {"location": "Chicago"}),
        ("get-sum", {"a": 0.1, "b": 2**40}),
        ("get-tiny-image", {}),
        *[("toggle-simulated-logging", {})] * 2,
        *[("toggle-subscriber-updates", {})] * 2,
        (LONG_OPERATION, {"duration": 0.02, "steps": 2}),
        ("get-sum", {"a": "1", "b": 2}),
    ]


def filesystem_tour(folder):
    """Undoes what an earlier tour wrote. `unread` keeps its time of last access."""
    if not folder.exists():
        folder.mkdir()
        (folder / "notes.txt").write_text("one\ntwo é\n")
        (folder / "picture.png").write_bytes(picture())
        (folder / "unread").touch()
    shutil.rmtree(folder / "made", ignore_errors=True)
    root, notes, made = str(folder), f"{folder}/notes.txt", f"{folder}/made"
    return [
        ("list_allowed_directories", {}),
        ("read_file", {"path": notes}),
        ("read_text_file", {"path": notes, "head": 1}),
        ("read_media_file", {"path": f"{folder}/picture.png"}),
        ("read_multiple_files", {"paths": [notes, f"{folder}/missing"]}),
        ("get_file_info", {"path": f"{folder}/unread"}),
        ("create_directory", {"path": made}),
        ("write_file", {"path": f"{made}/a", "content": "old\n"}),
        ("edit_file", {"path": f"{made}/a", "edits": [{"oldText": "old", "newText": "new"}]}),
        ("move_file", {"source": f"{made}/a", "destination": f"{made}/b"}),
        ("list_directory", {"path": made}),
        ("list_directory_with_sizes", {"path": made}),
        ("directory_tree", {"path": root}),
        ("search_files", {"path": root, "pattern": "*.txt"}),
        ("read_text_file", {"path": f"{folder}/missing"}),
    ]


def git_tour(folder):
    """Makes the repository anew, with one commit and one change."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    (folder / "file").write_text("first\n")
    for arguments in ("init --initial-branch main", "add file", "commit --message First"):
        environment = GIT_VARIABLES | {"PATH": os.environ["PATH"]}
        command = ["git", *arguments.split()]
        subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
    (folder / "file").write_text("second\n")
    calls = [
        ("git_status", {}),
        ("git_diff_unstaged", {}),
        ("git_add", {"files": ["file"]}),
        ("git_diff_staged", {}),
        ("git_reset", {}),
        ("git_create_branch", {"branch_name": "topic"}),
        ("git_checkout", {"branch_name": "topic"}),
        ("git_add", {"files": ["file"]}),
        ("git_commit", {"message": "Second"}),
        ("git_diff", {"target": "main"}),
        ("git_log", {}),
        ("git_branch", {"branch_type": "local"}),
        ("git_show", {"revision": "HEAD"}),
        ("git_show", {"revision": "missing"}),
    ]
    return [(name, {"repo_path": str(folder), **arguments}) for name, arguments in calls]


_PAGE = """<!doctype html><title>{title}</title><link rel="icon" href="data:,">
<h1>{title}</h1><input id="name" aria-label="Name"><input id="file" type="file" aria-label="File">
<select id="size" aria-label="Size"><option>S</option><option>L</option></select>
<button id="ask" onclick="confirm('Sure?')">Ask</button><p id="from" draggable="true">From</p>
<p id="to" ondragover="event.preventDefault()" ondrop="event.preventDefault()">To</p>
<script>console.log("Loaded")</script>"""


class Pages(StandIn):
    """All that a browser is sent to. A page's title is its path."""

    def answer(self, seen, reply):
        page = _PAGE.format(title=seen.path.strip("/"))
        reply.send(page.encode(), headers={"Content-Type": "text/html"})


def browser_tour(pages):
    field = {"target": "#name", "name": "Name", "type": "textbox", "value": "Filled"}
    return [
        ("browser_navigate", {"url": f"{pages.url}/first"}),
        ("browser_resize", {"width": 500, "height": 300}),
        ("browser_emulate_media", {"colorScheme": "light"}),
        ("browser_take_screenshot", {"scale": "css", "target": "h1"}),
        ("browser_console_messages", {"level": "info"}),
        ("browser_network_requests", {"static": True}),
        ("browser_network_request", {"index": 1, "part": "response-body"}),
        ("browser_fill_form", {"fields": [field]}),
        ("browser_type", {"target": "#name", "text": "Typed"}),
        ("browser_press_key", {"key": "x"}),
        ("browser_evaluate", {"function": "() => document.querySelector('#name').value"}),
        ("browser_select_option", {"target": "#size", "values": ["L"]}),
        ("browser_hover", {"target": "#ask"}),
        ("browser_drag", {"startTarget": "#from", "endTarget": "#to"}),
        ("browser_drop", {"target": "#to", "data": {"text/plain": "Dropped"}}),
        ("browser_click", {"target": "#ask"}),
        ("browser_handle_dialog", {"accept": True}),
        ("browser_wait_for", {"text": "From"}),
        ("browser_find", {"text": "Ask"}),
        ("browser_snapshot", {}),
        ("browser_navigate", {"url": f"{pages.url}/second"}),
        ("browser_navigate_back", {}),
        ("browser_tabs", {"action": "list"}),
        ("browser_close", {}),
        ("browser_file_upload", {}),
    ]
