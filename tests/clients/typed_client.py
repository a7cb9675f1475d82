"""Prints each result as it was sent, and as FastMCP's client typed it from the output schema."""

import asyncio
import json
import os
import sys
from dataclasses import asdict

from fastmcp import Client


def without_nulls(value):
    """A dataclass has None for a property that was not sent."""
    if isinstance(value, dict):
        return {name: without_nulls(each) for name, each in value.items() if each is not None}
    return list(map(without_nulls, value)) if isinstance(value, list) else value


async def main():
    pairs = []
    async with Client(sys.argv[1], auth=os.environ["STUDIO_KEY"]) as client:

        async def call(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            pairs.append(without_nulls([result.structured_content, asdict(result.data)]))
            return result.data

        await call("list_models")
        await call("get_credits")
        await call("generate", modelId="qr-code", prompt="x", wait=True)
        # Too wide for its format, so it fails.
        options = {"width": 16384, "height": 1, "fit": "stretch", "format": "webp"}
        source = pairs[-1][0]["generationId"]
        failed = await call(
            "generate", modelId="image-resize", options=options, inputs=[source], wait=True
        )
        assert (await call("wait_generation", generationId=failed.generationId)).error
        first = await call("list_generations", limit=1)
        assert (await call("list_generations", cursor=first.nextCursor)).nextCursor is None
    print(json.dumps(pairs))


asyncio.run(main())
