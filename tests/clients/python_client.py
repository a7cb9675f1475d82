"""The official Python client, steered over standard input and output as the TypeScript one is."""

import asyncio
import json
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


async def main(endpoint, redirect_url):
    metadata = OAuthClientMetadata(client_name="Python client", redirect_uris=[redirect_url])
    auth = OAuthClientProvider(endpoint, metadata, Memory(), open_browser, come_back)
    for command in map(json.loads, sys.stdin):
        if command.get("expired"):
            # This client refreshes by its own clock, which stands in for an hour gone by.
            auth.context.token_expiry_time = 1
        try:
            async with (
                httpx2.AsyncClient(auth=auth, timeout=120) as http,
                Client(streamable_http_client(endpoint, http_client=http)) as client,
            ):
                if tool := command.get("tool"):
                    say(result=(await client.call_tool(tool, command["args"])).structured_content)
                else:
                    say(result=[tool.name for tool in (await client.list_tools()).tools])
        except Exception as error:
            say(failed=repr(error))


asyncio.run(main(*sys.argv[1:]))
