"""A small stdio MCP server that can also misbehave. With `modern` it knows only that generation."""

import json
import os
import signal
import subprocess
import sys
import time

MODERN = "modern" in sys.argv
TOOLS = ("about", "hang", "cancelled", "die", "flood", "ask", "spawn", "wedge", "sloppy", "nan")
cancelled, asking = [], {}


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def finish(request_id, **facts):
    send(id=request_id, result={"content": [], "structuredContent": facts})


def call(request_id, name, token):
    if name == "about":
        finish(
            request_id, pid=os.getpid(), environment=dict(os.environ), folder=os.path.realpath(".")
        )
    elif name == "hang":
        send(method="notifications/progress", params={"progressToken": token, "progress": 1})
    elif name == "cancelled":
        finish(request_id, count=len(cancelled))
    elif name == "die":
        sys.exit(f"Fatal: the token {os.environ.get('SAMPLE_TOKEN')} is bad")
    elif name == "flood":
        finish(request_id, text="x" * 3 * 2**20)
    elif name == "ask":
        asking["question"] = request_id
        send(id="question", method="sampling/createMessage", params={})
    elif name == "wedge":
        time.sleep(300)
    elif name == "sloppy":
        print("Working {hard}... ", end="")
        finish(request_id, done=True)
    elif name == "nan":
        finish(request_id, value=float("nan"))
    elif name == "spawn":
        # Neither it nor its child then ends when asked politely.
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        finish(request_id, pid=os.getpid(), child=subprocess.Popen(["sleep", "300"]).pid)


print("A banner, which is not JSON", flush=True)
for line in sys.stdin:
    message = json.loads(line)
    method, request_id, params = map(message.get, ("method", "id", "params"))
    if method == "initialize" and not MODERN:
        send(id=request_id, result={"protocolVersion": "2025-06-18", "capabilities": {}})
    elif method == "server/discover" and MODERN:
        send(id=request_id, result={"supportedVersions": ["2026-07-28"], "capabilities": {}})
    elif method == "tools/list":
        send(
            id=request_id,
            result={"tools": [{"name": n, "inputSchema": {"type": "object"}} for n in TOOLS]},
        )
    elif method == "tools/call":
        call(request_id, params["name"], params.get("_meta", {}).get("progressToken"))
    elif method == "notifications/cancelled":
        cancelled.append(params["requestId"])
    elif method is None:
        finish(asking[request_id], answer=message)
    elif request_id is not None:
        send(id=request_id, error={"code": -32601, "message": "Method not found"})
