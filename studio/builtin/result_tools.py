"""The tools that follow generations and fetch what they made."""

import asyncio
from contextlib import suppress
from datetime import UTC, date, datetime, time
from functools import partial
from typing import Annotated, Literal

from django.db.models.functions import Left
from pydantic import BeforeValidator, Field

from studio.access.tool_call import ToolCall
from studio.access.tool_spec import Json
from studio.builtin import lookups, output_blocks, signed_links
from studio.builtin.arguments import Arguments, Id, Number, OneGeneration, Text
from studio.builtin.declaration import FLAG, NUMBER, TEXT, TEXT_OR_NULL, list_of, record, tool
from studio.core.database import in_thread
from studio.errors import Refusal
from studio.generations import outputs, queries, watcher
from studio.generations.models import UNFINISHED, Generation
from studio.generations.queries import OPENING
from studio.scopes import READ

# Under the 60 seconds after which most clients give up.
DEFAULT_WAIT = 45
_PROGRESS_EVERY = 10

Wait = Annotated[bool, Field(description=f"Wait up to {DEFAULT_WAIT} seconds for the result.")]

_SUMMARY = {
    "generationId": TEXT,
    "status": TEXT,
    "modelId": TEXT,
    "credits": NUMBER,
    "createdAt": TEXT,
    "progress": NUMBER,
    "error": TEXT_OR_NULL,
    "title": TEXT,
    "seed": NUMBER,
    "pageUrl": TEXT,
}
_CUT_PROMPT = {"prompt": TEXT, "promptTruncated": FLAG}
AFTER_WAIT_SCHEMA = _SUMMARY | signed_links.DOWNLOAD_SCHEMA | {"timedOut": FLAG}


def seed_of(generation: Generation) -> Json:
    """Returns `seed` as a number, or nothing. An option that an admin offers is stored as text."""
    with suppress(KeyError, ValueError):
        seed = int(str(generation.options["seed"]))
        # orjson writes no more than 64 bits.
        if -(2**63) <= seed < 2**64:
            return {"seed": seed}
    return {}


def page_of(call: ToolCall, generation: Generation) -> Json:
    return {"pageUrl": call.base_url + generation.get_absolute_url()}


def _summary(call: ToolCall, generation: Generation) -> Json:
    return {
        "generationId": str(generation.pk),
        "status": generation.status,
        "modelId": generation.model_id,
        "credits": generation.credits,
        "createdAt": signed_links.timestamp(generation.created_at),
        "progress": generation.progress,
        "error": generation.error or None,
        **({"title": generation.title} if generation.title else {}),
        **seed_of(generation),
        **page_of(call, generation),
    }


def _cut(prompt: str) -> Json:
    return {"prompt": prompt[:OPENING], "promptTruncated": len(prompt) > OPENING}


def _state(call: ToolCall, generation: Generation) -> Json:
    return _summary(call, generation) | signed_links.download(call, generation)


async def _follow(call: ToolCall, generation: Generation) -> None:
    """Returns when the generation or the credential has ended."""
    reported = -0.001
    with watcher.watching(generation, call.principal.credential_id) as watch:
        while (state := watch.state) and state[0] in UNFINISHED:
            if call.report_progress:
                # The protocol wants each value higher than the last, even when nothing has moved.
                reported = max(state[1], round(reported + 0.001, 3))
                await call.report_progress(
                    {"progress": reported, "total": 100, "message": state[0]}
                )
            with suppress(TimeoutError):
                async with asyncio.timeout(_PROGRESS_EVERY if call.report_progress else None):
                    await watch.next_change()


async def after_waiting(
    call: ToolCall, generation: Generation, seconds: float, tool_name: str
) -> Generation:
    """Returns it as it is once it has ended or the time is up, if that tool is still allowed."""
    if generation.unfinished and seconds:
        if call.free_request:
            await call.free_request()
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await _follow(call, generation)
        if denial := await call.decide_again(tool_name):
            raise Refusal(
                f"The wait for {generation.pk} ended. {denial.message}", reason=denial.reason
            )
        generation = await in_thread(partial(queries.find, call.principal.owner_id, generation.pk))
    return generation


def waited_state(call: ToolCall, generation: Generation) -> Json:
    return _state(call, generation) | {"timedOut": generation.unfinished}


@tool(
    READ,
    "generation",
    "read",
    title="Get a generation",
    summary="Check on a generation",
    description="Get a generation's state right now, with its whole prompt. Its status is reserved "
    "(waits for an input), queued or processing, then completed, failed (see error) or "
    "cancelled. progress runs from 0 to 100. To wait for the end, use wait_generation instead of "
    "polling.",
    result=_SUMMARY | signed_links.DOWNLOAD_SCHEMA | {"prompt": TEXT},
)
async def get_generation(call: ToolCall, arguments: OneGeneration) -> Json:
    generation = await in_thread(partial(lookups.to_read, call, arguments.generation_id))
    return _state(call, generation) | {"prompt": generation.prompt}


