"""One request to the endpoint, as a tool sees it: who makes it, and what else they may use."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from studio.access.decision import Asking, Denial, Narrowing, asking_for, decide
from studio.access.registry import Registry
from studio.access.tool_spec import Answerer, Json, ToolSpec
from studio.activity.calllog import CallRecord
from studio.credentials.principal import Principal, as_it_is_now

# Takes the parameters of a progress notification, without its token.
Progress = Callable[[Json], Awaitable[None]]


@dataclass(slots=True)
class ToolCall:
    principal: Principal
    narrowing: Narrowing
    registry: Registry
    base_url: str
    log: CallRecord
    # The JSON-RPC request as it was sent, its id, and its protocol version.
    body: bytes = b""
    request_id: int | str | None = None
    protocol: str = ""
    # Set once the call has been allowed.
    tool: ToolSpec | None = None
    asking: Asking | None = None
    # Set for a tool that asks first: who approved this call, and the most that it may cost.
    approved_by: Answerer | None = None
    highest_price: int | None = None
    report_progress: Progress | None = None
    # Set for a large request. It frees the request's memory, and lets the next one in.
    free_request: Callable[[], Awaitable[None]] | None = None

    def denial_of(self, name: str) -> Denial | None:
        return decide(self.principal, self.narrowing, self.registry.tools[name])

    def sees(self, name: str) -> bool:
        """Returns whether this call may give what that tool would, which must not ask first.

        An approval stands for the other tools of its scope, as for a generation's upload link.
        """
        if self.denial_of(name):
            return False
        other = self.registry.tools[name]
        asking = asking_for(self.principal, other)
        if not (needed := asking and asking.answerer_at(other.price)):
            return True
        same_scope = self.tool is not None and self.tool.scope == other.scope
        return same_scope and self.approved_by is not None and self.approved_by.suffices_for(needed)

    async def decide_again(self, name: str) -> Denial | None:
        """Reads the credential anew and decides, after a wait in which it may have changed."""
        self.principal = await as_it_is_now(self.principal)
        return self.denial_of(name)

    def may_use(self, name: str) -> bool:
        """Returns whether it may have what another tool gives, and logs that as a use of it."""
        allowed = self.sees(name)
        if allowed:
            self.log.uses.add(name)
        return allowed
