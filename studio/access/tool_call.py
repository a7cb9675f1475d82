"""One call to a tool: who makes it, and what else they may lean on while it runs."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from uuid import UUID

from studio.access.registry import ToolSpec

from studio.access.decision import Denial, Narrowing, decide
from studio.activity.calllog import CallRecord
from studio.credentials.principal import Principal, as_it_is_now
from studio.generations import queries
from studio.generations.models import Generation

Progress = Callable[[float, float, str], Awaitable[None]]


@dataclass(slots=True)
class Call:
    principal: Principal
    narrowing: Narrowing
    tools: Mapping[str, ToolSpec]
    base_url: str
    log: CallRecord
    report_progress: Progress | None = None
    # Set for a large request. It frees the request's memory, and lets the next one in.
    free_request: Callable[[], Awaitable[None]] | None = None

    def sees(self, name: str) -> bool:
        return decide(self.principal, self.narrowing, self.tools[name]) is None

    async def decide_again(self, name: str) -> Denial | None:
        """For a call that has waited, during which its credential may have changed."""
        self.principal = await as_it_is_now(self.principal)
        return decide(self.principal, self.narrowing, self.tools[name])

    def may_use(self, name: str) -> bool:
        """For handing out what another tool permits, which counts as using that tool."""
        allowed = self.sees(name)
        if allowed:
            self.log.uses.add(name)
        return allowed

    def find(self, generation_id: UUID) -> Generation:
        return queries.find(self.principal.owner_id, generation_id)

    def find_to_act_on(self, generation_id: UUID) -> Generation:
        """Without get_generation, a credential knows only the generations that it created."""
        generation = self.find(generation_id)
        own = generation.credential_id == self.principal.credential_id
        if not (own or self.may_use("get_generation")):
            raise queries.NotFound
        return generation
