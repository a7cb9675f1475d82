"""Reads a server's definition of a tool: how safe it is, and whether it can be offered at all."""

import orjson

from studio.access.tool_spec import CATEGORIES, Category, Json

LARGEST_DEFINITION = 256 * 1024


def category_of(definition: Json) -> Category:
    """Goes by the hints. A tool without them may destroy things, as the specification says."""
    hints = definition.get("annotations")
    if not isinstance(hints, dict):
        return "delete"
    if hints.get("readOnlyHint") is True:
        return "read"
    return "write" if hints.get("destructiveHint") is False else "delete"


def is_less_safe(new: Json, old: Json) -> bool:
    return CATEGORIES.index(category_of(new)) > CATEGORIES.index(category_of(old))


def flaw_in(definition: Json) -> str:
    """Returns why it cannot be offered, or "". One bad tool makes clients drop a whole list."""
    # Imported late, since a worker loads the models and has no use for the SDK.
    from mcp.shared.inbound import find_invalid_x_mcp_header
    from mcp_types.methods import SERVER_RESULTS
    from mcp_types.version import LATEST_HANDSHAKE_VERSION, LATEST_MODERN_VERSION
    from pydantic import ValidationError

    from studio.access.wire_format import UNCACHED, definition_for

    if len(orjson.dumps(definition)) > LARGEST_DEFINITION:
        return f"Its definition is over {LARGEST_DEFINITION >> 10} KiB."
    for version in (LATEST_MODERN_VERSION, LATEST_HANDSHAKE_VERSION):
        listed = orjson.dumps({"tools": [definition_for(version, definition)], **UNCACHED})
        try:
            SERVER_RESULTS["tools/list", version].model_validate_json(listed, strict=True)  # type: ignore[union-attr]
        except ValidationError as error:
            problem = error.errors()[0]
            where = ".".join(map(str, problem["loc"][2:]))[:100]
            return f"Its definition is not valid. {where!r}: {problem['msg']}."
    if (definition.get("execution") or {}).get("taskSupport") == "required":
        return "It runs only as a task, and tasks are not forwarded."
    if find_invalid_x_mcp_header(definition["inputSchema"]):
        return "Its schema has an x-mcp-header that is not valid."
    return ""


def without_nulls(definition: Json) -> Json:
    """Drops the optional fields that a server sent as null, which strict clients refuse."""
    kept = {name: value for name, value in definition.items() if value is not None}
    if isinstance(hints := kept.get("annotations"), dict):
        kept["annotations"] = {name: value for name, value in hints.items() if value is not None}
    return kept
