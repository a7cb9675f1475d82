"""Whether a person, or a credential, may do what a tool does to someone's generations."""

from studio.access import registry
from studio.access.decision import NO_NARROWING, decide
from studio.accounts.permissions import Actor, Permission
from studio.credentials.principal import Principal
from studio.errors import Refusal
from studio.generations.queries import NotFound

# A person in the dashboard, or a credential.
Requester = Actor | Principal


def require_tool(requester: Requester, tool_name: str, owner_id: int) -> None:
    """Refuses anyone but the owner, and a credential that may not call the tool."""
    if isinstance(requester, Actor):
        requester.require(Permission.USE_GENERATIONS, owner_id)
    elif requester.owner_id != owner_id:
        raise NotFound
    elif denial := decide(
        requester, NO_NARROWING, registry.at(requester.registry_version).tools[tool_name]
    ):
        raise Refusal(denial.message, reason=denial.reason)
