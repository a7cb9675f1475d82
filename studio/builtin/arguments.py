"""Reads tool arguments as real clients send them, and publishes them as flat schemas."""

from typing import Annotated, Any, Self
from uuid import UUID

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from studio.errors import Refusal, quoted

# What clients add for their own bookkeeping. The last is Cursor's stand-in for no arguments.
_BOOKKEEPING = frozenset({"toolCallId", "sessionId", "chatInput", "action", "random_string"})
# Any other keyword is refused by some client.
_KEYWORDS = ("type", "description", "enum", "minimum", "maximum", "default", "properties", "items")


def _not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("expected a number")
    return value


def _trimmed(value: object) -> object:
    return value.strip() if isinstance(value, str) else value


Number = Annotated[int, BeforeValidator(_not_boolean)]
# An assistant may send text like "2027" as a number.
Text = Annotated[str, BeforeValidator(lambda value: str(value) if type(value) is int else value)]
Id = Annotated[UUID, BeforeValidator(_trimmed)]
GenerationId = Annotated[Id, Field(description="The generationId that generate returned.")]


class Arguments(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, extra="forbid")

    @classmethod
    def read(cls, sent: dict[str, Any]) -> Self:
        given = {
            name: value
            for name, value in sent.items()
            if value is not None and value != "" and name not in _BOOKKEEPING
        }
        for name, value in given.items():
            if isinstance(value, str) and "\x00" in value:
                raise Refusal(f"The argument {quoted(name)} holds a NUL character. Remove it.")
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            raise Refusal(" ".join(map(cls._explain, error.errors()[:5]))) from None

    @classmethod
    def _explain(cls, problem: Any) -> str:
        name = problem["loc"][0]
        if problem["type"] == "extra_forbidden":
            known = ", ".join(map(to_camel, cls.model_fields)) or "no arguments"
            return f"Unknown argument {quoted(name)}: this tool takes {known}."
        if problem["type"] == "missing":
            return f"The argument {name} is required."
        if problem["type"].startswith("uuid"):
            return f"The argument {name} must be a UUID, as an earlier result gave it."
        return f"Bad argument {name}: {problem['msg'].removeprefix('Value error, ')}."

    @classmethod
    def flat_schema(cls) -> dict[str, Any]:
        """Returns the schema with one type a property, with no references and no unions."""
        schema = cls.model_json_schema()
        properties = {}
        for name, full in schema["properties"].items():
            merged = full.get("anyOf", [{}])[0] | full
            properties[name] = {k: merged[k] for k in _KEYWORDS if merged.get(k) not in (None, "")}
        flat = {"type": "object", "properties": properties}
        return flat | ({"required": schema["required"]} if "required" in schema else {})


class OneGeneration(Arguments):
    generation_id: GenerationId
