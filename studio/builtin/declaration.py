"""Declares a built-in tool from a typed function. Each needs a scope, a group and a category."""

from collections.abc import Awaitable, Callable
from functools import cache
from typing import Any, Literal, get_type_hints

import orjson

from studio.access.tool_call import ToolCall
from studio.access.tool_spec import Category, Json, ToolSpec
from studio.builtin.arguments import Arguments

Function = Callable[[ToolCall, Any], Awaitable[Any]]


def _annotations(title: str, category: Category) -> Json:
    return {
        "title": title,
        "readOnlyHint": category == "read",
        "destructiveHint": category == "delete",
        "idempotentHint": category != "write",
        "openWorldHint": False,
    }


@cache
def _result_maker(structured: bool) -> Callable[..., Json]:
    # Imported late, since a command loads the tools, calls none, and has no use for the SDK.
    from studio.access.wire_format import PlainSuccess, call_result, text_block

    def unstructured(facts: Json, *blocks: Json) -> Json:
        # Some clients drop an image that comes beside a structured part.
        return call_result([text_block(orjson.dumps(facts).decode()), *blocks])

    return PlainSuccess if structured else unstructured


def tool(
    scope: str,
    group: Literal["model", "credit", "generation"],
    category: Category,
    *,
    title: str,
    summary: str,
    description: str,
    result: Json | None,
    spends_credits: bool = False,
    may_wait: bool = False,
    price_of: Callable[[ToolCall, Any], int | None] | None = None,
    page: str = "",
) -> Callable[[Function], ToolSpec]:
    """Makes a tool that takes its name, and the type of its `arguments`, from a function.

    `result` has every property that the result can have, since typed clients drop the rest.
    With None, it has no structured part. The function returns its facts, or a list of them and
    other blocks. `price_of` is for a tool whose price depends on its arguments, and is as
    `ToolSpec.quote`. `page` is the URI of the MCP App that shows its result.
    """

    def declare(function: Function) -> ToolSpec:
        arguments: type[Arguments] = get_type_hints(function)["arguments"]

        async def handle(call: ToolCall, sent: Json) -> Json:
            returned = await function(call, arguments.read(sent))
            parts = returned if isinstance(returned, list) else [returned]
            return _result_maker(result is not None)(*parts)

        def quote(call: ToolCall, sent: Json) -> int | None:
            valid = arguments.read(sent)
            return price_of(call, valid) if price_of else 0

        definition = {
            "name": function.__name__,
            "title": title,
            "description": description,
            "inputSchema": arguments.flat_schema(),
            "annotations": _annotations(title, category),
            **({} if result is None else {"outputSchema": record(**result)}),
            **({"_meta": {"ui": {"resourceUri": page}}} if page else {}),
        }
        return ToolSpec(
            scope=scope,
            group=group,
            category=category,
            definition=definition,
            summary=summary,
            handler=handle,
            spends_credits=spends_credits,
            may_wait=may_wait,
            price_varies=price_of is not None,
            quote=quote,
        )

    return declare


TEXT, NUMBER, FLAG = {"type": "string"}, {"type": "integer"}, {"type": "boolean"}
DECIMAL = {"type": "number"}


def untyped(description: str) -> Json:
    """Returns a schema for a value of two types, since a union breaks some clients."""
    return {"description": description}


TEXT_OR_NULL = untyped("Text or null.")


def record(**properties: Json) -> Json:
    return {"type": "object", "properties": properties}


def list_of(item: Json) -> Json:
    return {"type": "array", "items": item}
