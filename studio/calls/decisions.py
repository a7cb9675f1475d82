"""Applies the access decision to a call."""

from studio.access import registry
from studio.access.decision import Denial, asking_for
from studio.access.tool_call import ToolCall
from studio.access.tool_spec import ToolSpec
from studio.credentials.principal import as_it_is_now
from studio.errors import Refusal, quoted
from studio.reasons import Reason


class Withheld(Refusal):
    def __init__(self, tool: ToolSpec, denial: Denial) -> None:
        super().__init__(f"{tool.name} is not available. {denial.message}", reason=denial.reason)
        self.tool, self.denial = tool, denial


def allow(call: ToolCall, name: object) -> ToolSpec:
    """Sets the call's tool and when it asks first, or refuses one that is unknown or withheld."""
    tool = call.registry.tools.get(name) if isinstance(name, str) else None
    if tool is None:
        message = f"There is no tool {quoted(name)}. tools/list shows what you can call."
        raise Refusal(message, reason=Reason.UNKNOWN_TOOL)
    call.log.tool = tool.name
    if denial := call.denial_of(tool.name):
        raise Withheld(tool, denial)
    call.tool, call.asking = tool, asking_for(call.principal, tool)
    return tool


async def allow_again(call: ToolCall) -> ToolSpec:
    """Decides anew after a wait, with the credential and the tools as they are now."""
    call.principal = await as_it_is_now(call.principal)
    call.registry = await registry.at_without_blocking(call.principal.registry_version)
    return allow(call, call.log.tool)
