"""The tools that start, feed and cancel generations."""

import base64
import re
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, nullcontext
from functools import partial
from uuid import UUID

from pydantic import Field

from studio.access.tool_call import ToolCall
from studio.access.tool_spec import Json
from studio.builtin import result_tools, signed_links
from studio.builtin.arguments import OneGeneration
from studio.builtin.declaration import FLAG, NUMBER, TEXT, tool
from studio.builtin.generate_arguments import GenerateArguments
from studio.core.database import write_in_thread
from studio.errors import Refusal
from studio.generations import catalog, create, files, finish, queries
from studio.generations.media.limits import INPUT_FORMATS
from studio.generations.models import Generation, Status
from studio.generations.specs import Order
from studio.ledger.budgets import BudgetSpent
from studio.ledger.holds import TooFewCredits
from studio.scopes import GENERATE

_PIECE = 2**16
_LOOKS_LIKE_A_PATH = re.compile(r"\s*(?:[~.]|[A-Za-z]:\\|\w+://)|[^,]{1,500}\.\w{3,4}\s*\Z")


def _to_act_on(call: ToolCall, generation_id: UUID) -> Generation:
    """Finds a generation. Without get_generation, a credential knows only those that it created."""
    generation = queries.find(call.principal.owner_id, generation_id)
    own = generation.credential_id == call.principal.credential_id
    if not (own or call.may_use("get_generation")):
        raise queries.NotFound
    call.log.about(generation.pk, generation.model_id)
    return generation


def _buyer(call: ToolCall, arguments: GenerateArguments) -> create.Buyer:
    return create.Buyer(
        call.principal, arguments.max_credits, arguments.idempotency_key, arguments.digest()
    )


def _as_order(arguments: GenerateArguments) -> Order:
    return Order(arguments.prompt, arguments.aspect_ratio, arguments.options)


@contextmanager
def _explaining(call: ToolCall) -> Iterator[None]:
    """Adds figures to a refusal, but only where another visible tool would give them too."""
    try:
        yield
    except Refusal as refusal:
        more = ""
        if isinstance(refusal, catalog.NoSuchModel) and call.sees("list_models"):
            ids = [listing.model.pk for listing in catalog.offered(call.principal)]
            more = f" Choose from: {', '.join(ids) or 'none'}."
        elif isinstance(refusal, TooFewCredits) and call.sees("get_credits"):
            more = f" The balance is {refusal.balance}."
        elif isinstance(refusal, BudgetSpent) and call.sees("get_credits"):
            more = f" The budget has {refusal.remaining} left."
        raise Refusal(f"{refusal}{more}", reason=refusal.reason) from None


def _price_of(call: ToolCall, arguments: GenerateArguments) -> int | None:
    """Returns None for a repeat, which only gives the generation that was started before."""
    with _explaining(call):
        if create.earlier_result(buyer := _buyer(call, arguments)):
            return None
        listing = catalog.find(arguments.model_id, call.principal)
        return create.checked(buyer, listing, _as_order(arguments))[1]


def _order(call: ToolCall, arguments: GenerateArguments) -> Generation:
    buyer, order = _buyer(call, arguments), _as_order(arguments)
    if earlier := create.earlier_result(buyer):
        return earlier
    listing = catalog.find(arguments.model_id, call.principal)
    if call.highest_price is not None and listing.model.credits > call.highest_price:
        raise Refusal("The price has just risen, so nothing ran. Make the same call again.")
    if source := arguments.source_id:
        image = create.output_as_input(_to_act_on(call, source))
        generation = create.start(buyer, listing, order, image)
    else:
        generation = create.start(buyer, listing, order, will_upload=arguments.will_upload)
    call.log.credits = generation.credits
    return generation


@asynccontextmanager
async def _turn_to_decode(call: ToolCall, tool_name: str) -> AsyncIterator[None]:
    async with files.decoding.take(call.principal.owner_id):
        if denial := await call.decide_again(tool_name):
            raise Refusal(denial.message, reason=denial.reason)
        yield


async def _outcome(call: ToolCall, generation: Generation, wait: bool) -> Json:
    waitable = generation.status != Status.RESERVED and not generation.deleted
    if wait and waitable and call.may_use("wait_generation"):
        # A wait for its approval counts, or the two together would outlast the client's patience.
        waited = time.time() - call.log.started if call.approved_by else 0
        return await result_tools.wait(call, generation, max(0, result_tools.DEFAULT_WAIT - waited))
    started = {"generationId": str(generation.pk), "status": generation.status}
    return started | result_tools.seed_of(generation)


