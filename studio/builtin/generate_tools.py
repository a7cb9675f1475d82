"""The tools that start, feed and cancel generations."""

import asyncio
import base64
import re
import time
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from functools import partial
from pathlib import Path

from pydantic import Field

from studio.access.tool_call import ToolCall
from studio.access.tool_spec import Json
from studio.builtin import (
    app_page,
    generate_inputs,
    lookups,
    output_blocks,
    result_tools,
    signed_links,
)
from studio.builtin.arguments import OneGeneration
from studio.builtin.declaration import FLAG, NUMBER, TEXT, list_of, tool
from studio.builtin.generate_arguments import GenerateArguments
from studio.builtin.generate_inputs import Output, Url
from studio.core.database import in_thread, write_in_thread
from studio.errors import Refusal
from studio.generations import catalog, create, files, finish, queries, uploads
from studio.generations.media.limits import INPUT_FORMATS
from studio.generations.models import Generation, Status
from studio.ledger import holds
from studio.ledger.budgets import BudgetSpent
from studio.ledger.holds import TooFewCredits
from studio.scopes import GENERATE

_PIECE = 2**16
# How long a cancel waits to hear whether a hosted engine has stopped.
_STOP_SECONDS = 5
_OUTCOME_SCHEMA = result_tools.AFTER_WAIT_SCHEMA | {"awaitedInputs": list_of(TEXT)}
_LOOKS_LIKE_A_PATH = re.compile(r"\s*(?:[~.]|[A-Za-z]:\\|\w+://)|[^,]{1,500}\.\w{3,4}\s*\Z")


def _buyer(call: ToolCall, arguments: GenerateArguments) -> create.Buyer:
    return create.Buyer(
        call.principal, arguments.max_credits, arguments.idempotency_key, arguments.digest()
    )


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
        price = create.checked(buyer, listing, arguments.order(), arguments.entries)[1]
        generate_inputs.require_fetchable(call, generate_inputs.urls_in(arguments.entries))
        return price


def _order(call: ToolCall, arguments: GenerateArguments, fetched: Mapping[Url, Path]) -> Generation:
    buyer = _buyer(call, arguments)
    if not (generation := create.earlier_result(buyer)):
        listing = catalog.find(arguments.model_id, call.principal)
        price = listing.model.credits * arguments.count
        if call.highest_price is not None and price > call.highest_price:
            raise Refusal("The price has just risen, so nothing ran. Make the same call again.")
        sources = [generate_inputs.source_of(call, fetched, each) for each in arguments.entries]
        generation = create.start(buyer, listing, arguments.order(), sources)
        call.log.credits = generation.credits
    return queries.with_files(generation)


@asynccontextmanager
async def _turn_to_decode(call: ToolCall, tool_name: str) -> AsyncIterator[None]:
    async with files.decoding.take(call.principal.owner_id):
        if denial := await call.decide_again(tool_name):
            raise Refusal(denial.message, reason=denial.reason)
        yield


async def _outcome(
    call: ToolCall, generation: Generation, wait: bool, **more: object
) -> list[Json]:
    """Returns the facts and, after a wait, the blocks that show what the caller may download."""
    reserved = generation.status == Status.RESERVED
    if wait and not (reserved or generation.deleted) and call.may_use("wait_generation"):
        # A wait for its approval counts, or the two together would outlast the client's patience.
        waited = time.time() - call.log.started if call.approved_by else 0
        seconds = max(0, result_tools.DEFAULT_WAIT - waited)
        ended = await result_tools.after_waiting(call, generation, seconds, "wait_generation")
        facts, blocks = more | result_tools.waited_state(call, ended), []
        # The work is paid for, so its id must arrive even if its preview cannot be read.
        with suppress(files.StorageUnavailable):
            blocks = await asyncio.to_thread(list, output_blocks.of(call, ended, facts))
        return [facts, *blocks]
    started = {"generationId": str(generation.pk), "status": generation.status}
    awaited = {"awaitedInputs": list(generation.awaited_inputs)} if reserved else {}
    return [
        started
        | result_tools.seed_of(generation)
        | result_tools.page_of(call, generation)
        | awaited
        | more
    ]


