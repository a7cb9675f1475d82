"""Peer: the official Python SDK's MCPServer, with our nine definitions and a token in memory."""

import json
import sys
from pathlib import Path

import uvicorn
from mcp.server import MCPServer
from mcp.server.auth.provider import AccessToken
from mcp.server.auth.settings import AuthSettings
from mcp_types import Tool

definitions, port, token = sys.argv[1:]
TOOLS = [Tool.model_validate(tool) for tool in json.loads(Path(definitions).read_text())]
GRANTED = AccessToken(token=token, client_id="bench", scopes=["models", "read", "generate"])


class InMemory:
    async def verify_token(self, sent):
        return GRANTED if sent == token else None


class Peer(MCPServer):
    async def list_tools(self):
        return TOOLS


auth = AuthSettings(issuer_url=f"http://127.0.0.1:{port}", resource_server_url=None)
server = Peer("peer", token_verifier=InMemory(), auth=auth, log_level="ERROR")


@server.tool()
async def get_credits() -> dict[str, int]:
    return {"balance": 100, "held": 0}


app = server.streamable_http_app(json_response=True, stateless_http=True)
uvicorn.run(app, port=int(port), access_log=False, log_level="error")