@tool(
    GENERATE,
    "generation",
    "write",
    title="Generate",
    summary="Start work, spending credits",
    description="Start a generation and return its generationId. Its price in credits is held now, "
    "spent if it completes and refunded otherwise. To edit the user's photo or file, pass inputs: "
    '["upload"], or the model may draw from the prompt alone. If uploadRequired is true, it waits '
    "up to an hour for an input image: PUT the file's bytes to uploadUrl, have the user open "
    "uploadUrl, or call upload_input. Then follow it with wait_generation.",
    result=result_tools.AFTER_WAIT_SCHEMA | signed_links.UPLOAD_SCHEMA | {"uploadRequired": FLAG},
    spends_credits=True,
    price_of=_price_of,
    may_wait=True,
)
async def generate(call: ToolCall, arguments: GenerateArguments) -> Json:
    work = partial(_explaining(call)(_order), call, arguments)
    async with _turn_to_decode(call, "generate") if arguments.source_id else nullcontext():
        generation = await write_in_thread(work, call.principal.owner_id)
    call.log.about(generation.pk, generation.model_id)
    reserved = generation.status == Status.RESERVED
    return (
        await _outcome(call, generation, arguments.wait)
        | {"credits": generation.credits, "uploadRequired": reserved}
        | (signed_links.upload(call, generation) if reserved else {})
    )


class UploadArguments(OneGeneration):
    image_base64: str = Field(description="The image file as base64, plain or as a data URL.")
    content_type: str = Field("", description="Optional: the type is judged from the bytes.")
    wait: result_tools.Wait = False


def _decoded(text: str) -> Iterator[bytes]:
    """Decodes base64 in pieces, since all of a large image would stall every other thread."""
    if _LOOKS_LIKE_A_PATH.match(text[:600]):
        raise Refusal(
            "imageBase64 holds a path or URL, and this server cannot read your files. PUT the file "
            "to the uploadUrl that generate returned, or have the user open that link."
        )
    begins = text.find(",") + 1 if text[:600].lstrip()[:5].lower() == "data:" else 0
    rest = ""
    try:
        for start in range(begins, len(text), _PIECE):
            piece = rest + "".join(text[start : start + _PIECE].split())
            # Whole groups of four, short of the end, which may have padding or lack it.
            whole = max(0, len(piece) - 4) // 4 * 4
            rest = piece[whole:]
            yield base64.b64decode(piece[:whole], "-_", validate=True)
        rest = rest.rstrip("=")
        yield base64.b64decode(rest + "=" * (-len(rest) % 4), "-_", validate=True)
    except ValueError:
        raise Refusal(
            "imageBase64 is not valid base64. Encode the whole file, or PUT it to uploadUrl."
        ) from None


def _upload(call: ToolCall, arguments: UploadArguments) -> Generation:
    generation = _to_act_on(call, arguments.generation_id)
    create.attach_input(call.principal, generation, _decoded(arguments.image_base64))
    # Or it would stay in memory for as long as the call waits.
    arguments.image_base64 = ""
    return generation


@tool(
    GENERATE,
    "generation",
    "write",
    title="Upload an input image",
    summary="Send an image to work on",
    description=f"Give a reserved generation its input image ({INPUT_FORMATS}), which starts it. "
    "Use this for small images whose bytes you have. For a file on disk or a large image, use the "
    "uploadUrl that generate returned.",
    result=result_tools.AFTER_WAIT_SCHEMA,
    may_wait=True,
)
async def upload_input(call: ToolCall, arguments: UploadArguments) -> Json:
    owner_id = call.principal.owner_id
    async with _turn_to_decode(call, "upload_input"):
        generation = await write_in_thread(lambda: _upload(call, arguments), owner_id)
    return await _outcome(call, generation, arguments.wait)


def _cancel(call: ToolCall, arguments: OneGeneration) -> Json:
    generation = _to_act_on(call, arguments.generation_id)
    finish.cancel(call.principal, generation)
    return {
        "generationId": str(generation.pk),
        "status": generation.status,
        "creditsRefunded": 0 if generation.status == Status.COMPLETED else generation.credits,
    }


@tool(
    GENERATE,
    "generation",
    "delete",
    title="Cancel a generation",
    summary="Stop unfinished work",
    description="Cancel an unfinished generation and refund its credits. It is safe to repeat: one "
    "that has ended keeps its status, and creditsRefunded is all that was ever refunded for it. "
    "Work that a remote engine has begun and cannot stop is not cancelled.",
    result={"generationId": TEXT, "status": TEXT, "creditsRefunded": NUMBER},
)
async def cancel_generation(call: ToolCall, arguments: OneGeneration) -> Json:
    return await write_in_thread(lambda: _cancel(call, arguments), call.principal.owner_id)
