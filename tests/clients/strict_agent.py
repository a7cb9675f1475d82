"""Calls `generate` through OpenAI's Agents SDK, with arguments that fit its strict schema."""

import asyncio
import json
import os
import sys

import jsonschema
from agents.mcp import MCPServerStreamableHttp, MCPUtil
from agents.tool_context import ToolContext


async def main():
    headers = {"Authorization": f"Bearer {os.environ['STUDIO_KEY']}"}
    async with MCPServerStreamableHttp({"url": sys.argv[1], "headers": headers}) as server:
        tools = [MCPUtil.to_function_tool(tool, server, True) for tool in await server.list_tools()]
        [generate] = [tool for tool in tools if tool.name == "generate"]
        others = [{"name": "fit", "value": "cover"}]
        arguments = dict.fromkeys(generate.params_json_schema["properties"]) | {
            "modelId": "image-resize",
            "options": {"width": 8, "height": 8, "format": None, "others": others},
            "inputs": ["upload"],
        }
        jsonschema.validate(arguments, generate.params_json_schema)
        text = json.dumps(arguments)
        context = ToolContext(None, tool_name="generate", tool_call_id="1", tool_arguments=text)
        started = json.loads((await generate.on_invoke_tool(context, text))["text"])
    strict = [tool.name for tool in tools if tool.strict_json_schema]
    print(json.dumps({"strict": strict, "started": started}))


asyncio.run(main())
