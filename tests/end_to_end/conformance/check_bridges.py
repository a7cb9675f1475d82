"""The MCP Inspector's command line, and mcp-remote with the snippet that the dashboard gives."""

import json
import os
import re
import subprocess

import pytest

from studio.dashboard import snippets
from tests.support import contract
from tests.support.assistant import http


def test_the_inspector(node_modules, assistant, tmp_path):
    program = node_modules("@modelcontextprotocol/inspector@2") / "node_modules/.bin/mcp-inspector"

    def inspect(*arguments):
        header = f"Authorization: Bearer {assistant.secret}"
        command = [
            program,
            "--cli",
            assistant.url,
            "--transport",
            "http",
            "--header",
            header,
            "--method",
            *arguments,
        ]
        return json.loads(
            subprocess.check_output(command, env=os.environ | {"HOME": str(tmp_path)}, timeout=120)
        )

    assert [tool["name"] for tool in inspect("tools/list")["tools"]] == contract.ALL
    done = inspect(
        "tools/call",
        "--tool-name",
        "generate",
        "--tool-arg",
        "modelId=qr-code",
        "prompt=hello",
        "wait=true",
    )
    assert done["structuredContent"]["status"] == "completed"


@pytest.mark.parametrize("credential", ["key", "oauth"])
def test_mcp_remote(node_modules, person, assistant, tmp_path, credential):
    given = (
        snippets.with_key(assistant.url, assistant.secret)
        if credential == "key"
        else snippets.for_oauth(assistant.url)
    )
    config = json.loads(next(each.text for each in given if each.client == "Claude Desktop"))[
        "mcpServers"
    ]["studio"]
    command = [node_modules("mcp-remote") / "node_modules/.bin/mcp-remote", *config["args"][2:]]
    environment = (
        os.environ
        | config.get("env", {})
        | {"MCP_REMOTE_CONFIG_DIR": str(tmp_path), "BROWSER": "true"}
    )
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        ["timeout", "90", *command], env=environment, text=True, **pipes
    ) as bridge:

        def ask(method, **params):
            print(
                json.dumps({"jsonrpc": "2.0", "id": method, "method": method, "params": params}),
                file=bridge.stdin,
                flush=True,
            )
            return json.loads(bridge.stdout.readline())["result"]

        try:
            for line in bridge.stderr:
                if link := re.match(r"http\S+/authorize\?\S+", line):
                    http.get(person.web.submit(link[0], follow=False, allow="").location)
                if "Proxy established" in line:
                    break
            ask(
                "initialize",
                protocolVersion="2025-06-18",
                capabilities={},
                clientInfo={"name": "desktop", "version": "1"},
            )
            assert [tool["name"] for tool in ask("tools/list")["tools"]] == contract.ALL
            order = {"modelId": "qr-code", "prompt": "hello", "wait": True}
            assert (
                ask("tools/call", name="generate", arguments=order)["structuredContent"]["status"]
                == "completed"
            )
        finally:
            bridge.terminate()