class WaitArguments(OneGeneration):
    timeout_seconds: Number = Field(DEFAULT_WAIT, ge=0, le=300, description="How long to wait.")


@tool(
    READ,
    "generation",
    "read",
    title="Wait for a generation",
    summary="Wait until one finishes",
    description="Wait until a generation is completed, failed or cancelled, and return its state. "
    "If timedOut is true it is still under way: call this again rather than generate again. "
    "A reserved generation does not start until it has its inputs.",
    result=AFTER_WAIT_SCHEMA | _CUT_PROMPT,
    may_wait=True,
)
async def wait_generation(call: ToolCall, arguments: WaitArguments) -> Json:
    generation = await in_thread(partial(lookups.to_read, call, arguments.generation_id))
    generation = await after_waiting(call, generation, arguments.timeout_seconds, "wait_generation")
    return waited_state(call, generation) | _cut(generation.prompt)


def _download(call: ToolCall, arguments: OneGeneration) -> list[Json]:
    generation = lookups.to_read(call, arguments.generation_id)
    facts = {"generationId": str(generation.pk), "outputBytes": outputs.find(generation).size}
    facts |= signed_links.download(call, generation) | page_of(call, generation)
    return [facts, *output_blocks.of(call, generation, facts)]


@tool(
    READ,
    "generation",
    "read",
    title="Download an output",
    summary="Fetch a finished file",
    description="Get links to a completed generation's files, and small previews to look at. Each "
    "url needs no sign-in and lasts 15 minutes. Give it to the user, or fetch it. pageUrl lasts.",
    result=None,
)
async def download_output(call: ToolCall, arguments: OneGeneration) -> list[Json]:
    return await in_thread(lambda: _download(call, arguments))


def _moment(time_of_day: time, value: object) -> datetime:
    """Reads a time, or a day at that time of day. Without an offset it is in UTC."""
    text = str(value).strip()
    with suppress(ValueError):
        return datetime.combine(date.fromisoformat(text), time_of_day, UTC)
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    raise ValueError("expected a day like 2027-01-31, or a time like 2027-01-31T09:00:00Z")


class ListArguments(Arguments):
    query: Text = Field("", description="Words that the title or the prompt must have.")
    model_id: str = Field("", max_length=100, description="Only this model's.")
    since: Annotated[datetime | None, BeforeValidator(partial(_moment, time.min))] = Field(
        None, description="The first day or time, like 2027-01-31. UTC."
    )
    until: Annotated[datetime | None, BeforeValidator(partial(_moment, time.max))] = Field(
        None, description="The last day or time."
    )
    limit: Number = Field(20, ge=1, le=100, description="How many to return.")
    status: Annotated[
        Literal["reserved", "queued", "processing", "completed", "failed", "cancelled"] | None,
        BeforeValidator(lambda value: str(value).strip().lower().replace("canceled", "cancelled")),
    ] = Field(None, description="Only generations with this status.")
    cursor: Id | None = Field(None, description="The nextCursor of the page before.")


def _page(call: ToolCall, arguments: ListArguments) -> Json:
    found = queries.newest_first(call.principal.owner_id, arguments.cursor)
    wanted = {
        "status": arguments.status,
        "model_id": arguments.model_id.strip().lower(),
        "created_at__gte": arguments.since,
        "created_at__lte": arguments.until,
    }
    found = found.filter(**{name: value for name, value in wanted.items() if value})
    if arguments.query:
        found = queries.matching(found, arguments.query, whole=call.sees("get_generation"))
    brief = found.only(
        "status", "model_id", "credits", "created_at", "progress", "error", "options", "title"
    )
    rows = list(brief.annotate(opening=Left("prompt", OPENING + 1))[: arguments.limit + 1])
    page = rows[: arguments.limit]
    return {
        "generations": [_summary(call, row) | _cut(row.opening) for row in page],
        "nextCursor": str(page[-1].pk) if len(rows) > len(page) else None,
    }


@tool(
    READ,
    "generation",
    "read",
    title="List generations",
    summary="Browse and search all generations",
    description="List or search the account's generations, newest first, with long prompts cut "
    "short. nextCursor is null on the last page.",
    result={"generations": list_of(record(**_SUMMARY, **_CUT_PROMPT)), "nextCursor": TEXT_OR_NULL},
)
async def list_generations(call: ToolCall, arguments: ListArguments) -> Json:
    return await in_thread(lambda: _page(call, arguments))
