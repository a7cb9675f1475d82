"""Requires that one tool asks first for everyone, and sets who answers."""

from django.db import transaction

from studio.access import registry
from studio.access.tool_spec import Answerer
from studio.accounts.models import Policy
from studio.accounts.permissions import Actor, Permission
from studio.activity.events import record
from studio.credentials.models import CredentialQuerySet
from studio.flows import impact
from studio.flows.limit_checks import known_names
from studio.servers.models import ServerTool

IN_WORDS = {
    None: "no longer asks first for everyone",
    Answerer.OWNER: "asks first for everyone",
    Answerer.LEAD: "asks first for everyone, and a lead or an admin answers",
}


def known_tool(name: str) -> str:
    """Returns the name as it is spelled. The tool need not have been accepted yet."""
    stored = ServerTool.objects.values_list("name", flat=True)
    known = [*registry.current().tools, *stored, *Policy.current().tool_approvals]
    return known_names([name.strip()], dict.fromkeys(known), "tools")[0]


def required_for(name: str) -> Answerer | None:
    stored = Policy.current().tool_approvals.get(name)
    return Answerer(stored) if stored else None


def credentials_with(name: str) -> CredentialQuerySet:
    tool = registry.current().tools.get(name)
    return impact.holding([tool.scope] if tool else [])


@transaction.atomic
def require(actor: Actor, name: str, answerer: Answerer | None) -> bool:
    """Returns whether that changed anything. It outlasts the tool, so a namesake asks too."""
    actor.require(Permission.MANAGE_SETTINGS)
    required, name = Policy.lock().tool_approvals, known_tool(name)
    if required.get(name) == answerer:
        return False
    changed = {tool: by for tool, by in (required | {name: answerer}).items() if by}
    Policy.objects.update(tool_approvals=changed)
    registry.mark_changed()
    record(actor, "tool.approval_changed", name, f"{name} {IN_WORDS[answerer]}")
    return True
