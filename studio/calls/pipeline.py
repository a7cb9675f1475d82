"""Runs a call that has been allowed: asks first if it must, invokes the tool, notes the outcome."""

from studio.access.tool_call import ToolCall
from studio.access.tool_spec import Json
from studio.access.wire_format import call_result, text_block
from studio.calls import asking
from studio.errors import Refusal
from studio.reasons import Reason


async def invoke(call: ToolCall, arguments: Json, client: asking.Client = asking.PLAIN) -> Json:
    """Runs the tool that `allow` has set. Its refusal becomes a result with `isError`."""
    if call.tool is None:
        raise RuntimeError("The call was not decided.")
    call.log.uses.add(call.tool.name)
    try:
        if call.asking:
            arguments = await asking.approved_arguments(call, call.tool, arguments, client)
        result = await call.tool.handler(call, arguments)
    except Refusal as refusal:
        call.log.reason = refusal.reason
        if isinstance(refusal, asking.Asked) and client.opens_urls:
            return refusal.as_elicitation()
        # Text only: clients check a structured part against the output schema and hide the words.
        return call_result([text_block(str(refusal))], isError=True)
    if result.get("isError"):
        call.log.reason = Reason.TOOL_ERROR
    return result
