"""Finds the generation that a call names, among those that its credential may know of."""

from uuid import UUID

from studio.access.tool_call import ToolCall
from studio.generations import queries
from studio.generations.models import Generation


def to_read(call: ToolCall, generation_id: UUID) -> Generation:
    generation = queries.find(call.principal.owner_id, generation_id)
    call.log.about(generation.pk, generation.model_id)
    return generation


def to_act_on(call: ToolCall, generation_id: UUID) -> Generation:
    """Without get_generation, a credential knows only the generations that it created."""
    generation = queries.find(call.principal.owner_id, generation_id)
    own = generation.credential_id == call.principal.credential_id
    if not (own or call.may_use("get_generation")):
        raise queries.NotFound
    call.log.about(generation.pk, generation.model_id)
    return generation
