"""The official Python client, steered over standard input and output as the TypeScript one is.

It signs in with OAuth, unless the variable STUDIO_KEY holds a key.
"""

import asyncio
import json
import os
import sys
from urllib.parse import parse_qsl, urlsplit

import httpx2
from mcp import Client
from mcp.client.auth import OAuthClientProvider
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.auth import AuthorizationCodeResult, OAuthClientMetadata


def say(**event):
    print(json.dumps(event), flush=True)


class Memory:
    tokens = client = None

    async def get_tokens(self):
        return self.tokens

    async def set_tokens(self, tokens):
        self.tokens = tokens

    async def get_client_info(self):
        return self.client

    async def set_client_info(self, client):
        self.client = client


async def open_browser(url):
    say(authorize=url)


async def come_back():
    return AuthorizationCodeResult(**dict(parse_qsl(urlsplit(json.loads(input())).query)))


def whole(model):
    return model.model_dump(mode="json", by_alias=True, exclude_unset=True)


async def follow(client, tool, args, cancel=False):
    """Returns a call's progress. After cancelling it stays connected until it hears a line."""
    reports = []

    async def note(progress, total, message):
        reports.append([progress, total])
        if cancel:
            call.cancel()

    call = asyncio.create_task(client.call_tool(tool, args, progress_callback=note))
    await asyncio.wait([call])
    if call.cancelled():
        say(cancelled=True)
        await asyncio.to_thread(input)
    else:
        call.result()
    return reports


async def perform(client, command):
    if "calls" in command:
        return [whole(await client.call_tool(*call)) for call in command["calls"]]
    if "follow" in command:
        return await follow(client, **command["follow"])
    if "tool" in command:
        return (await client.call_tool(command["tool"], command["args"])).structured_content
    tools = (await client.list_tools()).tools
    return [whole(tool) if command.get("definitions") else tool.name for tool in tools]


async def main(endpoint, redirect_url):
    metadata = OAuthClientMetadata(client_name="Python client", redirect_uris=[redirect_url])
    auth = OAuthClientProvider(endpoint, metadata, Memory(), open_browser, come_back)
    key = os.environ.get("STUDIO_KEY")
    credential = {"headers": {"Authorization": f"Bearer {key}"}} if key else {"auth": auth}
    for command in map(json.loads, sys.stdin):
        if command.get("expired"):
            # This client refreshes by its own clock, which stands in for an hour gone by.
            auth.context.token_expiry_time = 1
        try:
            async with (
                httpx2.AsyncClient(timeout=120, **credential) as http,
                Client(streamable_http_client(endpoint, http_client=http)) as client,
            ):
                say(result=await perform(client, command))
        except Exception as error:
            say(failed=repr(error))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
