"""The entries of `generate`'s inputs: how each is written, who may use it, and its bytes."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import NamedTuple
from uuid import UUID

from studio.access.tool_call import ToolCall
from studio.accounts.models import Policy
from studio.builtin import lookups
from studio.core.database import in_thread
from studio.errors import Refusal, quoted
from studio.generations import files, input_urls, inputs, outputs
from studio.generations.inputs import UPLOAD, Source
from studio.reasons import Reason

_LONGEST_URL = 4000


class Output(NamedTuple):
    generation_id: UUID
    number: int = 1


class Url(NamedTuple):
    text: str


# The text is "upload". None skips an input.
Entry = Output | Url | str | None


def parse(entry: object) -> Entry:
    text = entry.strip() if isinstance(entry, str) else "" if entry is None else "?"
    if (word := text.lower()) in ("", "none", "null", UPLOAD):
        return UPLOAD if word == UPLOAD else None
    if word.startswith(("https://", "http://")) and len(text) <= _LONGEST_URL:
        return Url(text)
    stem, _, number = text.rpartition(":")
    try:
        return Output(UUID(stem), int(number)) if number.isdecimal() else Output(UUID(text))
    except ValueError:
        kinds = f'a generationId, "{UPLOAD}" for a file, an https URL or "none"'
        raise ValueError(f"an entry is {kinds}, not {quoted(entry)}") from None


def urls_in(entries: Sequence[Entry]) -> list[Url]:
    return [entry for entry in entries if isinstance(entry, Url)]


def _no_uploads() -> Refusal:
    words = "A URL brings in a file as upload_input does, and this credential may not use that."
    return Refusal(words, reason=Reason.FORBIDDEN)


def require_fetchable(call: ToolCall, urls: Sequence[Url]) -> None:
    """Refuses a URL that would not be fetched even if the call were approved."""
    for url in urls:
        if call.denial_of("upload_input"):
            raise _no_uploads()
        input_urls.require_listed(url.text, Policy.current().input_hosts)


@asynccontextmanager
async def fetched(call: ToolCall, urls: Sequence[Url]) -> AsyncIterator[Mapping[Url, Path]]:
    """Yields the file of each URL, which lasts until the block ends."""
    if not call.may_use("upload_input"):
        raise _no_uploads()
    hosts = (await in_thread(Policy.current)).input_hosts
    with files.scratch() as folder:
        paths = {url: folder / str(number) for number, url in enumerate(urls)}
        async with input_urls.fetching.take(call.principal.owner_id):
            for url, path in paths.items():
                await asyncio.to_thread(input_urls.fetch, url.text, hosts, path)
        yield paths


def source_of(call: ToolCall, fetched: Mapping[Url, Path], entry: Entry) -> Source:
    if isinstance(entry, Output):
        made = lookups.to_act_on(call, entry.generation_id)
        return inputs.of_stored(outputs.find(made, entry.number))
    if isinstance(entry, Url):
        return inputs.Content(files.read(fetched[entry]))
    return None if entry is None else UPLOAD
