"""Decides a tool call, invokes the tool, and notes the outcome for the log."""

from studio.access.decision import Denial
from studio.access.tool_call import ToolCall
from studio.access.tool_spec import Json, ToolSpec
from studio.access.wire_format import call_result, text_block
from studio.errors import Refusal, quoted
from studio.reasons import Reason


class Withheld(Refusal):
    def __init__(self, tool: ToolSpec, denial: Denial) -> None:
        super().__init__(f"{tool.name} is not available. {denial.message}", reason=denial.reason)
        self.tool, self.denial = tool, denial


def allow(call: ToolCall, name: object) -> None:
    """Sets the call's tool, or refuses one that is unknown or withheld."""
    tool = call.registry.tools.get(name) if isinstance(name, str) else None
    if tool is None:
        message = f"There is no tool {quoted(name)}. tools/list shows what you can call."
        raise Refusal(message, reason=Reason.UNKNOWN_TOOL)
    call.log.tool = tool.name
    if denial := call.denial_of(tool.name):
        raise Withheld(tool, denial)
    call.tool = tool


async def invoke(call: ToolCall, arguments: Json) -> Json:
    """Runs the tool that `allow` has set. Its refusal becomes a result with `isError`."""
    if call.tool is None:
        raise RuntimeError("The call was not decided.")
    call.log.uses.add(call.tool.name)
    try:
        result = await call.tool.handler(call, arguments)
    except Refusal as refusal:
        call.log.reason = refusal.reason
        # Text only: clients check a structured part against the output schema and hide the words.
        return call_result([text_block(str(refusal))], isError=True)
    if result.get("isError"):
        call.log.reason = Reason.TOOL_ERROR
    return result
