"""Runs an allowed call and words its result."""

from typing import Any

import orjson
from studio.access.registry import Json, ToolSpec

from studio.access.tool_call import ToolCall
from studio.access.wire_format import call_result
from studio.errors import Refusal


async def run(call: ToolCall, tool: ToolSpec, sent: dict[str, Any]) -> Json:
    call.log.uses.add(tool.name)
    try:
        result = await tool.handler(call, tool.arguments.read(sent))
    except Refusal as refusal:
        call.log.end(refusal.reason)
        # Text only: clients check a structured part against the output schema and hide the words.
        return call_result([_text(str(refusal))], isError=True)
    if tool.result is None:
        # Some clients drop an image that comes beside a structured part.
        facts, *images = result
        return call_result([_text(orjson.dumps(facts).decode()), *images])
    return call_result([_text(orjson.dumps(result).decode())], structuredContent=result)


def _text(text: str) -> Json:
    return {"type": "text", "text": text}
