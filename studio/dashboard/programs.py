"""Sample programs, one for each framework, that connect and print their tools.

Each reads its key from the environment, since source files get committed.
"""

import json
from dataclasses import dataclass
from string import Template


@dataclass(frozen=True)
class Program:
    framework: str
    install: str
    file: str
    source: str

    def text(self, url: str) -> str:
        return Template(self.source).substitute(url=json.dumps(url))

    @property
    def command(self) -> str:
        return f"{'python' if self.file.endswith('.py') else 'node'} {self.file}"


_LANGCHAIN = """\
import asyncio
import os

from fastmcp import Client
from langchain.mcp import MCPAdapter

async def main():
    client = Client($url, auth=os.environ["STUDIO_KEY"])
    async with MCPAdapter(client) as studio:
        tools = await studio.list_tools()
        print([tool.name for tool in tools])
        # Next: create_agent(model, tools)

asyncio.run(main())"""

_OPENAI_AGENTS = """\
import asyncio
import os

from agents.mcp import MCPServerStreamableHttp

async def main():
    headers = {"Authorization": "Bearer " + os.environ["STUDIO_KEY"]}
    async with MCPServerStreamableHttp(
        {"url": $url, "headers": headers},
        # The default of 5 would cut off a wait for a generation.
        client_session_timeout_seconds=300,
    ) as studio:
        print([tool.name for tool in await studio.list_tools()])
        # Next: Agent(name="Artist", mcp_servers=[studio])

asyncio.run(main())"""

_PYDANTIC_AI = """\
import asyncio
import os

from pydantic_ai.mcp import MCPToolset

async def main():
    studio = MCPToolset($url, auth=os.environ["STUDIO_KEY"])
    async with studio:
        print([tool.name for tool in await studio.list_tools()])
        # Next: Agent(model, toolsets=[studio])

asyncio.run(main())"""

_FASTMCP = """\
import asyncio
import os

from fastmcp import Client

async def main():
    async with Client($url, auth=os.environ["STUDIO_KEY"]) as studio:
        print([tool.name for tool in await studio.list_tools()])
        # Next: await studio.call_tool(name, arguments)

asyncio.run(main())"""

_VERCEL_AI = """\
import { createMCPClient } from "@ai-sdk/mcp";

const studio = await createMCPClient({
  transport: {
    type: "http",
    url: $url,
    headers: { Authorization: "Bearer " + process.env.STUDIO_KEY },
  },
});
try {
  const tools = await studio.tools();
  console.log(Object.keys(tools));
  // Next: await generateText({ model, tools, prompt })
} finally {
  await studio.close();
}"""

PROGRAMS = [
    Program("LangChain", 'pip install "langchain[mcp]"', "main.py", _LANGCHAIN),
    Program("OpenAI Agents", "pip install openai-agents", "main.py", _OPENAI_AGENTS),
    Program("Pydantic AI", 'pip install "pydantic-ai-slim[mcp]"', "main.py", _PYDANTIC_AI),
    Program("FastMCP", "pip install fastmcp", "main.py", _FASTMCP),
    Program("Vercel AI SDK", "npm install ai @ai-sdk/mcp", "main.mjs", _VERCEL_AI),
]
