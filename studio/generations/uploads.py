"""Gives a reserved generation the inputs that it awaits, and queues it with the last."""

from collections.abc import Iterable
from copy import copy

from django.db import transaction
from django.utils import timezone

from studio.credentials.principal import Principal
from studio.errors import Refusal, quoted
from studio.generations import catalog, create, files, inputs, queue, quota
from studio.generations.models import Generation, GenerationFile, Status
from studio.generations.permissions import Requester, require_tool
from studio.ledger import balances


def require_reserved(generation: Generation) -> None:
    if generation.status != Status.RESERVED:
        raise Refusal(f"This generation is {generation.status}, so it takes no input now.")
    if generation.reserved_until <= timezone.now():
        raise Refusal("This generation waited an hour for its input. Start a new one.")


def _awaited(generation: Generation, which: str) -> GenerationFile:
    """A name is needed while several are awaited, or a file sent twice would fill two."""
    which, awaited = which.strip().lower(), generation.awaited_inputs
    if file := awaited.get(which or " ".join(awaited)):
        return file
    fault = f"This generation awaits no input {quoted(which)}" if which else "Say which input it is"
    raise Refusal(f"{fault}. It awaits: {', '.join(awaited)}.")


@transaction.atomic
def _keep(generation: Generation, file: GenerationFile) -> None:
    # Whatever ends a generation locks the account too.
    balances.lock(generation.owner_id)
    generation.refresh_from_db(fields=["status"])
    require_reserved(generation)
    quota.require_room(generation.owner_id, file.size)
    awaited = GenerationFile.objects.filter(generation=generation, name="")
    if not awaited.filter(pk=file.pk).exists():
        raise Refusal(f"Its {file.input_name} has arrived already.")
    file.save()
    inputs.require_mask_fits(list(GenerationFile.objects.filter(generation=generation)))
    quota.add(generation.owner_id, file.size)
    if not awaited.exists():
        generation.status, generation.turn = Status.QUEUED, create.next_turn(generation)
        generation.save(update_fields=["status", "turn"])
        queue.announce_on_commit(generation.model_id)


def attach(
    requester: Requester, generation: Generation, content: Iterable[bytes], which: str = ""
) -> None:
    """Takes one input. After a bad file it is still awaited."""
    require_tool(requester, "upload_input", generation.owner_id)
    require_reserved(generation)
    bound = (
        requester if isinstance(requester, Principal) else create.require_may_generate(requester)
    )
    catalog.require_allowed_to_owner(generation.model_id, bound)
    file = copy(_awaited(generation, which))
    inputs.store(inputs.Content(content), file)
    try:
        _keep(generation, file)
    except BaseException:
        files.discard(file.name)
        raise
    generation.inputs = [file if each.pk == file.pk else each for each in generation.inputs]
