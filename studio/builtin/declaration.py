"""What declaring a tool takes. It cannot be done without a scope, a group and a category."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, get_type_hints

from studio.builtin.arguments import Arguments
from studio.scopes import Scope

Json = dict[str, Any]
Handler = Callable[[Any, Any], Awaitable[Any]]


@dataclass(frozen=True, kw_only=True)
class Tool:
    """It takes its name, and the type of its `arguments`, from its handler."""

    scope: Scope
    group: Literal["model", "credit", "generation"]
    category: Literal["read", "write", "delete"]
    title: str
    # For the person who decides. The description is for the assistant.
    summary: str
    description: str
    # Every property that the result can have, since typed clients drop the rest. None for a
    # result with no structured part.
    result: Json | None
    may_wait: bool = False
    handler: Handler

    @cached_property
    def name(self) -> str:
        return self.handler.__name__

    @cached_property
    def arguments(self) -> type[Arguments]:
        arguments: type[Arguments] = get_type_hints(self.handler)["arguments"]
        return arguments

    @cached_property
    def definition(self) -> Json:
        """The tool as `tools/list` shows it."""
        definition: Json = {
            "name": self.name,
            "title": self.title,
            "description": self.description,
            "inputSchema": self.arguments.flat_schema(),
            "annotations": {
                "title": self.title,
                "readOnlyHint": self.category == "read",
                "destructiveHint": self.category == "delete",
                "idempotentHint": self.category != "write",
                "openWorldHint": False,
            },
        }
        if self.result is not None:
            definition["outputSchema"] = record(**self.result)
        return definition


def tool(
    scope: Scope,
    group: Literal["model", "credit", "generation"],
    category: Literal["read", "write", "delete"],
    **details: Any,
) -> Callable[[Handler], Tool]:
    return lambda handler: Tool(
        scope=scope, group=group, category=category, handler=handler, **details
    )


TEXT, NUMBER, FLAG = {"type": "string"}, {"type": "integer"}, {"type": "boolean"}


def untyped(description: str) -> Json:
    """For a value of two types. A union breaks some clients, and one type fails validation."""
    return {"description": description}


TEXT_OR_NULL = untyped("Text or null.")


def record(**properties: Json) -> Json:
    return {"type": "object", "properties": properties}


def list_of(item: Json) -> Json:
    return {"type": "array", "items": item}
