"""The content blocks that show a generation's outputs inside a conversation."""

import base64
from collections.abc import Iterator

import filetype

from studio.access.tool_call import ToolCall
from studio.access.tool_spec import Json
from studio.generations import files
from studio.generations.models import Generation
from studio.generations.specs import MOST_OUTPUTS

_FIRST_VERSION_WITH_LINKS = "2025-06-18"


def of(call: ToolCall, generation: Generation, facts: Json) -> Iterator[Json]:
    """Yields a preview of each picture and a link to each clip among the outputs in `facts`."""
    # No more, since some clients refuse a result of a megabyte.
    shown = zip(generation.outputs[:MOST_OUTPUTS], facts.get("outputs", ()), strict=False)
    for file, output in shown:
        if file.preview_name:
            preview = b"".join(files.chunks(file.preview_name))
            data = base64.b64encode(preview).decode()
            yield {"type": "image", "data": data, "mimeType": filetype.guess_mime(preview)}
        if file.media != "image" and call.protocol >= _FIRST_VERSION_WITH_LINKS:
            about = {"name": file.filename, "mimeType": file.content_type, "size": file.size}
            yield {"type": "resource_link", "uri": output["url"], **about}
