"""Peer: FastMCP with require_scopes, our nine definitions and a token in memory."""

import json
import sys
from pathlib import Path

import uvicorn
from fastmcp import FastMCP
from fastmcp.server.auth import require_scopes
from fastmcp.server.auth.providers.jwt import StaticTokenVerifier
from fastmcp.tools import Tool, ToolResult

definitions, port, token = sys.argv[1:]


class Fixed(Tool):
    async def run(self, arguments):
        return ToolResult(structured_content={"balance": 100, "held": 0})


verifier = StaticTokenVerifier(
    {token: {"client_id": "bench", "scopes": ["models", "read", "generate"]}}
)
server = FastMCP("peer", auth=verifier, dereference_schemas=False)
for tool in json.loads(Path(definitions).read_text()):
    reads = tool["annotations"]["readOnlyHint"]
    scope = "models" if tool["name"] == "list_models" else "read" if reads else "generate"
    schemas = {
        "parameters": tool.pop("inputSchema"),
        "output_schema": tool.pop("outputSchema", None),
    }
    server.add_tool(Fixed(**tool, **schemas, auth=require_scopes(scope)))

app = server.http_app(json_response=True, stateless_http=True)
uvicorn.run(app, port=int(port), access_log=False, log_level="error")