@tool(
    GENERATE,
    "generation",
    "write",
    title="Generate",
    summary="Start work, spending credits",
    description="Start a generation and return its generationId. Its price in credits is held now, "
    "spent for each output delivered, and refunded otherwise. To edit the user's photo or file, "
    'pass inputs: ["upload"], or the model may draw from the prompt alone. If uploadRequired is '
    "true, it waits up to an hour for its awaitedInputs: PUT each file's bytes to uploadUrl (add "
    "&input=NAME if several), have the user open uploadUrl, or call upload_input. Then follow it "
    "with wait_generation.",
    result=_OUTCOME_SCHEMA | signed_links.UPLOAD_SCHEMA | {"uploadRequired": FLAG},
    spends_credits=True,
    price_of=_price_of,
    may_wait=True,
    page=app_page.URI,
)
async def generate(call: ToolCall, arguments: GenerateArguments) -> list[Json]:
    urls = generate_inputs.urls_in(arguments.entries)
    fetched: Mapping[Url, Path] = {}
    async with AsyncExitStack() as stack:
        # Nothing is fetched for a repeat, or for an order that would be refused anyway.
        if urls and await in_thread(partial(_price_of, call, arguments)) is not None:
            fetched = await stack.enter_async_context(generate_inputs.fetched(call, urls))
        if any(isinstance(entry, Output | Url) for entry in arguments.entries):
            await stack.enter_async_context(_turn_to_decode(call, "generate"))
        work = partial(_explaining(call)(_order), call, arguments, fetched)
        generation = await write_in_thread(work, call.principal.owner_id)
    call.log.about(generation.pk, generation.model_id)
    reserved = generation.status == Status.RESERVED
    more = {"credits": generation.credits, "uploadRequired": reserved}
    more |= signed_links.upload(call, generation) if reserved else {}
    return await _outcome(call, generation, arguments.wait, **more)


class UploadArguments(OneGeneration):
    image_base64: str = Field(description="The file as base64, plain or as a data URL.")
    input: str = Field("", description="Which of awaitedInputs it is, if there are several.")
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
    generation = lookups.to_act_on(call, arguments.generation_id)
    uploads.attach(call.principal, generation, _decoded(arguments.image_base64), arguments.input)
    # Or it would stay in memory for as long as the call waits.
    arguments.image_base64 = ""
    return generation


@tool(
    GENERATE,
    "generation",
    "write",
    title="Upload an input",
    summary="Send a file to work on",
    description=f"Give a reserved generation an input: an image ({INPUT_FORMATS}) or audio. The "
    "last one starts it. Use this for small files whose bytes you have. For a file on disk or a "
    "large one, use the uploadUrl that generate returned.",
    result=_OUTCOME_SCHEMA,
    may_wait=True,
)
async def upload_input(call: ToolCall, arguments: UploadArguments) -> list[Json]:
    owner_id = call.principal.owner_id
    async with _turn_to_decode(call, "upload_input"):
        generation = await write_in_thread(lambda: _upload(call, arguments), owner_id)
    return await _outcome(call, generation, arguments.wait)


def _cancel(call: ToolCall, arguments: OneGeneration) -> Generation:
    generation = lookups.to_act_on(call, arguments.generation_id)
    finish.cancel(call.principal, generation)
    return generation


@tool(
    GENERATE,
    "generation",
    "delete",
    title="Cancel a generation",
    summary="Stop unfinished work",
    description="Cancel an unfinished generation and refund its credits. It is safe to repeat: one "
    "that has ended keeps its status, and creditsRefunded is all that was ever refunded for it. "
    "Work that a remote engine has begun and cannot stop is not cancelled. If it is still "
    "processing, its engine was asked to stop, and it is refunded only if that does.",
    result={"generationId": TEXT, "status": TEXT, "creditsRefunded": NUMBER},
    may_wait=True,
)
async def cancel_generation(call: ToolCall, arguments: OneGeneration) -> Json:
    asked = await write_in_thread(lambda: _cancel(call, arguments), call.principal.owner_id)
    generation = await result_tools.after_waiting(call, asked, _STOP_SECONDS, "cancel_generation")
    refunded = await in_thread(partial(holds.refunded, generation.pk))
    return {
        "generationId": str(generation.pk),
        "status": generation.status,
        "creditsRefunded": refunded,
    }
