"""Peer: FastMCP's proxy as it comes, with a token in memory."""

import sys

import uvicorn
from fastmcp.server import create_proxy
from fastmcp.server.auth.providers.jwt import StaticTokenVerifier

upstream, port, token = sys.argv[1:]
verifier = StaticTokenVerifier({token: {"client_id": "bench", "scopes": []}})
proxy = create_proxy(upstream, name="peer", auth=verifier, dereference_schemas=False)
app = proxy.http_app(json_response=True, stateless_http=True)
uvicorn.run(app, port=int(port), access_log=False, log_level="error")
