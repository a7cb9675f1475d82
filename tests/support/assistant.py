"""Talks to `/mcp`: plainly over HTTP, and through the official client."""

import asyncio
import base64
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.support.asgi import Transport

MODERN, HANDSHAKE = "2026-07-28", "2025-11-25"
http = httpx2.Client(timeout=120, transport=Transport(limits=httpx2.Limits(max_connections=None)))


def envelope(method, params=None, version=MODERN):
    """The body and headers of one request. With no version it is as bare as curl's."""
    params, headers = dict(params or {}), {}
    if version:
        headers["MCP-Protocol-Version"] = version
    if version == MODERN:
        params["_meta"] = {
            "io.modelcontextprotocol/protocolVersion": version,
            "io.modelcontextprotocol/clientCapabilities": {},
            "io.modelcontextprotocol/clientInfo": {"name": "tests", "version": "1"},
            **params.get("_meta", {}),
        }
        headers["Mcp-Method"] = method
        if "name" in params:
            headers["Mcp-Name"] = params["name"]
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}, headers


class Assistant:
    def __init__(self, url, secret, version=MODERN, headers=None, query=""):
        self.base_url, self.secret, self.version = url, secret, version
        self.url = f"{url}/mcp{query}"
        self.headers = {"Authorization": f"Bearer {secret}", **(headers or {})}
        self.credential = None

    def using(self, headers=None, query="", version=MODERN):
        return Assistant(self.base_url, self.secret, version, headers, query)

    def post(self, method, params=None, headers=None):
        body, routing = envelope(method, params, self.version)
        return http.post(self.url, json=body, headers=self.headers | routing | (headers or {}))

    def status(self):
        return self.post("tools/list").status_code

    def tools(self):
        return self.post("tools/list").raise_for_status().json()["result"]["tools"]

    def tool_names(self):
        return [tool["name"] for tool in self.tools()]

    def attempt(self, tool, **arguments):
        return self.post("tools/call", {"name": tool, "arguments": arguments})

    def result(self, tool, **arguments):
        reply = self.attempt(tool, **arguments)
        assert reply.status_code == 200 and "result" in reply.json(), reply.text
        return reply.json()["result"]

    def call(self, tool, **arguments):
        result = self.result(tool, **arguments)
        assert not result["isError"], result["content"]
        return json.loads(result["content"][0]["text"])

    def error(self, tool, **arguments):
        result = self.result(tool, **arguments)
        assert result["isError"] and "structuredContent" not in result, result
        [block] = result["content"]
        return block["text"]

    def start(self, model="qr-code", prompt="hello", **arguments):
        return self.call("generate", modelId=model, prompt=prompt, **arguments)["generationId"]

    def reserve(self, **options):
        """A generation that stays unfinished, since it waits for an input."""
        return self.call("generate", modelId="image-resize", options=options or {"width": 8})

    def upload(self, generation_id, image, **arguments):
        encoded = base64.b64encode(image).decode()
        return self.call(
            "upload_input", generationId=generation_id, imageBase64=encoded, **arguments
        )

    def state(self, generation_id):
        return self.call("get_generation", generationId=generation_id)

    def wait(self, generation_id, seconds=100):
        return self.call("wait_generation", generationId=generation_id, timeoutSeconds=seconds)

    def open_wait(self, generation_id):
        return self.open_call("wait_generation", generationId=generation_id)

    @contextmanager
    def open_call(self, tool, **arguments):
        """Yields the events still to come, once the call has reported progress."""
        call = {"name": tool, "arguments": arguments, "_meta": {"progressToken": 1}}
        body, headers = envelope("tools/call", call, self.version)
        with http.stream(
            "POST",
            self.url,
            json=body,
            headers=headers | self.headers | {"Accept": "text/event-stream"},
        ) as waiting:
            events = (line for line in waiting.iter_lines() if line.startswith("data:"))
            assert "notifications/progress" in next(events)
            assert waiting.headers["cache-control"] == "no-store"
            yield (event for event in events if "notifications/progress" not in event)

    def output(self, generation_id):
        done = self.wait(generation_id)
        assert done["status"] == "completed", done
        return http.get(done["outputUrl"]).raise_for_status().content

    def credits(self):
        figures = self.call("get_credits")
        return figures["balance"], figures["held"]


def at_once(count, work):
    with ThreadPoolExecutor(count) as threads:
        return list(threads.map(work, range(count)))


def run(coroutine):
    """On a thread of its own, since Playwright keeps an event loop on the main one."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, coroutine).result()


@asynccontextmanager
async def official_client(url, mode="auto", **http_options):
    async with (
        httpx2.AsyncClient(timeout=120, **http_options) as transport,
        Client(streamable_http_client(url, http_client=transport), mode=mode) as client,
    ):
        yield client
