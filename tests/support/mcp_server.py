"""A stand-in for a remote MCP server, in either protocol generation, and ways to add it."""

import json
import threading
import uuid

from tests.support.assistant import HANDSHAKE, MODERN
from tests.support.loopback import StandIn

HINTS = {
    "read": {"readOnlyHint": True},
    "write": {"destructiveHint": False},
    "delete": {"destructiveHint": True},
}


def tool(name, category="read", **more):
    plain = {"description": f"Does {name}. It is a sample.", "inputSchema": {"type": "object"}}
    return {"name": name, **plain, "annotations": HINTS[category], **more}


def text_result(text, **more):
    return {"content": [{"type": "text", "text": text}], **more}


def event(message):
    return b"event: message\r\ndata: %b\r\n\r\n" % json.dumps(message).encode()


def unique_name():
    return f"s{uuid.uuid4().hex[:8]}"


class McpServer(StandIn):
    """Every tool echoes, unless `behaviours` has a function of (request, reply) for it."""

    def __init__(self, *tools, version=MODERN, streams=False, page_size=1000, tokens=None):
        super().__init__()
        self.tools = list(tools) or [tool("echo"), tool("add", "write"), tool("drop", "delete")]
        self.version, self.streams, self.page_size, self.tokens = (
            version,
            streams,
            page_size,
            tokens,
        )
        self.sessions, self.behaviours = set(), {}
        self.hung_up = threading.Event()
        self.endpoint = f"{self.url}/mcp"

    def messages(self, method):
        return [s for s in self.seen if s.body and s.json.get("method") == method]

    @property
    def calls(self):
        return self.messages("tools/call")

    def answer(self, seen, reply):
        session = seen.headers["Mcp-Session-Id"]
        if self.tokens is not None and seen.headers["Authorization"] not in self.tokens:
            return reply.send({"error": f"Bad token {seen.headers['Authorization']}"}, 401)
        if seen.method == "DELETE":
            self.sessions.discard(session)
            return reply.send(b"", 200)
        method = seen.json.get("method")
        if method == "initialize" and self.version == HANDSHAKE:
            self.sessions.add(session := uuid.uuid4().hex)
            about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "x", "version": "1"}}
            result = {"protocolVersion": HANDSHAKE, **about}
            return self.finish(seen, reply, result, headers={"Mcp-Session-Id": session})
        if self.version == HANDSHAKE and session not in self.sessions:
            return reply.send(b"No such session", 404 if session else 400)
        if "id" not in seen.json or not method:
            return reply.send(b"", 202)
        if method == "server/discover":
            return self.finish(seen, reply, {"supportedVersions": [MODERN], "capabilities": {}})
        if method == "tools/list":
            start = int(seen.json["params"].get("cursor", 0))
            end = start + self.page_size
            more = {"nextCursor": str(end)} if end < len(self.tools) else {}
            return self.finish(seen, reply, {"tools": self.tools[start:end], **more})
        return self.behaviours.get(seen.json["params"]["name"], self.echo)(seen, reply)

    def echo(self, seen, reply):
        params = seen.json["params"]
        result = text_result(params["name"], structuredContent=params.get("arguments", {}))
        self.finish(seen, reply, result)

    def hang(self, seen, reply):
        """Reports progress, and then waits until the caller hangs up."""
        self.begin_stream(reply)
        self.report(seen, reply, 1)
        reply.connection.settimeout(100)
        reply.connection.recv(1)
        self.hung_up.set()

    def begin_stream(self, reply, headers=None):
        reply.send_response(200)
        for name, value in {"Content-Type": "text/event-stream", **(headers or {})}.items():
            reply.send_header(name, value)
        reply.send_header("Connection", "close")
        reply.end_headers()

    def report(self, seen, reply, progress, **more):
        token = seen.json["params"].get("_meta", {}).get("progressToken")
        params = {"progressToken": token, "progress": progress, **more}
        reply.wfile.write(
            event({"jsonrpc": "2.0", "method": "notifications/progress", "params": params})
        )

    def finish(self, seen, reply, result=None, headers=None, **other):
        message = {"jsonrpc": "2.0", "id": seen.json["id"], **(other or {"result": result})}
        if not self.streams:
            return reply.send(message, headers=headers)
        self.begin_stream(reply, headers)
        return reply.wfile.write(event(message))
